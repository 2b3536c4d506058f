"""What stands after a marker that announces a call: whatever it is, it is a call or a problem."""

import re
from collections.abc import Collection, Mapping

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.keyed import read_tool_element
from rawcall_parsers.bodies.lists import is_broken, read_list, read_one
from rawcall_parsers.bodies.named import read_named
from rawcall_parsers.bodies.tool_names import offered_name, read_name, read_odd_name
from rawcall_parsers.bodies.unmarked import SENTENCE_ENDS
from rawcall_parsers.format import FENCE, Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

_MAX_DEPTH = 4
_SEPARATORS = re.compile(r"[\s,;]*")
_NEXT_WORD = re.compile(r"[ \t]{0,8}+[\w.\-]{0,256}+")
_BEFORE_NAME = re.compile(r"(?:call(?=:|\Z)|c\Z|ca\Z|cal\Z)?+(?:[:\-]{1,2}+\s{0,8}+)?")
_NAMESPACED = re.compile(r"(?:[:/][\w.\-]{0,256}+){0,8}+")
_COMMENTS = Markers(["//", "# "])
_COMMENT = re.compile(r"[^\n<]*")
_DOUBLED_BRACE = Markers(["{{"])
_FENCE = Markers([FENCE])
_FENCE_LABEL = re.compile(r"`{0,8}+\w{0,20}+")
_LEFTOVER_BRACKETS = re.compile(r"[\s})\]]*")
_NOT_A_CALL = "it does not hold a tool's name and arguments"


def envelopes(name: str, closers_by_opener: Mapping[str, Collection[str]]) -> Format:
    """A format that is only a pair of markers round a call. An opener without closers ends with its one item."""
    markers = {opener: Markers(closers) for opener, closers in closers_by_opener.items()}

    def read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
        return read_envelope(scan, opener, markers[opener])

    return Format(name, list(markers), read, [closer for closers in closers_by_opener.values() for closer in closers])


def read_envelope(scan: Scan, opener: str, closers: Markers) -> Reading[list[CallAttempt]]:
    """Calls in any spelling, up to one of `closers`."""
    source = scan.source
    if not scan.depth and (yield from _is_mention(scan)):
        return []
    attempts: list[CallAttempt] = []
    end = source.position
    while True:
        yield from source.run(_SEPARATORS)
        if (yield from source.take(closers)):
            return attempts or [CallAttempt(failure="malformed", reason="it is empty")]
        if (yield from source.take(_COMMENTS)):
            yield from source.run(_COMMENT)
            continue
        inner = yield from source.peek(scan.repertoire.boundaries)
        if not inner and (yield from source.ends_in(scan.repertoire.boundaries)):
            return attempts or [CallAttempt(failure="truncated")]
        if inner == opener and not attempts:
            source.skip(inner)
            continue
        if inner and (inner == opener or inner not in scan.repertoire.marked_openers):
            source.seek(end)
            return attempts or [CallAttempt(failure="malformed", reason="it is empty")]
        start = source.position
        found = yield from (read_inner(scan, inner) if inner else _read_item(scan, is_first=not attempts))
        if not found:
            source.retry(start)
            return (yield from _read_stray_text(scan, attempts, closers, end))
        attempts += found
        if is_broken(found):
            yield from skip_broken(scan, found[-1], closers)
            return attempts
        end = source.position
        if not closers.followers:
            return attempts


def read_inner(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    """Another marked format, from its opener."""
    source, start = scan.source, scan.source.position
    if scan.depth == _MAX_DEPTH:
        return []
    source.skip(opener)
    scan.depth += 1
    attempts = yield from scan.repertoire.format_at(opener, source).read(scan, opener)
    scan.depth -= 1
    if attempts:
        attempts[0].start, attempts[-1].end = start, source.position
    return attempts


def skip_broken(scan: Scan, attempt: CallAttempt, closers: Markers) -> Reading[None]:
    """Moves past the rest of an unreadable call, so that none of it shows as prose and the next call is found."""
    source = scan.source
    if attempt.failure == "truncated":
        tail = source.text(max(attempt.start, source.position - 80), source.position).rstrip()
        if any(
            tail.endswith(one) and tail.removesuffix(one).rstrip().endswith(("}", ")")) for one in closers.followers
        ):
            attempt.failure, attempt.reason = "malformed", "a string is never closed"
        return
    if attempt.resume is not None:
        source.retry(attempt.resume)
    boundary = yield from source.find(closers if FENCE in closers else scan.repertoire.boundaries)
    if boundary in closers:
        source.skip(boundary)
    attempt.is_whole = True


def _read_item(scan: Scan, *, is_first: bool) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    character = yield from source.run(SPACE)
    if character == "{":
        # Some chat templates show the format with its outer braces doubled, and models copy that.
        if (yield from source.peek(_DOUBLED_BRACE)):
            source.at += 1
        return (yield from read_one(scan, marked=True))
    if character == "[":
        source.at += 1
        return (yield from read_list(scan, marked=True))
    if character == "`":
        return (yield from _read_fenced(scan, is_first))
    if character == "<":
        attempt = yield from read_tool_element(scan)
        return [attempt] if attempt else []
    name = yield from _read_prefixed_name(scan)
    following = source.window[source.at : source.at + 1]
    if following == "(" and name:
        # Gemini and Gemma wrap a call in `print(...)`.
        is_printed = name == "print" and not (scan.tools and name in scan.tools)
        source.at += is_printed
        attempts = yield from read_one(scan, marked=True, name="" if is_printed else name.replace("\\_", "_"))
        if is_printed and not is_broken(attempts):
            yield from source.run(_LEFTOVER_BRACKETS)
        return attempts
    if not (is_first or (scan.tools and scan.tools.resolve(name))):
        return []
    attempt = yield from read_named(scan, name, start)
    return [attempt] if attempt else []


def _read_prefixed_name(scan: Scan) -> Reading[str]:
    """Gemma writes `call:` before a name, or only a part of that, and may put namespaces before it too."""
    source = scan.source
    if name := (yield from read_odd_name(scan)):
        return name
    prefix, _ = yield from source.look(_BEFORE_NAME)
    source.at += len(prefix) * (not prefix.isalpha())
    name = yield from read_name(scan)
    rest, following = yield from source.look(_NAMESPACED)
    if name and len(rest) > 1 and following in "{(":
        source.at += len(rest)
        return name + rest
    return name


def _read_fenced(scan: Scan, is_first: bool) -> Reading[list[CallAttempt]]:
    source = scan.source
    if not (yield from source.take(_FENCE)):
        return [CallAttempt(failure="truncated")] if (yield from source.ends_in(_FENCE)) else []
    if scan.depth == _MAX_DEPTH or not is_first:
        return []
    yield from source.advance(_FENCE_LABEL)
    scan.depth += 1
    attempts = yield from read_envelope(scan, FENCE, _FENCE)
    scan.depth -= 1
    return attempts


def _read_stray_text(scan: Scan, attempts: list[CallAttempt], closers: Markers, end: int) -> Reading[list[CallAttempt]]:
    """Text that is no call: a problem if the envelope closes after it, else prose after an envelope left open."""
    source, start = scan.source, scan.source.position
    boundary = yield from source.find(closers if FENCE in closers else scan.repertoire.boundaries)
    stray = source.text(start, source.position)
    if boundary not in closers and (
        attempts or (not scan.depth and scan.line_before() and source.text(end, start) == " ")
    ):
        source.retry(end)
        return attempts
    if boundary in closers:
        source.skip(boundary)
    if attempts and _LEFTOVER_BRACKETS.fullmatch(stray):
        attempts[-1].repairs.append("extra brace")
    elif attempts and stray.startswith(('"', "'")):
        attempts[-1].failure, attempts[-1].reason = "malformed", "it is closed before its last argument"
    else:
        attempts.append(CallAttempt(start=start, failure="malformed", reason=_NOT_A_CALL, is_whole=True))
    return attempts


def _is_mention(scan: Scan) -> Reading[bool]:
    """Whether a sentence speaks of the marker: "it opens with <tool_call> and then ..."."""
    before = scan.line_before()
    if not before:
        return False
    text, following = yield from scan.source.look(_NEXT_WORD)
    word = text.strip()
    if word and scan.tools and scan.tools.odd_names and (yield from offered_name(scan))[0]:
        return False
    if not word:
        return following != "" and following in ",;)'\"”’"
    if following in ("(", "{", "[") or (scan.tools and scan.tools.resolve(word)):
        return False
    return word[0] == "." or word in ("and", "or") or (text != word and before[-1] not in SENTENCE_ENDS)
