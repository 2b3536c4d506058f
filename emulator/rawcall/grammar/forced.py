"""The start of a grammar in which the model has no choice. An engine reads it faster than it would write it."""

import re

from rawcall.grammar.nodes import AnyOrder, Choice, Exact, Node, Series, series
from rawcall_parsers.caching import bounded_cache

# Punctuation may share a token with what follows it, so the start ends with a whole word.
_TO_A_WORDS_END = re.compile(r".*[^\W_](?=\W)", re.DOTALL)


@bounded_cache(megabytes=4)  # a translation is kept by node
def split_forced(grammar: Node) -> tuple[str, Node]:
    """Text with which every match begins, and the grammar of what follows it."""
    text, left = "", [grammar]  # the next node is the last
    while left:
        match left[-1]:
            case Exact(words):
                text, left = text + words, left[:-1]
            case Series(items):
                left[-1:] = reversed(items)
            case Choice((only,)) | AnyOrder(required=(only,), optional=(), other=None):
                left[-1] = only
            case _:
                break
    if (start := _TO_A_WORDS_END.match(text)) is None:
        return "", grammar
    return start[0], series(text[start.end() :], *reversed(left))
