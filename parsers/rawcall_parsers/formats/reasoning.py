"""<think>...</think> and its kin. Nothing inside is a call, and a block that never closes runs to the end.

The one exception is a model that forgets to close the block, and ends its text with whole, marked calls.
"""

import re
from functools import lru_cache

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.framing import follows_a_word, is_quoted, is_set_off, is_spoken_of
from rawcall_parsers.bodies.marked import read_inner
from rawcall_parsers.bodies.unmarked import SENTENCE_ENDS
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

_TAGS = ("think", "thinking", "seed:think", "mm:think", "ifm|think", "ifm|think_fast", "ifm|think_faster")
_BLOCKS = {f"<{tag}>": f"</{tag}>" for tag in _TAGS} | {
    "<think:": "</think:",
    "◁think▷": "◁/think▷",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|plamo:begin_think:plamo|>": "<|plamo:end_think:plamo|>",
}
_CLOSERS = frozenset(_BLOCKS.values())
# These end like any other message, so their closer alone says nothing about what came before it.
_MESSAGES = {"<|think|>": "<|end|>", "<|content_thinking|>": "<|end_message|>"}
_OPENERS = Markers([*_BLOCKS, *_MESSAGES])
# A marker with a space before it, in the middle of a sentence, is a word of that sentence.
_PLACE_FOR_A_CALL = re.compile(rf"""(?:[\n{SENTENCE_ENDS}][ \t]*|[\w.]["')]?)\Z""")


@lru_cache(maxsize=64)
def _stops(call_openers: Markers) -> Markers:
    return call_openers | _OPENERS | Markers([*_CLOSERS, *_MESSAGES.values()])


def _read_block(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    if not opener:
        # The prompt opened the block; some models open it again all the same.
        scan.in_call = True
        yield from source.run(SPACE)
        opener = yield from source.take(_OPENERS)
        closers = {*_CLOSERS, _MESSAGES.get(opener)}
    elif (yield from _is_mention(scan)):
        scan.mentions_reasoning = True
        return []
    else:
        closers = {(_BLOCKS | _MESSAGES)[opener]}
    scan.is_framed |= opener in _MESSAGES
    named_at = None  # Where the reasoning last spoke of an opener, whose closer it is apt to speak of too.

    def ends_at(marker: str) -> Reading[bool]:
        nonlocal named_at
        start = source.position
        if marker in closers:
            is_paired = named_at is not None and start - named_at < 80 and "\n" not in source.text(named_at, start)
            named_at = None
            if not (is_quoted(scan, start) or (is_paired and (yield from _sentence_goes_on(scan, marker)))):
                return True
        elif marker in _OPENERS:
            named_at = start if is_quoted(scan, start) or follows_a_word(scan, start) else None
        elif marker in scan.repertoire.marked_openers and (yield from _only_calls_remain(scan, marker)):
            return True
        if source.position == start:
            source.skip(marker)
        return False

    if (closer := (yield from scan.pass_reasoning(_stops(scan.repertoire.marked_openers), ends_at))) in closers:
        source.skip(closer)
    scan.end_reasoning()
    return []


def _sentence_goes_on(scan: Scan, closer: str) -> Reading[bool]:
    source, start = scan.source, scan.source.position
    source.skip(closer)
    following = yield from source.next_character()
    source.seek(start)
    return following != "" and following in " .,;)'\"`"


def _only_calls_remain(scan: Scan, opener: str) -> Reading[bool]:
    source, repertoire, start = scan.source, scan.repertoire, scan.source.position
    if not _PLACE_FOR_A_CALL.search(source.text(max(start - 8, 0), start)):
        return False
    while opener:
        attempts = yield from read_inner(scan, opener)
        if not attempts or any(attempt.failure for attempt in attempts):
            break
        while (yield from source.run(SPACE)) and (yield from source.take(repertoire.call_ends)):
            pass
        if source.exhausted:
            source.seek(start)
            return True
        opener = yield from source.peek(repertoire.marked_openers)
    source.retry(start)
    return False


def _read_lone_closer(scan: Scan, closer: str) -> Reading[list[CallAttempt]]:
    if (yield from is_spoken_of(scan)):
        return []
    if before := scan.line_before():
        # Once reasoning has ended, or the text is about its tags, one within a line is part of that line.
        is_within = (yield from scan.source.next_character()) not in "\r\n" or follows_a_word(scan, scan.start)
        is_paired = scan.mentions_reasoning and any(opener in before for opener in _BLOCKS)
        if is_paired or (is_within and scan.has_reasoned):
            return []
    if scan.reasoning_open is None:
        scan.reread_as_reasoning(scan.start)
    scan.end_reasoning()
    return []


def _is_mention(scan: Scan) -> Reading[bool]:
    """Whether an opener is part of a sentence: "it reasons inside <think> tags"."""
    if not scan.line_before():
        return False
    if is_set_off(scan):
        return True
    if not follows_a_word(scan, scan.start):
        return scan.source.text(scan.start - 1, scan.start) == "("
    following = yield from scan.source.next_character()
    return scan.has_reasoned or (following != "" and following in " .,;)?")


FORMATS = [
    Format("", list(_OPENERS.followers), _read_block, is_marked=False, is_structural=True),
    Format("", list(_BLOCKS.values()), _read_lone_closer, is_marked=False, is_structural=True),
]
