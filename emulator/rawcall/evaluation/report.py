"""The results of an evaluation as a JSON document, from which the tables are drawn too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import zip_longest
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any

from rawcall.evaluation.confidence import summarise_confidence
from rawcall.evaluation.runs import JudgedAnswer, Run
from rawcall.evaluation.verdicts import forbidden_calls, right_calls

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
        "variants": [_variant(run, runs) for run in runs],
    }


def _variant(run: Run, runs: Sequence[Run]) -> dict[str, Any]:
    categories: dict[str, list[JudgedAnswer]] = {}
    for outcome in run.outcomes:
        categories.setdefault(outcome.case.category, []).append(outcome)
    pairs = [(ours.failure, theirs.failure) for ours, theirs in zip(run.outcomes, runs[0].outcomes, strict=True)]
    return {
        "label": run.variant.label,
        **run.variant.settings,
        "overall": _score(run.outcomes),
        "categories": {name: _score(outcomes) for name, outcomes in categories.items()},
        "against_first": {
            "won": sum(1 for ours, theirs in pairs if theirs and not ours),
            "lost": sum(1 for ours, theirs in pairs if ours and not theirs),
        },
        "aids_effect": _aids_effect(run, runs),
        "confidence": summarise_confidence([call for outcome in run.outcomes for call in _rated_calls(outcome)]),
        "cases": [_case(outcome) for outcome in run.outcomes],
    }


def _aids_effect(run: Run, runs: Sequence[Run]) -> dict[str, list[str]] | None:
    """Against the run in the same dialect without any aid, if this one has aids and there is such a run."""
    dialect = run.variant.settings["dialect"]
    in_dialect = (other for other in runs if other.variant.settings["dialect"] == dialect)
    unaided = next((other for other in in_dialect if not any(other.variant.settings["aids"].values())), run)
    if unaided is run:
        return None
    pairs = list(zip(run.outcomes, unaided.outcomes, strict=True))
    return {
        "helped": [aided.case.id for aided, plain in pairs if plain.failure and not aided.failure],
        "harmed": [aided.case.id for aided, plain in pairs if aided.failure and not plain.failure],
    }


def _rated_calls(outcome: JudgedAnswer) -> list[tuple[float | None, bool]]:
    verdicts = right_calls(outcome.case, outcome.answer)
    return [(confidence, bool(right)) for confidence, right in zip_longest(outcome.answer.confidences, verdicts)]


def _score(outcomes: Sequence[JudgedAnswer]) -> dict[str, Any]:
    failures = Counter(outcome.failure for outcome in outcomes if outcome.failure)
    right = len(outcomes) - failures.total()
    return {
        "right": right,
        "total": len(outcomes),
        "interval": [round(bound, 4) for bound in wilson_interval(right, len(outcomes))],
        "failures": dict(failures.most_common()),
        "forbidden_calls": sum(forbidden_calls(outcome.case, outcome.answer) for outcome in outcomes),
        "seconds_per_case": round(fmean(outcome.answer.seconds for outcome in outcomes), 3),
    }


def _case(outcome: JudgedAnswer) -> dict[str, Any]:
    case = outcome.case
    verdict = {"right": outcome.failure is None, "failure": outcome.failure}
    return {
        "id": case.id,
        "category": case.category,
        **verdict,
        "request": case.request,
        "expected": case.expected,
        **case.model_dump(include={"content_has", "any_text", "forbidden"}),
        "forbidden_calls": forbidden_calls(case, outcome.answer),
        **outcome.answer.model_dump(exclude={"weighings"}),
    }
