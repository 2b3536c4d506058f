"""Calls that no marker announces. Where they stand counts as much as what they hold."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.lists import is_broken, read_list, read_one
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

SENTENCE_ENDS = ".!?:…。！？："

_AFTER_CALL = re.compile(r"[ \t]{0,80}+(?:[,;][ \t]{0,80}+)?")
_SEPARATORS = re.compile(r"[\s,;]*")
_AFTER_BROKEN_CALL = Markers(["\n\n", "\n\r\n", "\n{", "\n<", "</think>"])


def read_in_prose(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    """From just after a `{` or a `[`."""
    source = scan.source
    if opener == "[":
        attempts = yield from read_list(scan, marked=False)
    else:
        source.at -= len(opener)
        attempts = yield from read_one(scan, marked=False)
    if not attempts:
        return []
    before = scan.line_before()
    if not _stands(scan, attempts, before):
        return []
    if is_broken(attempts):
        if source.text(source.position - 1, source.position) != "\n":
            yield from source.find(_AFTER_BROKEN_CALL)
    elif (before or opener == "[") and not (yield from stands_apart(scan, before)):
        return []
    return attempts


def stands_apart(scan: Scan, before: str) -> Reading[bool]:
    """From just after a call: whether it is neither a link nor part of the sentence that `before` began."""
    gap, following = yield from scan.source.look(_AFTER_CALL)
    is_link = following == "(" and not gap
    return not (is_link or (before and _is_in_sentence(before, gap.strip(), following)))


def read_enclosed(scan: Scan, closers: Markers, *, bare_python: bool = False) -> Reading[list[CallAttempt]]:
    """The body of a fence or tag that may as well hold data: calls only if it holds nothing else."""
    source = scan.source
    attempts: list[CallAttempt] = []
    character = yield from source.run(SPACE)
    while character in ("{", "[") or (bare_python and character.isalpha()):
        source.at += character == "["
        found = yield from (read_list if character == "[" else read_one)(scan, marked=False)
        if not found:
            return []
        attempts += found
        if is_broken(found):
            if not _stands(scan, attempts, ""):
                return []
            yield from source.find(closers)
        character = yield from source.run(_SEPARATORS)
    is_closed = yield from source.take_or_end(closers)
    return attempts if attempts and is_closed and _stands(scan, attempts, "") else []


def _stands(scan: Scan, attempts: list[CallAttempt], before: str) -> bool:
    first = attempts[0]
    if scan.has_prose and any(attempt.is_tentative for attempt in attempts):
        return False
    if first.needs_precedent and (scan.has_prose or not scan.outcomes):
        return False
    if not (before or first.failure):
        return True
    is_known = scan.tools and first.name and scan.tools.resolve(first.name)
    if first.failure == "malformed":
        # After prose, or without a single argument, it is more likely a sketch such as `[search(...)]`.
        return bool(is_known and first.arguments and not scan.has_prose)
    return bool(is_known or not before or before[-1] in SENTENCE_ENDS)


def _is_in_sentence(before: str, separator: str, following: str) -> bool:
    if before[-1] in "=(" or before == ">":
        return True
    if following in "\r\n{[<":
        return False
    return before[-1] not in SENTENCE_ENDS or bool(separator) or following.islower() or following in ".)"
