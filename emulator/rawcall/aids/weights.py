"""The fitted numbers that turn evidence into chances. `benchmarks/decisions/fit.py` makes the file that holds them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

Features = Mapping[str, float]

_LARGER_FROM = 1_000_000_000  # parameters


@dataclass(frozen=True)
class Weights:
    by_question: Mapping[str, Mapping[str, float]]

    def score(self, question: str, features: Features) -> float:
        weights = self.by_question.get(question, {})
        return sum(weights.get(name, 0.0) * value for name, value in features.items())

    def chances(self, question: str, options: Sequence[Features]) -> list[float]:
        """For each option, the chance that it is the right one. "No" to a question is an option with no features."""
        scores = [self.score(question, features) for features in options]
        shares = [math.exp(score - max(scores)) for score in scores]
        return [share / sum(shares) for share in shares]


def bounded(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(value, highest))


def log_sum(scores: Iterable[float]) -> float:
    """The log-probability that any of them holds."""
    most, *_ = ranked = sorted(scores, reverse=True)
    return most + math.log(sum(math.exp(it - most) for it in ranked))


def named(option: str, features: Features) -> Features:
    """With weights of their own for this kind of option."""
    return {f"{option}.{name}": float(value) for name, value in features.items()}


def default_weights(parameters: int | None) -> Weights:
    """For a model of so many parameters. A larger one's likelihoods deserve more trust, beside the plain signs."""
    small, larger = _shipped()
    return larger if (parameters or 0) >= _LARGER_FROM else small


@cache
def _shipped() -> tuple[Weights, Weights]:
    sets = json.loads(files("rawcall.aids").joinpath("weights.json").read_text("utf-8"))
    return Weights(sets["weights"]), Weights(sets["weights"] | sets["larger"])
