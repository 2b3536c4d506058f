"""<|channel|>commentary to=functions.f<|message|>{"a": 1}<|call|>, among messages of analysis and prose.

A server that drops special tokens leaves `analysisText.assistantcommentary to=functions.f json{"a": 1}` of it.
"""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.framing import frames
from rawcall_parsers.bodies.headed import read_to_closer
from rawcall_parsers.bodies.lists import read_one
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.names import NAME_CHARACTER
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

_ENDS = ("<|call|>", "<|end|>", "<|return|>", "<|eom|>", "<|eot|>")
_CLOSERS = Markers(_ENDS)
_CALL_END = Markers(["<|call|>"])
_MESSAGE_ENDS = Markers([*_ENDS, "<|start|>", "<|channel|>"])
_HEADER_WORDS = re.compile(rf"(?:{NAME_CHARACTER}|\s){{0,400}}+")
_HEADER_MARKERS = Markers(["<|channel|>", "<|constrain|>", "<|message|>"])
_RECIPIENT = re.compile(r"(?:\bto\s*=\s*(?:functions\.)?|\bfunctions\.)(?=[\w@])")
_NAME = re.compile(r"[\w.\-/:@]+")
_GLUED_WORDS = re.compile(r"(?:commentary|analysis|final|json|code){0,2}")
_CHANNEL = re.compile(r"<\|channel\|>\s*(\w*)")
_AUTHOR = re.compile(r"<\|start\|>\s*(?!assistant)\w")
_LAST_WORD = re.compile(r">\s*(?:assistant|commentary|final|json)\s*\Z")
_MOST_HEADER_MARKERS = 5

_BARE_HEADERS = Markers([f"assistant{rest}" for rest in ("analysis", "commentary", "final", " to=")], anywhere=True)
_FIRST_BARE_HEADERS = Markers(
    dict.fromkeys([*_BARE_HEADERS.followers, "analysis"], r"\S|\Z")
    | dict.fromkeys(["assistantcommentary to=", "assistantanalysis to=", "commentary to=", "to=functions."], ""),
    anywhere=True,
)
_BARE_RECIPIENT = Markers([" to="])
_REST_OF_BARE_HEADER = re.compile(rf"{NAME_CHARACTER}{{0,400}}+")


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    for _ in range(_MOST_HEADER_MARKERS):
        yield from source.advance(_HEADER_WORDS)
        marker = yield from source.take(_HEADER_MARKERS)
        if marker in ("", "<|message|>"):
            break
    header = source.text(scan.start, source.position)
    recipient = _recipient(scan, header)
    # The arguments may follow a header whose last token is missing.
    is_open = not marker and opener[0] == "<" and not scan.line_before() and (recipient or _LAST_WORD.search(header))
    if marker != "<|message|>" and not (is_open and (yield from source.next_character()) == "{"):
        if scan.line_before() or opener[0] != "<" or not (yield from source.ends_in(_HEADER_MARKERS)):
            source.seek(start)
            return []
        if recipient:
            return [CallAttempt(recipient, failure="truncated")]
        scan.drop()
        return []
    scan.is_framed = True
    if _AUTHOR.match(header):
        # The model has gone on to write a tool's result, or the user's turn.
        yield from source.find(_MESSAGE_ENDS)
    elif recipient not in ("", "assistant", "user", "all", "self"):
        return (yield from read_to_closer(scan, recipient, _CLOSERS))
    elif recipient == "self" or ((channel := _CHANNEL.search(header)) and channel[1] == "analysis"):
        yield from scan.pass_reasoning(_MESSAGE_ENDS)
    else:
        return (yield from _read_unaddressed(scan))
    yield from source.take(_CLOSERS)
    scan.drop()
    return []


def _read_unaddressed(scan: Scan) -> Reading[list[CallAttempt]]:
    """A message to nobody is read as any other text is, calls and all. One that ends as a call does is one."""
    source, start = scan.source, scan.source.position
    scan.drop()
    if "harmony" in scan.repertoire.enabled and (yield from source.next_character()) == "{":
        attempts = yield from read_one(scan, marked=True)
        yield from source.run(SPACE)
        if (yield from source.take(_CALL_END)):
            return attempts
        source.retry(start)
    return []


def _recipient(scan: Scan, header: str) -> str:
    if not (found := _RECIPIENT.search(header)):
        return ""
    rest = header[found.end() :]
    written = word[0] if (word := _NAME.match(rest)) else ""
    offered = scan.tools.index.longest_in(rest) if scan.tools else ""
    # Without the token before it, the next word of the header sticks to the name.
    return offered if offered and _GLUED_WORDS.fullmatch(written[len(offered) :]) else written


def _read_without_tokens(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    """Only from the start of the text, since these are ordinary words."""
    source, start = scan.source, scan.source.position
    header = yield from source.take(_FIRST_BARE_HEADERS)
    if header == "analysis":
        is_harmony = yield from source.find(_BARE_HEADERS)
        source.seek(start + len(header))
        header = header if is_harmony else ""
    is_first = True
    while header:
        if "to=" in header or (yield from source.take(_BARE_RECIPIENT)):
            text, following = yield from source.look(_REST_OF_BARE_HEADER)
            if following != "{" and (following or is_first):
                break
            source.at += len(text)
            return (yield from read_to_closer(scan, _recipient(scan, f"to={text}"), _CLOSERS))
        scan.drop()
        is_first = False
        if header.endswith("final"):
            return []
        yield from (scan.pass_reasoning if header.endswith("analysis") else scan.pass_prose)(_BARE_HEADERS)
        scan.start = source.position
        header = yield from source.take(_BARE_HEADERS)
    if is_first:
        source.seek(start)
    return []


FORMATS = [
    Format("harmony", ["<|start|>", "<|channel|>", "to="], _read, _ENDS, is_marked=False, is_structural=True),
    Format("harmony", [""], _read_without_tokens, is_marked=False, is_structural=True),
    frames([], ends=_ENDS),
]
