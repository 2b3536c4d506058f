"""The model's working memory: which tokens it has read, and what it expects after them."""

import threading
import weakref
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import llama_cpp
import numpy as np

from rawcall.backends.local.branches import Tokens, Tree
from rawcall.backends.local.checkpoints import Checkpoints
from rawcall.backends.local.disk import DiskCache
from rawcall.backends.local.lifetime import Lifetime
from rawcall.backends.local.model import Model
from rawcall.backends.local.native import BATCH, Logits, NativeContext
from rawcall.backends.local.prefixes import (
    WORTH_SAVING,
    Outline,
    Snapshot,
    SnapshotStore,
    resume_point,
    shared_length,
    worth_restoring,
)
from rawcall.backends.local.sizing import Sizing
from rawcall.errors import Cancelled, ModelError
from rawcall.models.cache import cache_folder

_CHECKPOINTS_SHARE = 4  # one sequence's take up to a quarter of the room for saved states


class Context:
    def __init__(self, model: Model, size: int | None, threads: int, reuse: bool, disk_bytes: int) -> None:
        self._model = model
        self._native = NativeContext(model, threads)
        self._natives = [self._native]
        self._threads = threads
        self._has_plain_attention = model.can_roll_back and not model.window
        self.lifetime = Lifetime()
        self._free = weakref.finalize(self, _free, self.lifetime, self._natives, model.handle)
        try:
            self._sizing = Sizing.begin(model, self._native, size)
        except BaseException:
            self._free()
            raise
        self.size = self._sizing.limit
        self._reuse = reuse
        self._disk: DiskCache | None = None
        if reuse and disk_bytes:
            self._disk = DiskCache(cache_folder() / "prompts", self._native.describe(), disk_bytes, self.size)
        self._snapshots = SnapshotStore(self._sizing.snapshot_bytes, self._disk.holds if self._disk else None)
        self._checkpoints = Checkpoints(self._sizing.snapshot_bytes // _CHECKPOINTS_SHARE)
        self._tokens: list[int] = []  # all that is in memory, guesses included
        self._length = 0  # how much of it is the sequence so far
        self._rows: dict[int, int] = {}  # a sequence's length, to the row of the last batch that holds its logits
        self._parting: int | None = None  # while a prompt is unread: where it parts from those before it
        self._is_set_aside = False  # whether the sequence has been offered to the store as it is

    @property
    def allocated(self) -> int:
        """The tokens that it can hold before it must grow."""
        return self._native.size

    @property
    def native_seconds(self) -> float:
        return sum(native.seconds for native in self._natives)

    @property
    def tokens_read(self) -> int:
        return sum(native.tokens_read for native in self._natives)

    def close(self) -> None:
        self._free()
        if self._disk:
            self._disk.wait()

    def companion(self, streams: int) -> NativeContext:
        """Another context on the model, of size 0, which is counted and freed with this one."""
        self._natives.append(NativeContext(self._model, self._threads, streams))
        return self._natives[-1]

    def snapshot_bytes(self) -> int:
        with self.lifetime:
            return self._native.state_bytes() + sum(map(len, self._checkpoints.states.values()))

    def set_aside(self) -> Snapshot:
        """A copy of the sequence so far. The store gets it too, since other prompts may share its start."""
        with self.lifetime:
            self._forget_from(self._length)
            snapshot = self._snapshot()
        self.keep(snapshot)
        self._is_set_aside = True
        return snapshot

    def keep(self, snapshot: Snapshot) -> None:
        """Store a state, in place of an earlier one of the same conversation."""
        if self._reuse and len(snapshot.outline.tokens) >= WORTH_SAVING and snapshot.bytes <= self._snapshots.capacity:
            self._snapshots.take(snapshot.outline.tokens, at_least=1)
            self._snapshots.make_room(snapshot.bytes)
            self._snapshots.add(snapshot)

    def resume(self, snapshot: Snapshot, sequence: list[int]) -> int:
        """Bring back a state that was set aside, and return how much of the sequence it holds."""
        with self.lifetime:
            if self._reuse:
                self._save_beyond(shared_length(self._tokens, sequence))
            self._restore(snapshot)
            self._length = self._forget_from(min(shared_length(self._tokens, sequence), len(sequence) - 1))
            self._parting = None
            return self._length

    def rewind_for(self, prompt: list[int]) -> int:
        """Go back to the longest start of the prompt that is already known, and return its length."""
        with self.lifetime:
            self._parting = self._exchange_for(prompt) if self._reuse else 0
            shared = shared_length(self._tokens, prompt) if self._reuse else 0
            if shared == len(prompt) and (shared not in self._rows or self._resume_point(shared) < shared):
                shared -= 1  # logits come only from reading a token
            if shared < len(prompt):
                shared = self._forget_from(shared)
            self._length = shared
            return shared

    def read(self, tokens: Sequence[int], guess: Callable[[], Iterable[int]], cancel: threading.Event) -> Logits:
        """Extend the sequence and return the logits that follow it.

        What `guess` returns is read in the same batch. While the guesses prove right, later calls cost nothing.
        """
        end = self._length + len(tokens)
        if end not in self._rows or self._tokens[self._length : end] != list(tokens):
            self._extend([*self._tokens[: self._length], *tokens, *guess()], end, cancel)
            if self._parting is not None:
                self._keep_on_disk(end)
        self._length, self._parting = end, None
        return self._logits(self._rows[end])

    def read_tree(
        self, trunk: list[int], tree: Tree, wanted: Container[Tokens], cancel: threading.Event
    ) -> Iterator[tuple[Tokens, Logits]]:
        """Extend the sequence by the trunk, and give the logits after it and the wanted nodes of a tree at its end.

        Every batch is a pass over all the weights, so the two share one where they can.
        """
        if trunk and not (tree.nodes and self._has_plain_attention and len(trunk) + len(tree.nodes) <= BATCH):
            yield (), self.read(trunk, tuple, cancel)
            trunk = []
        if not tree.nodes:
            return
        _check(cancel)
        with self.lifetime:
            if self._forget_from(self._length) < self._length:
                raise ModelError("llama.cpp could not go back to the text before the alternatives")
        if not self._model.can_roll_back:
            yield from self._read_branches(tree.branches, cancel)
            return
        with self.lifetime:
            self._make_room(self._length + len(trunk))
            with self._extending(trunk):
                self._native.decode_tree(trunk, tree, self._length, wanted)
        if trunk:
            self._length, self._parting = len(self._tokens), None
            self._keep_on_disk(self._length)
            yield (), self._logits(len(trunk) - 1)
        yield from ((node, self._logits(row)) for row, node in enumerate(tree.nodes, len(trunk)) if node in wanted)

    def _read_branches(self, branches: Sequence[Tokens], cancel: threading.Event) -> Iterator[tuple[Tokens, Logits]]:
        """One after another: a recurrent state cannot be shared, and 16 of them would take too much memory."""
        with self.lifetime:
            self._make_room(self._length + max(map(len, branches)))
            state = self._native.copy_state(partial=True)
        for branch in branches:
            _check(cancel)
            with self.lifetime:
                self._decode(list(branch), logits_from=0)
                if not (self._native.set_state(state, partial=True) and self._native.forget_from(self._length)):
                    self._clear()
                    raise ModelError("llama.cpp could not go back to the text before the alternatives")
                del self._tokens[self._length :]
                self._rows = {}
            yield from ((branch[: row + 1], self._logits(row)) for row in range(len(branch)))

    def _extend(self, sequence: list[int], end: int, cancel: threading.Event) -> None:
        """Read what is new in a sequence, with logits from `end` on."""
        with self.lifetime:
            self._forget_from(self._length)
            self._make_room(len(sequence))
        places = self._places_for_checkpoints(end)
        for place in [*places, len(sequence)]:
            # The last batch is the full one, so that it holds every row that is wanted.
            for stop in reversed(range(place, len(self._tokens), -BATCH)):
                _check(cancel)
                with self.lifetime:
                    self._decode(sequence[len(self._tokens) : stop], logits_from=end)
            if place in places:
                with self.lifetime:
                    self._checkpoints.add(place, self._native.copy_state(partial=True), self._parting is None)

    def _places_for_checkpoints(self, end: int) -> list[int]:
        start, recurrent = len(self._tokens), not self._model.can_roll_back
        if not self._reuse or not (recurrent or 0 < self._model.window < end):
            return []
        if self._parting is not None:
            return self._checkpoints.places_in(start, end, self._parting)
        return [start] if recurrent and self._checkpoints.is_due_in_reply(start) else []

    def _logits(self, row: int) -> Logits:
        with self.lifetime:
            return self._native.logits(row)

    def _decode(self, tokens: list[int], logits_from: int) -> None:
        start = len(self._tokens)
        first_row = max(0, logits_from - start - 1)
        with self._extending(tokens):
            self._native.decode(tokens, start, first_row)
        self._rows = {start + row + 1: row for row in range(first_row, len(tokens))}

    @contextmanager
    def _extending(self, tokens: list[int]) -> Iterator[None]:
        self._rows, self._is_set_aside = {}, False
        try:
            yield
            self._tokens += tokens
        except BaseException:  # Ctrl-C too: it is raised once the batch has been read
            self._clear()
            raise

    def _resume_point(self, wanted: int) -> int:
        return resume_point(wanted, self._native.earliest(len(self._tokens)), self._checkpoints.states)

    def _forget_from(self, length: int) -> int:
        """Return how many tokens are left: fewer, where the model must go back to a checkpoint or to the start."""
        self._rows = {}
        if length >= len(self._tokens):
            return len(self._tokens)
        direct, length = length >= self._native.earliest(len(self._tokens)), self._resume_point(length)
        ready = length > 0 and (direct or self._native.set_state(self._checkpoints.states[length], partial=True))
        if not (ready and self._native.forget_from(length)):
            self._clear()
        del self._tokens[length:]
        self._checkpoints.forget_after(length)
        return len(self._tokens)

    def _clear(self) -> None:
        self._tokens, self._rows, self._is_set_aside = [], {}, False
        self._checkpoints.replace({})
        self._native.clear()

    def _make_room(self, length: int) -> None:
        if length <= self._native.size:
            return
        size = self._sizing.size_for(max(length, self._model.short_context + 1))
        self._snapshots.capacity = self._sizing.snapshot_bytes_at(size)
        self._snapshots.make_room(0)
        held = self._snapshot() if self._tokens else None
        self._clear()
        self._native.resize(size)
        if held and not self._restore(held):
            raise ModelError(f"llama.cpp could not move the conversation to a context of {size} tokens")

    def _exchange_for(self, prompt: list[int]) -> int:
        """Save what the prompt would overwrite, and bring in a saved state that holds more of it.

        Returns the most that it shares with any sequence, whether or not that one can be resumed there.
        """
        array = np.array(prompt, dtype=np.int32)
        shared = shared_length(self._tokens, array)
        known, others = self._resume_point(shared), self._snapshots.outlines()
        if better := self._snapshots.take(array, at_least=known + worth_restoring(len(prompt))):
            known = better.outline.saves(array)
        self._save_beyond(shared)
        if self._disk:
            others += self._disk.outlines().values()
            better = self._disk.load(array, known) or better
        if better and not self._restore(better) and self._disk:
            self._disk.remove(better)
        return max([shared, *(shared_length(other.tokens, array) for other in others)])

    def _save_beyond(self, shared: int) -> None:
        """Store the sequence, if enough of it is about to be overwritten, or if it keeps coming back."""
        lost = len(self._tokens) - shared
        if lost < worth_restoring(len(self._tokens)) or self._is_set_aside or self._snapshots.holds(self._tokens):
            return
        recurs = self._has_plain_attention and self._snapshots.has_seen(self._tokens)
        if lost < WORTH_SAVING and not recurs:
            return
        size = self.snapshot_bytes()
        if self._has_plain_attention and (base := self._snapshots.base_for(self._tokens, size)):
            end = self._native.copy_end(shared_length(base.outline.tokens, self._tokens))
            self._snapshots.make_room(len(end), base)
            self._snapshots.add(Snapshot(self._outline(), end, {}, base), recurs)
        elif self._snapshots.make_room(size):
            self._snapshots.add(self._snapshot(), recurs)

    def _keep_on_disk(self, length: int) -> None:
        if self._disk and self._disk.wants(np.array(self._tokens[:length], dtype=np.int32)):
            with self.lifetime:
                if self._disk.has_room_for(self.snapshot_bytes()):
                    self._disk.save(self._snapshot())

    def _outline(self) -> Outline:
        length = len(self._tokens)
        earliest = length if 0 < self._model.window < length else self._native.earliest(length)
        return Outline(np.array(self._tokens, dtype=np.int32), earliest, tuple(self._checkpoints.states))

    def _snapshot(self) -> Snapshot:
        return Snapshot(self._outline(), self._native.copy_state(), dict(self._checkpoints.states))

    def _restore(self, snapshot: Snapshot) -> bool:
        whole, tokens = snapshot.base or snapshot, snapshot.outline.tokens
        self._clear()
        self._make_room(max(len(tokens), len(whole.outline.tokens)))
        is_set = self._native.set_state(whole.state)
        if is_set and snapshot.base:
            is_set = self._native.set_end(snapshot.state, shared_length(whole.outline.tokens, tokens))
        if not is_set:
            self._clear()
            return False
        self._tokens = tokens.tolist()
        self._checkpoints.replace(snapshot.checkpoints)
        return True


def _check(cancel: threading.Event) -> None:
    if cancel.is_set():
        raise Cancelled("the turn was cancelled")


def _free(lifetime: Lifetime, natives: list[NativeContext], model: Any) -> None:
    lifetime.end()
    for native in natives:
        native.free()
    llama_cpp.llama_model_free(model)
