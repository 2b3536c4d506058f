"""How well the calls' confidence tells the right ones from the wrong."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import fmean
from typing import Any

THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_BANDS = 10


def summarise_confidence(calls: Sequence[tuple[float | None, bool]]) -> dict[str, Any] | None:
    """From each call's confidence and whether it was right. None where no call has a confidence."""
    rated = [(confidence, right) for confidence, right in calls if confidence is not None]
    if not rated:
        return None
    thresholds = []
    for threshold in THRESHOLDS:
        # The agent's rule for `ask_below`, under which an unknown confidence counts as 0.
        passed = [right for confidence, right in calls if (confidence or 0) >= threshold]
        thresholds.append({"threshold": threshold, "passed": len(passed), "right": sum(passed)})
    return {
        "calls": len(calls),
        "unrated": len(calls) - len(rated),
        "auc": _auc(rated),
        "mean_gap": _mean_gap(rated),
        "thresholds": thresholds,
    }


def _auc(rated: Sequence[tuple[float, bool]]) -> float | None:
    """The chance that a right call is surer than a wrong one, with a tie counting half."""
    wrong = sorted(confidence for confidence, right in rated if not right)
    beaten = [(bisect_left(wrong, each) + bisect_right(wrong, each)) / 2 for each, right in rated if right]
    return round(fmean(beaten) / len(wrong), 4) if wrong and beaten else None


def _mean_gap(rated: Sequence[tuple[float, bool]]) -> float:
    """The expected calibration error: mean confidence against share right in each band, weighted by its calls."""
    excess = [0.0] * _BANDS
    for confidence, right in rated:
        excess[min(int(confidence * _BANDS), _BANDS - 1)] += confidence - right
    return round(sum(map(abs, excess)) / len(rated), 4)
