"""The results of an evaluation as a JSON document, from which the tables are drawn too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any

from rawcall.evaluation.runs import Outcome, Run

FORMAT_VERSION = 1
_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a success rate. Unlike the textbook one, it holds up on few cases and near 0 or 1."""
    centre = right + _Z**2 / 2
    reach = _Z * sqrt(right * (total - right) / total + _Z**2 / 4)
    return max(0.0, (centre - reach) / (total + _Z**2)), min(1.0, (centre + reach) / (total + _Z**2))


def build_report(model: str, source: str, settings: Mapping[str, Any], runs: Sequence[Run]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "rawcall": version("rawcall"),
        "model": model,
        "source": source,
        "settings": dict(settings),
        "variants": [_variant(run, runs[0]) for run in runs],
    }


def _variant(run: Run, first: Run) -> dict[str, Any]:
    categories: dict[str, list[Outcome]] = {}
    for outcome in run.outcomes:
        categories.setdefault(outcome.case.category, []).append(outcome)
    pairs = [(ours.failure, theirs.failure) for ours, theirs in zip(run.outcomes, first.outcomes, strict=True)]
    return {
        "label": run.variant.label,
        **run.variant.settings,
        "overall": _score(run.outcomes),
        "categories": {name: _score(outcomes) for name, outcomes in categories.items()},
        "against_first": {
            "won": sum(1 for ours, theirs in pairs if theirs and not ours),
            "lost": sum(1 for ours, theirs in pairs if ours and not theirs),
        },
        "cases": [_case(outcome) for outcome in run.outcomes],
    }


def _score(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    failures = Counter(outcome.failure for outcome in outcomes if outcome.failure)
    right = len(outcomes) - failures.total()
    return {
        "right": right,
        "total": len(outcomes),
        "interval": [round(bound, 4) for bound in wilson_interval(right, len(outcomes))],
        "failures": dict(failures.most_common()),
        "seconds_per_case": round(fmean(outcome.answer.seconds for outcome in outcomes), 3),
    }


def _case(outcome: Outcome) -> dict[str, Any]:
    case = outcome.case
    verdict = {"right": outcome.failure is None, "failure": outcome.failure}
    return {
        "id": case.id,
        "category": case.category,
        **verdict,
        "expected": case.expected,
        **outcome.answer.model_dump(),
    }
