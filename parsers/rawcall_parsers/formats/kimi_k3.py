"""<|open|>call tool="f"<|sep|><|open|>argument key="a" type="number"<|sep|>1<|close|>argument<|sep|>, and so on."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.framing import frames
from rawcall_parsers.bodies.marked import envelopes, skip_broken
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.values import Untyped

_CALL_END, _SECTION_END = "<|close|>call<|sep|>", "<|close|>tools<|sep|>"
_MESSAGE_ENDS = ("<|close|>message<|sep|>", "<|end_of_msg|>")
_CLOSERS = Markers([_CALL_END])
_VALUE_ENDS = {f"<|open|>{part}": Markers([f"<|close|>{part}<|sep|>"]) for part in ("argument", "json")}
_IN_CALL = Markers([*_VALUE_ENDS, _CALL_END, _SECTION_END])
_HEAD = re.compile(r"[^<\n]{0,600}+")
_HEAD_END = Markers(["<|sep|>"])
_ANY_TAG = _IN_CALL | _HEAD_END
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    head = yield from _read_head(source)
    if head is None and not scan.depth:
        return []
    attempt = CallAttempt((head or {}).get("tool"), {}, start=source.position, is_untyped=True)
    while head is not None:
        yield from source.run(SPACE)
        tag = yield from source.peek(_IN_CALL)
        if tag in (_CALL_END, _SECTION_END):
            yield from source.take(_CLOSERS)
            return [attempt]
        source.at += len(tag)
        if not tag or (head := (yield from _read_head(source))) is None:
            break
        start = source.position
        end = yield from source.find(_VALUE_ENDS[tag])
        text = source.text(start, source.position)
        source.at += len(end)
        if tag == "<|open|>json" and not attempt.arguments:
            attempt.arguments, attempt.is_untyped = text, False
        elif "key" in head and attempt.is_untyped:
            attempt.arguments[head["key"]] = text if head.get("type") == "string" else Untyped(text)
        else:
            break
    is_cut = yield from source.ends_in(_ANY_TAG)
    attempt.failure, attempt.reason = "truncated" if is_cut else "malformed", "an argument's tag is wrong"
    yield from skip_broken(scan, attempt, _CLOSERS)
    return [attempt]


def _read_head(source: Source) -> Reading[dict[str, str] | None]:
    text = yield from source.advance(_HEAD)
    if not (yield from source.take(_HEAD_END)):
        return None
    return {key: value.replace("&quot;", '"').replace("&amp;", "&") for key, value in _ATTRIBUTE.findall(text)}


FORMATS = [
    envelopes("kimi", {"<|open|>tools<|sep|>": [_SECTION_END]}),
    Format("kimi", {"<|open|>call": r" |\Z"}, _read, closers=[_CALL_END, *_MESSAGE_ENDS]),
    frames(["<|open|>response<|sep|>", "<|close|>response<|sep|>", *_MESSAGE_ENDS]),
]
