"""Moves the weights towards a user's cases, as far as cross-validation supports. It needs no run of the model."""

import math
from collections.abc import Mapping, Sequence

from rawcall.aids.weights import Weights
from rawcall.evaluation.runs import JudgedAnswer
from rawcall.tuning.fitting import fit
from rawcall.tuning.rows import Row, rows_of

_FOLDS = 5
_STIFFNESSES = (16.0, 4.0, 1.0)
_FEWEST_ROWS = 10
_FEWEST_OF_EACH_ANSWER = 3
_LEAST_GAIN = 1.0  # in log-likelihood, over all rows

_Folds = Sequence[Sequence[Row]]


def refit(outcomes: Sequence[JudgedAnswer], weights: Weights) -> dict[str, dict[str, float]]:
    """New weights for those questions where they predict cases that they were not fitted to better than the old."""
    questions: dict[str, list[list[Row]]] = {}
    for place, outcome in enumerate(outcomes):
        for row in rows_of(outcome.case, outcome.answer.weighings):
            questions.setdefault(row.question, [[] for _ in range(_FOLDS)])[place % _FOLDS].append(row)
    fitted = {name: _refit_one(folds, weights.by_question.get(name, {})) for name, folds in sorted(questions.items())}
    return {name: new for name, new in fitted.items() if new is not None}


def _refit_one(folds: _Folds, start: Mapping[str, float]) -> dict[str, float] | None:
    rows = [row for fold in folds for row in fold]
    if len(rows) < _FEWEST_ROWS or _is_one_sided(rows):
        return None
    old_likelihood, old_right = _merit(folds, [start] * _FOLDS)
    others = [[row for other in folds if other is not fold for row in other] for fold in folds]
    merits = {each: _merit(folds, [fit(rest, start, each) for rest in others]) for each in _STIFFNESSES}
    stiffness = max(merits, key=merits.__getitem__)
    likelihood, right = merits[stiffness]
    return fit(rows, start, stiffness) if likelihood > old_likelihood + _LEAST_GAIN and right >= old_right else None


def _is_one_sided(rows: Sequence[Row]) -> bool:
    """Cases that all want a call would teach "always call", and none of them could show the harm of that."""
    yeses = [row.right[0] for row in rows if not all(row.features)]
    return len(yeses) == len(rows) and min(sum(yeses), len(yeses) - sum(yeses)) < _FEWEST_OF_EACH_ANSWER


def _merit(folds: _Folds, weights: Sequence[Mapping[str, float]]) -> tuple[float, int]:
    """The log-likelihood of the right options, and how often one of them is chosen, with each fold's own weights."""
    likelihood, right = 0.0, 0
    for fold, own in zip(folds, weights, strict=True):
        for row in fold:
            chances = Weights({row.question: own}).chances(row.question, row.features)
            likelihood += math.log(max(sum(it for it, good in zip(chances, row.right, strict=True) if good), 1e-6))
            right += row.right[chances.index(max(chances))]
    return likelihood, right
