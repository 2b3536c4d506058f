"""Keeps untrusted text from being read as a control token, a turn or a call.

A marker is broken by a word joiner after its first character. No tokenizer then finds the token, a reader sees
the same text, and the change can be undone, because a word joiner that was already there is doubled.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

BREAK = "\u2060"
_BREAKS = re.compile(f"{BREAK}({BREAK}?)")


class MarkerEscaper:
    """Breaks each of the `markers`, and whatever starts where one of the `patterns` matches."""

    def __init__(self, markers: Iterable[str], patterns: Iterable[str] = ()) -> None:
        # Some vocabularies list runs of white space as special. They are ordinary text, and mark nothing.
        breakable = {marker for marker in markers if len(marker) > 1 and marker.replace("▁", " ").strip()}
        starts = [f"{re.escape(first)}(?={_any_of(rests)})" for first, rests in _by_first(breakable).items()]
        # Only a marker's first character is consumed, so markers that overlap are all found.
        self._start = re.compile("|".join([BREAK, *starts, *patterns]))

    def __call__(self, text: str) -> str:
        return self._start.sub(rf"\g<0>{BREAK}", text)


def unescape(text: str) -> str:
    """The original of a value that the model copied from its prompt."""
    return _BREAKS.sub(r"\1", text)


def _any_of(words: set[str]) -> str:
    """A pattern in the shape of a trie, so that its cost does not grow with the thousands of tokens of some models."""
    if "" in words:
        return ""
    if len(words) == 1:
        return re.escape(next(iter(words)))
    return "(?:" + "|".join(re.escape(first) + _any_of(rests) for first, rests in _by_first(words).items()) + ")"


def _by_first(words: set[str]) -> dict[str, set[str]]:
    groups: defaultdict[str, set[str]] = defaultdict(set)
    for word in words:
        groups[word[0]].add(word[1:])
    return groups
