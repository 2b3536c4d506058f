"""Compares what a template writes piece by piece, so that no tag or word is ever cut in two."""

import re
from itertools import takewhile

# The private-use characters stand for the parts of a call that vary.
TAG = re.compile(r"<[^<>\s\ue000-\ue00f]{1,60}>|\[/?[A-Z_]{2,60}\]")
_PIECE = re.compile(rf"{TAG.pattern}|\w+|.", re.DOTALL)


def pieces(text: str) -> list[str]:
    return _PIECE.findall(text)


def common_start(*texts: str) -> str:
    return "".join(column[0] for column in takewhile(_alike, zip(*map(pieces, texts), strict=False)))


def common_end(*texts: str) -> str:
    columns = zip(*(reversed(pieces(text)) for text in texts), strict=False)
    return "".join(reversed([column[0] for column in takewhile(_alike, columns)]))


def through_first_tag(text: str) -> str:
    """The whole text if it has no tag."""
    return text[: found.end()] if (found := TAG.search(text)) else text


def after_prompt(text: str, prompt: str) -> str:
    """What is left of a past reply's frame for the model to write, once it has been given `prompt`.

    A prompt may hold more than the frame of a past reply does, such as an empty block of reasoning.
    """
    if text.startswith(prompt):
        return text[len(prompt) :]
    given, position, taken = iter(pieces(prompt)), 0, 0
    for piece in pieces(text):
        position += len(piece)
        if piece.isspace():
            continue
        if piece not in given:
            break
        taken = position
    taken = max(taken, len(common_start(text, prompt)))
    return without_spaces(text[taken:], len(prompt) - len(prompt.rstrip()))


def without_spaces(text: str, most: int) -> str:
    """Without up to so much white space at its start."""
    return text[:most].lstrip() + text[most:]


def _alike(column: tuple[str, ...]) -> bool:
    return len(set(column)) == 1
