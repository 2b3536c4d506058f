"""[f(a=1), g(b="x")], and f(a=1) without brackets where it is the whole text."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.unmarked import read_in_prose
from rawcall_parsers.format import Format
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_FIRST_CALL = r"\s{0,200}+(?:[\w.\-\\]{1,256}+(?=\(|\Z)|\Z)"


def _read_bare(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, names = scan.source, [f"{tool.name}(" for tool in scan.tools or ()]
    longest = max(map(len, names), default=0)
    while not (text := source.window[source.at : source.at + longest]).startswith(tuple(names)):
        if source.closed or not any(name.startswith(text) for name in names):
            return []
        yield
    scan.in_call = True
    attempts = yield from read_in_prose(scan, "")
    for attempt in attempts:
        attempt.is_tentative = True
    return attempts


FORMATS = [
    Format("python", {"[": _FIRST_CALL}, read_in_prose, is_marked=False),
    Format("python", [""], _read_bare, is_marked=False),
]
