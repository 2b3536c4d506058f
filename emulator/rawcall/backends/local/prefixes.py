"""Saved model states, so that conversations that take turns do not read their prompts again."""

import mmap
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

State = NDArray[np.uint8]
TokenArray = NDArray[np.int32]

WORTH_SAVING = 32  # tokens; fewer are saved only once they have come back
_MOST_LONG, _MOST_SHORT = 16, 48  # snapshots; a short one is for a tool's description, of which there are many
_SHORT = 96  # tokens of its own
_MOST_SEEN = 1024
_STALE = 48  # later snapshots, which is about a dozen led turns


def worth_restoring(length: int) -> int:
    """The tokens that must be saved from being read, for a state of this length to be worth copying."""
    return min(WORTH_SAVING // 2, 3 + length // 128)


def empty_state(size: int) -> State:
    # Not from the heap, which keeps freed blocks of this size and grows as they fragment it. Private pages fill faster.
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # and large ones faster still, where the system has them
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype=np.uint8)


def shared_length(first: Sequence[int] | TokenArray, second: Sequence[int] | TokenArray) -> int:
    length = min(len(first), len(second))
    if not length or first[0] != second[0]:  # most saved states are for another question, and a turn compares hundreds
        return 0
    return int(np.not_equal(first[:length], second[:length]).argmax()) or length


def resume_point(wanted: int, earliest: int, checkpoints: Iterable[int]) -> int:
    """How much is left of a sequence that must go back to `wanted` tokens, and can be cut only from `earliest` on."""
    return wanted if wanted >= earliest else max((length for length in checkpoints if length <= wanted), default=0)


@dataclass(frozen=True, eq=False)
class Outline:
    """What a saved state holds, and where it can be resumed: from `earliest` on, and at its checkpoints."""

    tokens: TokenArray
    earliest: int
    checkpoints: tuple[int, ...]

    def saves(self, prompt: TokenArray) -> int:
        """The tokens of the prompt that need not be read. The last one must, since a state holds no logits."""
        return resume_point(min(shared_length(self.tokens, prompt), len(prompt) - 1), self.earliest, self.checkpoints)


@dataclass(frozen=True, eq=False)
class Snapshot:
    outline: Outline
    state: State
    checkpoints: Mapping[int, State]
    base: "Snapshot | None" = None  # a whole one; `state` then holds only the tokens after those that the two share

    @property
    def bytes(self) -> int:
        return len(self.state) + sum(map(len, self.checkpoints.values()))

    @cached_property
    def is_short(self) -> bool:
        tokens = self.outline.tokens
        return self.base is not None and len(tokens) - shared_length(self.base.outline.tokens, tokens) <= _SHORT


@dataclass(eq=False)
class _Stored:
    snapshot: Snapshot
    unique: int  # the tokens that no later snapshot has held too
    recurs: bool  # this very sequence has come more than once
    age: int = 1


class SnapshotStore:
    """Snapshots that fit in `capacity` bytes. When one must go, it is the one that saves least for its age."""

    def __init__(self, capacity: int, is_on_disk: Callable[[TokenArray], bool] | None = None) -> None:
        self.capacity, self._is_on_disk = capacity, is_on_disk
        self._stored: list[_Stored] = []
        self._seen: deque[int] = deque(maxlen=_MOST_SEEN)

    def holds(self, tokens: Sequence[int]) -> bool:
        return any(len(it.tokens) == len(tokens) and np.array_equal(it.tokens, tokens) for it in self.outlines())

    def has_seen(self, tokens: Sequence[int]) -> bool:
        """Whether it was asked about this sequence before."""
        is_known = (key := hash(tuple(tokens))) in self._seen
        self._seen.append(key)
        return is_known

    def outlines(self) -> list[Outline]:
        return [stored.snapshot.outline for stored in self._stored]

    def base_for(self, tokens: Sequence[int], size: int) -> Snapshot | None:
        """A whole snapshot that is mostly the start of these tokens, whose own state would take `size` bytes."""
        wholes = (stored.snapshot.base or stored.snapshot for stored in self._stored)
        shares = {it: shared_length(it.outline.tokens, tokens) for it in wholes if it.bytes + size <= self.capacity}
        fitting = [it for it, shared in shares.items() if len(it.outline.tokens) / 2 <= shared < len(tokens)]
        return max(fitting, key=shares.__getitem__, default=None)

    def make_room(self, size: int, base: Snapshot | None = None) -> bool:
        """Drop snapshots until one of this size fits, with its base, unless it never could."""
        if size + _bytes_of([base]) > self.capacity:
            return False
        while size + _bytes_of([base, *(stored.snapshot for stored in self._stored)]) > self.capacity:
            self._drop_one_of(self._stored)
        return True

    def add(self, snapshot: Snapshot, recurs: bool = False) -> None:
        for stored in self._stored:
            tokens = stored.snapshot.outline.tokens
            stored.unique = min(stored.unique, len(tokens) - snapshot.outline.saves(tokens))
            stored.age += 1
        self._stored = [stored for stored in self._stored if not self._is_spent(stored)]
        alike = [stored for stored in self._stored if stored.snapshot.is_short == snapshot.is_short]
        if len(alike) >= (_MOST_SHORT if snapshot.is_short else _MOST_LONG):
            self._drop_one_of(alike)
        self._stored.append(_Stored(snapshot, len(snapshot.outline.tokens), recurs))

    def _is_spent(self, stored: _Stored) -> bool:
        """Whether it has just become stale, and is soon had again. Most such are a question that was asked once."""
        if stored.recurs or stored.age != _STALE:
            return False
        return stored.snapshot.is_short or bool(self._is_on_disk and self._is_on_disk(stored.snapshot.outline.tokens))

    def _drop_one_of(self, candidates: Sequence[_Stored]) -> None:
        self._stored.remove(min(candidates, key=lambda stored: stored.unique / stored.age))

    def take(self, prompt: TokenArray, at_least: int) -> Snapshot | None:
        """The snapshot that saves most of the prompt, if it saves `at_least` tokens.

        It stays here too if it recurs, or holds more than the prompt shares: that may be another client's conversation.
        """
        best = max(self._stored, key=lambda stored: stored.snapshot.outline.saves(prompt), default=None)
        if best is None or best.snapshot.outline.saves(prompt) < at_least:
            return None
        tokens = best.snapshot.outline.tokens
        left_over = len(tokens) - shared_length(tokens, prompt)
        if best.recurs and not left_over:
            best.age = 1
        elif not best.recurs and left_over < WORTH_SAVING:
            self._stored.remove(best)
        return best.snapshot


def _bytes_of(snapshots: Iterable[Snapshot | None]) -> int:
    """A base counts once, for as long as any snapshot rests on it."""
    return sum(part.bytes for part in {part for it in snapshots if it for part in (it, it.base) if part})
