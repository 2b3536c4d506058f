"""Markdown code. A fence may hold calls; code in any other language, and inline code, is prose."""

import re
from functools import lru_cache

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.marked import read_envelope, read_inner
from rawcall_parsers.bodies.unmarked import read_enclosed
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

_CALL_LABEL = re.compile(r"(tool|function)[_\-]?(calls?|use)|tool(_code)?")
_DATA_LABELS = ("", "json", "jsonc", "json5", "jsonl")
_TICKS = {"`": re.compile(r"`{0,16}+"), "~": re.compile(r"~{0,16}+")}
_LABEL = re.compile(r"[ \t]{0,8}+[\w+#.\-]{0,40}+[ \t]{0,8}+")
_LINE_END = Markers(["\n"])
_MAY_OPEN_A_CALL = Markers(["{", "[", "<"])


@lru_cache(maxsize=64)
def _markers(ticks: str) -> tuple[Markers, Markers, Markers, Markers]:
    """The ticks themselves; as a block's last line; in inline code, alone and with what may start a call."""
    own = Markers([ticks])
    last_line = Markers({ticks: rf"(?<=\n{ticks}) |{ticks[0]}{{0,16}}+[ \t]{{0,80}}+(?:[\r\n<]|\Z)"})
    return own, last_line, own | _LINE_END, own | _LINE_END | _MAY_OPEN_A_CALL


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    ticks = opener + (yield from source.advance(_TICKS[opener[0]]))
    if len(ticks) < 3:
        yield from _pass_inline_code(scan, ticks)
        return []
    text, following = yield from source.look(_LABEL)
    label, body = text.strip().lower(), source.position + len(text)
    if following in "\r\n{[" or _CALL_LABEL.fullmatch(label):
        source.at += len(text)
        if "fence" in scan.repertoire.enabled and (attempts := (yield from _read_calls(scan, label, ticks))):
            return attempts
        source.retry(body)
    if not scan.line_before() or (text[:1].isalpha() and following in "\r\n"):
        yield from _pass_block(scan, ticks)
    elif opener == "`":
        yield from _pass_inline_code(scan, ticks)
    return []


def _read_calls(scan: Scan, label: str, ticks: str) -> Reading[list[CallAttempt]]:
    source, closer = scan.source, _markers(ticks)[0]
    if _CALL_LABEL.fullmatch(label):
        scan.depth += 1
        attempts = yield from read_envelope(scan, ticks, closer)
        scan.depth -= 1
        return attempts
    if label in (*_DATA_LABELS, "xml") and not scan.has_prose:
        # A marked call in a fence is an example if prose leads up to it, and a call if it opens the reply.
        yield from source.run(SPACE)
        if inner := (yield from source.peek(scan.repertoire.marked_openers)):
            attempts = []
            while inner and (found := (yield from read_inner(scan, inner))):
                attempts += found
                yield from source.run(SPACE)
                inner = yield from source.peek(scan.repertoire.marked_openers)
            yield from source.take(closer)
            return attempts
    return (yield from read_enclosed(scan, closer)) if label in _DATA_LABELS else []


def _pass_block(scan: Scan, ticks: str) -> Reading[None]:
    source = scan.source
    if (yield from scan.pass_prose(_markers(ticks)[1])):
        yield from source.advance(_TICKS[ticks[0]])


def _pass_inline_code(scan: Scan, ticks: str) -> Reading[None]:
    """Up to the closing ticks. If the line has none, the opening ones were a stray and hide nothing."""
    source, (_, _, ends, stops) = scan.source, _markers(ticks)
    stop = yield from scan.pass_prose(stops)
    if stop in _MAY_OPEN_A_CALL:
        start = source.position
        stop = yield from source.find(ends)
        if stop != ticks:
            source.retry(start)
    if stop == ticks:
        source.at += len(ticks)


FORMATS = [Format("fence", ["`", "~~~"], _read, is_marked=False, is_structural=True)]
