"""From logits to one token."""

import numpy as np
from llguidance import LLMatcher

from rawcall.backends.local.native import Logits

_NUCLEUS_CANDIDATES = 1024  # top_p looks no further, so the vocabulary is never sorted


class Sampler:
    def __init__(self, temperature: float, top_p: float, seed: int | None) -> None:
        self._temperature = temperature
        self._top_p = top_p
        self._random = np.random.default_rng(None if seed is None else seed % 2**64) if temperature > 0 else None

    def choose(self, logits: Logits, matcher: LLMatcher | None) -> int:
        """Most tokens pass the grammar, so its mask is worked out only after one has failed."""
        token = self._draw(logits)
        if matcher is None or matcher.validate_tokens([token]):
            return token
        mask = np.frombuffer(matcher.compute_bitmask(), dtype=np.uint8)
        allowed = np.unpackbits(mask, count=len(logits), bitorder="little").view(bool)
        return self._draw(np.where(allowed, logits, np.float32(-np.inf)))

    def _draw(self, logits: Logits) -> int:
        if self._random is None:
            return int(logits.argmax())
        weights = np.exp((logits - logits.max()).astype(np.float64) / self._temperature)
        if self._top_p >= 1:
            return self._pick(weights.cumsum(), self._random)
        best = likeliest(logits, _NUCLEUS_CANDIDATES)
        running = weights[best].cumsum()
        nucleus = int(running.searchsorted(self._top_p * weights.sum())) + 1
        return best[self._pick(running[:nucleus], self._random)]

    @staticmethod
    def _pick(running: np.typing.NDArray[np.float64], random: np.random.Generator) -> int:
        return int(running.searchsorted(random.random() * running[-1], side="right"))


def likeliest(logits: Logits, count: int) -> list[int]:
    best = np.argpartition(logits, -min(count, len(logits)))[-count:]
    tokens: list[int] = best[np.argsort(-logits[best])].tolist()
    return tokens


def log_total(logits: Logits) -> float:
    """What to subtract from a logit to get a log-probability."""
    peak = logits.max()
    return float(peak + np.log(np.exp(logits - peak).sum()))
