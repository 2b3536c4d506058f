"""[f(a=1), g(b="x")], and f(a=1) without brackets where it is the whole text."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.tool_names import offered_name
from rawcall_parsers.bodies.unmarked import read_in_prose
from rawcall_parsers.format import Format
from rawcall_parsers.names import NAME_CHARACTER
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_FIRST_CALL = r"\s{0,200}+(?:[\w.\-\\]{1,256}+(?=\(|\Z)|\Z)"
_FIRST_ODD_CALL = rf"\s{{0,200}}+(?:(?!\(){NAME_CHARACTER}){{1,256}}+(?=\(|\Z)"


def _read_bare(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    if (yield from offered_name(scan))[1] != "(":
        return []
    scan.in_call = True
    attempts = yield from read_in_prose(scan, "")
    for attempt in attempts:
        attempt.is_tentative = True
    return attempts


FORMATS = [
    Format("python", {"[": _FIRST_CALL}, read_in_prose, is_marked=False),
    Format("python", {"[": _FIRST_ODD_CALL}, read_in_prose, is_marked=False, is_for_odd_names=True),
    Format("python", [""], _read_bare, is_marked=False),
]
