""">>>f, a line break and {"a": 1}; prose is addressed to `all`. The prompt may have written the first arrows."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.named import read_arguments
from rawcall_parsers.bodies.tool_names import offered_name, read_name
from rawcall_parsers.format import Format
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_LINE_END = re.compile(r"(?:\r?\n|\r\Z)?")


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    name = yield from read_name(scan)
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


def _read_first(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    _, following = yield from offered_name(scan)
    return (yield from _read(scan, opener)) if following in ("\r", "\n") else []


FORMATS = [
    Format("functionary", {">>>": r"[\w@]|\Z"}, _read, is_marked=False),
    Format("functionary", [""], _read_first, is_marked=False),
]
