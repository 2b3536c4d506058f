"""Guessing the next tokens from the prompt: arguments are mostly copied from it."""

import re

import numpy as np

# Tokens matched, and tokens guessed. A CPU reads four tokens in little more time than two, so batches come in fours.
_GUESSES = ((12, 15), (6, 7), (3, 3))
_LONGEST_MATCH = _GUESSES[0][0]
_LONGEST_WORD, _RECENT = 40, 2000  # characters
_WORD = re.compile(r"\w+(?:[-./@]\w+)*", re.ASCII)
_WORD_BEGUN = re.compile(r"\w[-./@\w]*\Z", re.ASCII)


def rest_of_word(prompt: str, written: str) -> str:
    """From the latest word of the prompt that begins as the text ends. After a quotation mark it has other tokens."""
    if (begun := _WORD_BEGUN.search(written[-_LONGEST_WORD:])) is None:
        return ""
    words = reversed(_WORD.findall(prompt[-_RECENT:]))
    return next((it[len(begun[0]) : _LONGEST_WORD] for it in words if it.startswith(begun[0])), "")


class TokenGuesser:
    """Finds where the latest tokens were seen before, and offers what followed them there."""

    def __init__(self, prompt: list[int], room: int) -> None:
        self._tokens = np.empty(len(prompt) + room, dtype=np.int32)
        self._tokens[: len(prompt)] = prompt
        self._length = len(prompt)

    def extend(self, tokens: list[int]) -> None:
        self._tokens[self._length : self._length + len(tokens)] = tokens
        self._length += len(tokens)

    def guess(self) -> list[int]:
        """A longer match earns a longer guess: a wrong one costs time, and a copy that has begun tends to go on."""
        tokens = self._tokens[: self._length]
        places = np.flatnonzero(tokens[:-1] == tokens[-1])
        matched = 1
        while matched < _LONGEST_MATCH:
            inside = places[places >= matched]
            longer = inside[tokens[inside - matched] == tokens[-1 - matched]]
            if not longer.size:
                break
            places, matched = longer, matched + 1
        count = next((count for least, count in _GUESSES if matched >= least), 0)
        start = int(places[-1]) + 1 if count else 0
        guessed: list[int] = tokens[start : start + count].tolist()
        return guessed
