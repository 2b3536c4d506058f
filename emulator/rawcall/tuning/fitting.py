"""Fits one question's weights: a logistic regression over options, held near a starting point."""

from collections.abc import Mapping, Sequence

import numpy as np

from rawcall.tuning.rows import Row

_ROUNDS = 25


def fit(rows: Sequence[Row], start: Mapping[str, float], stiffness: float = 1.0) -> dict[str, float]:
    """The greater the `stiffness`, the more rows it takes to move a weight from `start`, where it is else 0."""
    names = sorted({*start, *(name for row in rows for features in row.features for name in features)})
    tables = [np.array([[features.get(name, 0.0) for name in names] for features in row.features]) for row in rows]
    origin = np.array([start.get(name, 0.0) for name in names], dtype=float)
    weights = origin.copy()
    for _ in range(_ROUNDS):
        slope, curvature = stiffness * (origin - weights), stiffness * np.eye(len(names))
        for row, table in zip(rows, tables, strict=True):
            scores = table @ weights
            chances, if_right = _shares(scores), _shares(np.where(row.right, scores, -np.inf))
            centred = table - chances @ table
            slope += if_right @ centred
            curvature += centred.T @ (centred * chances[:, None])
        step = np.linalg.solve(curvature, slope)
        weights += step / max(1.0, float(np.abs(step).max(initial=0)))  # Newton's full step can overshoot
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def _shares(scores: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.float64]:
    shares: np.typing.NDArray[np.float64] = np.exp(scores - scores.max())
    return shares / float(shares.sum())
