""">>>f, a line break and {"a": 1}; prose is addressed to `all`. The prompt may have written the first arrows."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.named import read_arguments
from rawcall_parsers.bodies.tool_names import offered_name, read_name
from rawcall_parsers.bodies.unmarked import SENTENCE_ENDS
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_LINE_END = re.compile(r"(?:\r?\n|\r\Z)?")
_ARROWS = Markers({">>>": r"[\w@]|\Z"})
_TO_ALL = Markers(["all\n"], anywhere=True)


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    name = yield from read_name(scan)
    if opener and _is_operator(scan, name):
        source.seek(start)
        return []
    line_end = yield from source.advance(_LINE_END)
    following = yield from source.next_character()
    if line_end and name == "all" and not (scan.tools and name in scan.tools):
        scan.drop()
        return []
    is_call = following == "{" or (not following and scan.tools and name in scan.tools)
    scan.in_call |= bool(line_end and is_call)
    if line_end and is_call and (attempt := (yield from read_arguments(scan, name))):
        attempt.is_tentative = not opener
        if opener or attempt.failure != "malformed":
            return [attempt]
    source.retry(start)
    return []


def _is_operator(scan: Scan, name: str) -> bool:
    """Whether arrows within a line are more likely a shift, a redirection or the mark of a merge conflict."""
    if not scan.line_before() or (previous := scan.source.text(scan.start - 1, scan.start)) in SENTENCE_ENDS:
        return False
    return previous in " >" or not (name == "all" or (scan.tools and scan.tools.resolve(name)))


def _read_first(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    _, following = yield from offered_name(scan)
    # Only later arrows show that a first line of `all` is an address.
    is_addressed = following in ("\r", "\n") or (
        (yield from source.take(_TO_ALL)) and (yield from source.find(_ARROWS))
    )
    source.seek(start)
    return (yield from _read(scan, opener)) if is_addressed else []


FORMATS = [
    Format("functionary", _ARROWS.followers, _read, is_marked=False),
    Format("functionary", [""], _read_first, is_marked=False),
]
