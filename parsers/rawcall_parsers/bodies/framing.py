"""Tokens that only frame a message. They are left out of the prose, unless the prose speaks of them."""

import re
from collections.abc import Collection

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.format import Format
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_OPENING_QUOTE = re.compile(r"""(?:\A|[\s(\[=,])[rbf]?(?:["'`“‘]|\"\"\")\Z""")
_MARKDOWN = re.compile(r"(?:^ *(?:[-*•]|\d+\.) |(?:^| )\*\*)\Z", re.MULTILINE)
_WORD_AND_SPACE = re.compile(r"[^\W\d_] \Z")
_NEXT_WORD = re.compile(" ?")
_CONTEXT = 6


def frames(tokens: Collection[str], *, ends: Collection[str] = ()) -> Format:
    """`ends` are common to several families, and count only once one of the other tokens has shown the framing."""

    def read(scan: Scan, token: str) -> Reading[list[CallAttempt]]:
        if scan.is_framed or not (token in ends or (yield from is_spoken_of(scan))):
            scan.is_framed = True
            scan.drop()
        return []

    return Format("", [*tokens, *ends], read, is_marked=False, is_structural=True)


def is_quoted(scan: Scan, start: int) -> bool:
    """Whether a quote opens just before this place."""
    return _OPENING_QUOTE.search(scan.source.text(max(start - _CONTEXT, 0), start)) is not None


def is_set_off(scan: Scan) -> bool:
    """Whether the marker that was just passed is quoted, in bold, or an item of a list."""
    return is_quoted(scan, scan.start) or _MARKDOWN.search(scan.prose_before()) is not None


def follows_a_word(scan: Scan, start: int) -> bool:
    return _WORD_AND_SPACE.search(scan.source.text(max(start - 2, 0), start)) is not None


def is_spoken_of(scan: Scan) -> Reading[bool]:
    """Whether the marker that was just passed is quoted, or is a word of a sentence: "it ends at </think> again"."""
    if not scan.line_before():
        return False
    if is_set_off(scan):
        return True
    if not follows_a_word(scan, scan.start):
        return False
    gap, following = yield from scan.source.look(_NEXT_WORD)
    return following.islower() if gap else following != "" and following in ".,;)?"
