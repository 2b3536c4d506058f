"""The arguments of a call whose name stands outside them."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.pairs import KEY_ENDS, KEY_STARTS, VALUE_ENDS, is_at_bare_key
from rawcall_parsers.bodies.parameters import read_pairs
from rawcall_parsers.bodies.tool_names import NAME
from rawcall_parsers.format import FENCE
from rawcall_parsers.limits import MAX_NAME_CHARACTERS
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading
from rawcall_parsers.syntax.reader import read_value

_CALL_ID = Markers(["[CALL_ID]"])
_SEPARATORS = Markers(["[ARGS]", "<tool_sep>", "<tool_sep:", ":"])
_BEFORE_ARGUMENTS = _CALL_ID | _SEPARATORS | KEY_STARTS | KEY_ENDS | VALUE_ENDS
_FENCE = Markers([FENCE])
_WORD = re.compile(r"\w*")
_EXTRA_BRACES = re.compile(r"\}*")


def read_named(scan: Scan, name: str, start: int) -> Reading[CallAttempt | None]:
    """From just after a name: an object, GLM's pairs, or a closer for no arguments. None if something else follows."""
    source = scan.source
    if not name:
        return CallAttempt(start=start, failure="truncated") if source.exhausted else None
    yield from source.run(SPACE)
    if (yield from source.take(_CALL_ID)):
        yield from source.run(SPACE)
        yield from source.run(NAME)
        yield from source.run(SPACE)
    yield from source.take(_SEPARATORS)
    yield from source.run(SPACE)
    if (yield from source.take(VALUE_ENDS)):  # A stray one.
        yield from source.run(SPACE)
    if (yield from source.peek(KEY_STARTS)) or (yield from is_at_bare_key(source)):
        attempt: CallAttempt | None = yield from read_pairs(scan, name)
    elif (yield from source.peek(KEY_ENDS)) and (parts := _name_and_key(scan, name)):
        attempt = yield from read_pairs(scan, *parts)
    elif (yield from source.ends_in(_BEFORE_ARGUMENTS)):
        attempt = CallAttempt(name, failure="truncated")
    else:
        attempt = yield from read_arguments(scan, name)
    if attempt:
        attempt.start, attempt.end = start, source.position
    return attempt


def _name_and_key(scan: Scan, word: str) -> tuple[str, str] | None:
    """The one way in which a word is a tool's name joined to one of its keys, the tag between them being lost."""
    tools, cuts = scan.tools, range(1, min(len(word), MAX_NAME_CHARACTERS + 1))
    ways = [at for at in cuts if tools and word[:at] in tools and word[at:] in tools.schema(word[:at]).keys]
    return (word[: ways[0]], word[ways[0] :]) if len(ways) == 1 else None


def read_arguments(scan: Scan, name: str) -> Reading[CallAttempt | None]:
    """An object, perhaps in a fence or a string, or nothing before a closer. None if something else is here."""
    source, closers = scan.source, scan.repertoire.closers
    attempt = CallAttempt(name.replace("\\_", "_"), {}, start=source.position)
    character = yield from source.run(SPACE)
    if is_fenced := (yield from source.take(_FENCE)):
        yield from source.run(_WORD)
        character = yield from source.run(SPACE)
    if character in ("{", '"'):
        value = yield from read_value(source, closers, scan.allows_bare_words)
        attempt.arguments, attempt.repairs = value.data, value.repairs
        attempt.failure, attempt.reason, attempt.resume = value.failure, value.reason, value.resume
        if value.failure:
            return attempt
        if (yield from source.word(_EXTRA_BRACES)):
            attempt.repairs.append("extra brace")
    elif character in ("n", "N"):
        word = yield from source.word(_WORD)
        if word.lower() not in ("null", "none"):
            attempt.failure = "truncated"
            return attempt if source.exhausted else None
    elif not (yield from source.peek(closers)):
        attempt.failure = "truncated"
        return attempt if (yield from source.ends_in(closers)) else None
    if is_fenced:
        yield from source.run(SPACE)
        yield from source.take_or_end(_FENCE)
    return attempt
