"""A call whose name stands between markers, before its arguments."""

from collections.abc import Collection

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.marked import read_inner, skip_broken
from rawcall_parsers.bodies.named import read_arguments
from rawcall_parsers.bodies.tool_names import NAME, read_name
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading


def headed_format(name: str, opener: str, fillers: Collection[str], closer: str, *, after_id: str = "") -> Format:
    """An opener, perhaps an id and the marker after it, a name, any of `fillers`, a JSON object and a closer."""
    name_starts, between, closers = Markers([after_id] if after_id else []), Markers(fillers), Markers([closer])
    either = name_starts | between

    def read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
        source = scan.source
        yield from source.run(SPACE)
        tool = yield from read_name(scan)
        if after_id and (yield from source.next_character()) == ":":
            source.at += 1
            yield from source.run(NAME)
        if (yield from source.run(SPACE)) not in "<{" and not scan.depth:
            return []
        if (yield from source.take(name_starts)):
            yield from source.run(SPACE)
            tool = yield from read_name(scan)
        while (yield from source.run(SPACE)) and (yield from source.take(between)):
            pass
        yield from source.ends_in(either)
        return (yield from read_to_closer(scan, tool, closers))

    return Format(name, [opener], read, closers=[closer])


def read_to_closer(scan: Scan, name: str, closers: Markers) -> Reading[list[CallAttempt]]:
    """From after the name and its markers. The body is the arguments, or else whole calls as <invoke> elements."""
    source = scan.source
    if not (attempts := (yield from _read_elements(scan))):
        attempt = yield from read_arguments(scan, name)
        attempts = [attempt or CallAttempt(name, failure="malformed", reason="its arguments are not a JSON object")]
        if attempts[0].failure:
            yield from skip_broken(scan, attempts[0], closers)
            return attempts
    end = source.position
    yield from source.run(SPACE)
    if not (yield from source.take_or_end(closers)):
        source.seek(end)
    return attempts


def _read_elements(scan: Scan) -> Reading[list[CallAttempt]]:
    source, openers = scan.source, scan.repertoire.marked_openers
    attempts: list[CallAttempt] = []
    while (yield from source.run(SPACE)) == "<" and (opener := (yield from source.peek(openers))):
        if scan.repertoire.claims[opener][0].name != "invoke" or not (found := (yield from read_inner(scan, opener))):
            break
        attempts += found
    if not attempts and not source.exhausted and (yield from source.ends_in(openers)):
        return [CallAttempt(failure="truncated")]
    return attempts
