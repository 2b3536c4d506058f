"""<|channel|>commentary to=functions.f<|message|>{"a": 1}<|call|>, among messages of analysis and prose."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.headed import read_to_closer
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_ENDS = ("<|call|>", "<|end|>", "<|return|>")
_CLOSERS = Markers(_ENDS)
_MESSAGE_ENDS = Markers([*_ENDS, "<|start|>", "<|channel|>"])
_HEADER_WORDS = re.compile(r"[\w\s.=\-]{0,400}+")
_HEADER_MARKERS = Markers(["<|channel|>", "<|constrain|>", "<|message|>"])
_RECIPIENT = re.compile(r"\bto\s*=\s*(?:functions\.)?([\w.\-]+)")
_CHANNEL = re.compile(r"<\|channel\|>\s*(\w*)")
_AUTHOR = re.compile(r"<\|start\|>\s*(?!assistant)\w")
_MOST_HEADER_MARKERS = 5


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    for _ in range(_MOST_HEADER_MARKERS):
        yield from source.advance(_HEADER_WORDS)
        marker = yield from source.take(_HEADER_MARKERS)
        if marker in ("", "<|message|>"):
            break
    header = source.text(scan.start, source.position)
    recipient = _RECIPIENT.search(header)
    if marker != "<|message|>":
        if scan.line_before() or opener[0] != "<" or not (yield from source.ends_in(_HEADER_MARKERS)):
            source.seek(start)
            return []
        if recipient:
            return [CallAttempt(recipient[1], failure="truncated")]
        scan.drop()
        return []
    if _AUTHOR.match(header):
        # The model has gone on to write a tool's result, or the user's turn.
        yield from source.find(_MESSAGE_ENDS)
    elif recipient and recipient[1] not in ("assistant", "user", "all"):
        return (yield from read_to_closer(scan, recipient[1], _CLOSERS))
    elif (channel := _CHANNEL.search(header)) and channel[1] == "analysis":
        yield from scan.pass_reasoning(_MESSAGE_ENDS)
    else:
        scan.drop()
        yield from scan.pass_prose(_MESSAGE_ENDS)
    yield from source.take(_CLOSERS)
    scan.drop()
    return []


FORMATS = [
    Format("harmony", ["<|start|>", "<|channel|>", "to=functions."], _read, _ENDS, is_marked=False, is_structural=True)
]
