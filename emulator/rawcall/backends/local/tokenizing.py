"""Tokenizes the texts that a prefix and each of its continuations make, without going over the prefix each time."""

from collections.abc import Callable, Sequence

from rawcall.backends.local.prefixes import shared_length

_TAIL = 64  # characters of the prefix that are tokenized again
_AGREEING = 3  # tokens before the seam


def tokenized_after(
    prefix: str, continuations: Sequence[str], tokenize: Callable[[str], list[int]]
) -> tuple[list[int], list[list[int]]]:
    """The prefix's tokens, and those of each whole text.

    A continuation may change the last tokens of the prefix. And cut off from the rest, the prefix's tail may begin with
    other tokens. Where a few tokens between the two are untouched by both, the pieces fit together.
    """
    whole, tail = tokenize(prefix), prefix[-_TAIL:]
    alone = tokenize(tail)
    agreeing = shared_length(whole[: -len(alone) - 1 : -1], alone[::-1])

    def with_the_prefix(continuation: str) -> list[int]:
        end = tokenize(tail + continuation)
        kept = shared_length(alone, end)
        changed = len(alone) - kept
        if tail == prefix or changed + _AGREEING <= agreeing:
            return whole[: len(whole) - changed] + end[kept:]
        return tokenize(prefix + continuation)

    return whole, [*map(with_the_prefix, continuations)]
