"""Keeps a model's recent scores, so that no question is put to it twice."""

import threading
from collections.abc import Callable, Sequence
from hashlib import sha256

from rawcall.backends.protocol import Scoring

_SCORES_KEPT = 10_000  # each takes under 300 bytes, however long its text


class KnownScores:
    """Answers to recent questions. The turn that follows a tool's result asks much of what the one before it asked.

    A question is kept whole, since one continuation that merges with the prefix moves the start of them all.
    """

    def __init__(self) -> None:
        self._answers: dict[bytes, tuple[float, ...]] = {}  # the least recently used first
        self._count = 0
        self._lock = threading.Lock()

    def recall(self, scoring: Scoring, work_out: Callable[[], list[float]]) -> list[float]:
        return self.recall_each([scoring], lambda _: [work_out()])[0]

    def recall_each(
        self, scorings: Sequence[Scoring], work_out: Callable[[list[Scoring]], list[list[float]]]
    ) -> list[list[float]]:
        """Only the new ones are worked out."""
        keys = [sha256(ascii([it.prefix, *it.continuations]).encode()).digest() for it in scorings]
        found = {key: scores for key in keys if (scores := self._answers.get(key)) is not None}
        if new := {key: it for key, it in zip(keys, scorings, strict=True) if key not in found}:
            found.update(zip(new, map(tuple, work_out([*new.values()])), strict=True))
        with self._lock:
            for key, scores in found.items():
                if self._answers.pop(key, None) is None:
                    self._count += 1 + len(scores)
                self._answers[key] = scores
            while self._count > _SCORES_KEPT:
                self._count -= 1 + len(self._answers.pop(next(iter(self._answers))))
        return [list(found[key]) for key in keys]
