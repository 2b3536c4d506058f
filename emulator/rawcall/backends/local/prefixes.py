"""Saved model states, so that conversations that take turns do not read their prompts again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_MOST_SNAPSHOTS = 16


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))


@dataclass(frozen=True, eq=False)
class Snapshot:
    tokens: list[int]
    state: NDArray[np.uint8]


class SnapshotStore:
    """The latest few snapshots that fit in `capacity` bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._snapshots: list[Snapshot] = []

    def make_room(self, size: int) -> bool:
        """Drop the oldest snapshots until one of this size fits, unless it never could."""
        if size > self._capacity:
            return False
        while (
            len(self._snapshots) >= _MOST_SNAPSHOTS
            or size + sum(snapshot.state.nbytes for snapshot in self._snapshots) > self._capacity
        ):
            del self._snapshots[0]
        return True

    def add(self, snapshot: Snapshot) -> None:
        self._snapshots.append(snapshot)

    def take(self, prompt: list[int], at_least: int) -> Snapshot | None:
        """Remove and return the snapshot that shares most with the prompt, if it shares `at_least` tokens."""
        best = max(self._snapshots, key=lambda snapshot: shared_length(snapshot.tokens, prompt), default=None)
        if best is None or shared_length(best.tokens, prompt) < at_least:
            return None
        self._snapshots.remove(best)
        return best
