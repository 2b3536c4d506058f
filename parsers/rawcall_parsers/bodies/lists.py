"""A value or a list of values, as attempts. A list is read item by item, so that a cut spares the earlier calls."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.tool_names import read_odd_name
from rawcall_parsers.scan import Scan
from rawcall_parsers.shapes import attempts_in
from rawcall_parsers.source import SPACE, Reading
from rawcall_parsers.syntax.reader import read_value
from rawcall_parsers.syntax.trees import Value

_EXTRA_BRACES = re.compile(r"\}*")
_REST_OF_LINE = re.compile(r"[^\n<]*")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def read_one(scan: Scan, *, marked: bool, name: str = "") -> Reading[list[CallAttempt]]:
    """One object or Python-style call. Outside markers, data gives no attempts and is moved past.

    `name` is that of a Python-style call, if it has been read already.
    """
    source = scan.source
    if not name and scan.tools is not None and scan.tools.odd_names:
        name = yield from read_odd_name(scan)
    value = yield from read_value(source, scan.repertoire.closers, scan.allows_bare_words, name)
    attempts = attempts_in(value, scan.tools, marked=marked)
    if not attempts:
        if marked:
            return [_unreadable(value)]
        if value.failure == "too_large":
            yield from source.run(_REST_OF_LINE)
        elif value.resume is not None:
            source.retry(value.resume)
    elif not value.failure and not source.exhausted and (yield from source.word(_EXTRA_BRACES)):
        attempts[-1].repairs.append("extra brace")
    return attempts


def read_list(scan: Scan, *, marked: bool) -> Reading[list[CallAttempt]]:
    """From just after a `[`. Outside markers, one item that is data makes the whole list data."""
    source, closers = scan.source, scan.repertoire.closers
    attempts: list[CallAttempt] = []
    is_data = False
    character = yield from source.run(SPACE)
    while character and character != "]":
        start = source.position
        if attempts and (yield from source.peek(closers)):
            attempts[-1].repairs.append("missing bracket")
            return [] if is_data else attempts
        found = yield from read_one(scan, marked=marked)
        if not found and attempts and not (yield from source.next_character()):
            found = [CallAttempt(failure="truncated", start=start, end=source.position)]
        is_data |= not found
        attempts += found
        if is_broken(found) or source.position == start:
            return [] if is_data else attempts
        character = yield from source.run(SPACE)
        if character == ",":
            character = yield from source.run(_BETWEEN_ITEMS)
        elif is_data and character != "]":
            return []
    source.at += len(character)
    if not character and (marked or attempts):
        is_tentative = bool(attempts) and attempts[-1].is_tentative
        attempts.append(CallAttempt(failure="truncated", start=source.position, is_tentative=is_tentative))
    return [] if is_data else attempts


def is_broken(attempts: list[CallAttempt]) -> bool:
    """Whether reading stopped in the middle of the last attempt."""
    return bool(attempts) and attempts[-1].failure is not None and not attempts[-1].is_whole


def _unreadable(value: Value) -> CallAttempt:
    reason = value.reason or "it does not hold a tool's name and arguments"
    failure = value.failure or "malformed"
    return CallAttempt(start=value.start, end=value.end, failure=failure, reason=reason, is_whole=not value.failure)
