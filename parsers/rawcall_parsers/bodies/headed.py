"""A call whose name has been read from its markers: the arguments, and the closer."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.marked import skip_broken
from rawcall_parsers.bodies.named import read_arguments
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading


def read_to_closer(scan: Scan, name: str, closers: Markers) -> Reading[list[CallAttempt]]:
    source = scan.source
    attempt = yield from read_arguments(scan, name)
    attempt = attempt or CallAttempt(name, failure="malformed", reason="its arguments are not a JSON object")
    if attempt.failure:
        yield from skip_broken(scan, attempt, closers)
        return [attempt]
    end = source.position
    yield from source.run(SPACE)
    if not (yield from source.take_or_end(closers)):
        source.seek(end)
    return [attempt]
