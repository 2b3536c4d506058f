"""What the engines that can score have in common: texts become token ids, and the ids are split at the seam."""

from collections.abc import Callable
from dataclasses import dataclass
from os.path import commonprefix

from rawcall.backends.protocol import Scoring
from rawcall.errors import ContextOverflowError, RequestError

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class TokenScoring:
    start: Tokens
    paths: list[Tokens]  # one for each continuation


def tokenized(scoring: Scoring, tokenize: Callable[[str], Tokens], context_size: int | None) -> TokenScoring:
    """Where any continuation merges with the end of the prefix, all are scored from before that token."""
    texts = {text: tokenize(scoring.prefix + text) for text in dict.fromkeys(("", *scoring.continuations))}
    if context_size is not None and max(map(len, texts.values())) >= context_size:
        raise ContextOverflowError(f"a text to be scored does not fit the context of {context_size} tokens")
    start = tuple(commonprefix(list(texts.values())))
    if not start:
        raise RequestError("a prefix to score after must hold at least one whole token")
    return TokenScoring(start, [texts[text][len(start) :] for text in scoring.continuations])
