"""A second context, in which several jobs write their next tokens in one batch.

Each lane is a stream of cells of its own. In the first context all sequences share one, as scoring needs, and there
every token's attention would run over the other clients' cells too.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from rawcall.backends.local.context import Context
from rawcall.backends.local.model import Model
from rawcall.backends.local.native import BATCH, BatchEntry
from rawcall.backends.local.prefixes import Outline, Snapshot, shared_length
from rawcall.backends.local.sizing import has_room_for_lanes
from rawcall.backends.local.streams import for_one_stream, for_streams, has_known_layout
from rawcall.backends.local.writers import Foreseen, JobWriter, Wanted
from rawcall.errors import ModelError

LANES = 4
_MOST_IN_A_STEP = BATCH // LANES  # tokens of one lane
_HEADROOM = 1.25
_LEAST_PATIENCE = 0.005  # seconds


@dataclass
class _Lane:
    stream: int
    tokens: list[int]  # all that it is known to hold, guesses included
    served: float  # when its job last had something to go on with


class Lanes:
    """Takes no memory until it is first resized. Only the thread at the head of the scheduler's line may change it."""

    def __init__(self, model: Model, context: Context) -> None:
        self._model = model
        self._context = context
        self._native = context.companion(LANES)
        self._lanes: dict[JobWriter, _Lane] = {}
        self._step_seconds = 0.0
        # The other kinds of memory have states of several parts, or positions that depend on the context's size.
        is_plain = model.can_roll_back and not model.window and not model.short_context
        self._largest = context.size if is_plain else 0

    def __contains__(self, writer: JobWriter) -> bool:
        return writer in self._lanes

    @property
    def writers(self) -> list[JobWriter]:
        return list(self._lanes)

    @property
    def size(self) -> int:
        """The tokens that each lane can hold."""
        return self._native.size

    def affordable_size(self, length: int, state_per_token: int) -> int:
        """A size that leaves a sequence of this length room to grow, or 0 if that cannot be had."""
        size = min(self._largest, BATCH * math.ceil(max(length * _HEADROOM, length + BATCH) / BATCH))
        is_affordable = size >= length and has_room_for_lanes(self._model, LANES * (size - self.size), state_per_token)
        return size if is_affordable else 0

    def resize(self, size: int) -> None:
        """The lanes must be empty. If llama.cpp refuses, the size is 0 and no such size is offered again."""
        with self._context.lifetime:
            try:
                self._native.resize(size)
            except ModelError:
                self._largest = size // 2
                return
            if not has_known_layout(self._native.copy_state(), LANES):
                self._largest = 0
                self._native.release()

    def release(self) -> None:
        with self._context.lifetime:
            self._native.release()

    def add(self, writer: JobWriter, snapshot: Snapshot) -> bool:
        stream = self._first_free()
        with self._context.lifetime:
            if not self._native.set_state(for_streams(snapshot.state, LANES), sequence=stream):
                self._largest = 0
                return False
        self._lanes[writer] = _Lane(stream, snapshot.outline.tokens.tolist(), time.monotonic())
        return True

    def take(self, writer: JobWriter) -> Snapshot:
        """Free a job's lane, and return its state in the form that the first context loads."""
        lane = self._lanes.pop(writer)
        with self._context.lifetime:
            self._native.forget_from(len(lane.tokens), lane.stream)  # what a failed step may have left
            state = for_one_stream(self._native.copy_state(sequence=lane.stream), lane.stream, LANES)
        return Snapshot(Outline(np.array(lane.tokens, dtype=np.int32), 0, ()), state, {})

    def patience(self) -> float:
        """How much longer to wait for the jobs that have not asked yet. Past a step's time, two steps are quicker."""
        awaited = [lane.served for writer, lane in self._lanes.items() if not (writer.wanted or writer.is_done)]
        return max(awaited, default=-math.inf) + max(self._step_seconds, _LEAST_PATIENCE) - time.monotonic()

    def step(self) -> None:
        """Read what the jobs want in one batch. If that fails, they still want it, and the next of them tries again."""
        with self._context.lifetime:
            self._close_gaps()
            asking = [
                (writer, lane, wanted)
                for writer, lane in sorted(self._lanes.items(), key=lambda item: item[1].stream)
                if (wanted := writer.wanted) and wanted.end <= self.size
            ]
            parts = [self._next_part(lane, wanted) for _, lane, wanted in asking]
            began = time.monotonic()
            self._native.decode_streams([entry for part in parts for entry in part])
            now, first_row = time.monotonic(), 0
            self._step_seconds = now - began
            for (writer, lane, wanted), part in zip(asking, parts, strict=True):
                rows = {entry.position + 1: row for row, entry in enumerate(part, first_row) if entry.has_logits}
                lane.tokens, lane.served = wanted.tokens[: len(lane.tokens) + len(part)], now
                first_row += len(part)
                if rows:
                    foreseen = Foreseen(lane.tokens, {length: self._native.logits(row) for length, row in rows.items()})
                    writer.wanted, writer.foreseen = None, foreseen

    def _next_part(self, lane: _Lane, wanted: Wanted) -> list[BatchEntry]:
        """Drop the lane's wrong guesses, and list what it reads next."""
        start = min(shared_length(lane.tokens, wanted.tokens), wanted.end - 1)
        lane.tokens = lane.tokens[:start]
        self._native.forget_from(start, lane.stream)
        positions = range(start, min(len(wanted.tokens), start + _MOST_IN_A_STEP, self.size))
        return [BatchEntry(wanted.tokens[at], at, lane.stream, at >= wanted.end - 1) for at in positions]

    def _close_gaps(self) -> None:
        """llama.cpp goes through the weights once for each run of neighbouring streams."""
        while (streams := [lane.stream for lane in self._lanes.values()]) and _has_gap(streams):
            last, free = max(self._lanes.values(), key=lambda lane: lane.stream), self._first_free()
            if not self._native.set_state(self._native.copy_state(sequence=last.stream), sequence=free):
                return
            last.stream = free

    def _first_free(self) -> int:
        return min(set(range(LANES)) - {lane.stream for lane in self._lanes.values()})


def _has_gap(streams: list[int]) -> bool:
    return max(streams) - min(streams) >= len(streams)
