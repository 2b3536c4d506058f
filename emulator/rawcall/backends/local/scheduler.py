"""Shares the model among jobs in several threads.

One operation runs at a time, in the thread that is first in line: a prompt is read, a question is scored, or a step is
written. Nothing is held between two operations, so a job whose consumer stalls keeps nobody waiting for long.

A job starts in the context, and stays there for as long as it is alone. Whoever needs the context next moves it:

1. to a lane, where its steps are batched with those of other jobs;
2. failing that, once it has had a slice of time, to a parked copy, from which it comes back for its next slice;
3. with no memory for either, nowhere. The other waits for it to finish, unless it is paused; then it reads again later.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rawcall.backends.line import Line, Place
from rawcall.backends.local.context import Context
from rawcall.backends.local.lanes import LANES, Lanes
from rawcall.backends.local.model import Model
from rawcall.backends.local.native import Logits
from rawcall.backends.local.sizing import has_room_for_state
from rawcall.backends.local.writers import JobWriter, Wanted

Guess = Callable[[], Iterable[int]]

_LEAST_SLICE = 0.5  # seconds
_SLICE_PER_COPY = 20  # so that copying states takes little of the time, however large they are
_PROMPT_TOKENS_A_TOKEN = 64  # a job joins the lanes of its own accord only once it looks long enough to repay the move


class Scheduler:
    def __init__(self, model: Model, context: Context) -> None:
        self._model = model
        self._context = context
        self._lanes = Lanes(model, context)
        self._line = Line()
        self._writers: list[JobWriter] = []  # those that have read their prompts
        self._occupant: JobWriter | None = None  # of the context
        self._occupied_since = 0.0
        self._copy_seconds = 0.0

    @contextmanager
    def context_for(self, length: int, cancel: threading.Event) -> Iterator[Context]:
        """The context for the caller alone, to read sequences of up to this length."""
        with self._line.place(cancel) as place:
            while self._line.wait(place):
                self._clear_away()
                if self._vacate(place):
                    break
            self._prepare_for(length)
            yield self._context

    def read(self, writer: JobWriter, tokens: Sequence[int], guess: Guess) -> Logits:
        """Extend a job's sequence and return the logits that follow it, as `Context.read` does."""
        sequence, writer.idle_since = [*writer.tokens, *tokens], None
        if (logits := writer.foreseen.after(sequence)) is None:
            logits = self._read_in_line(writer, sequence, guess)
        writer.tokens, writer.idle_since = sequence, time.monotonic()
        return logits

    def finish(self, writer: JobWriter) -> None:
        """Never waits, since the collector may close a generator in any thread. The next operation clears up."""
        writer.is_done = True
        self._line.announce()

    def _read_in_line(self, writer: JobWriter, sequence: list[int], guess: Guess) -> Logits:
        def ask() -> None:
            writer.wanted = Wanted([*sequence, *guess()], len(sequence))

        if writer in self._lanes:
            ask()
        with self._line.place(writer.cancel) as place:
            while self._line.wait(place, unless=lambda: writer.foreseen.after(sequence) is not None):
                self._clear_away()
                if self._keeps_or_gets_lane(writer, len(sequence)):
                    ask()
                    self._line.linger(lambda: self._lanes.patience() <= 0, self._lanes.patience())
                    self._clear_away()
                    self._lanes.step()
                elif writer is self._occupant or self._vacate(place):
                    return self._read_in_context(writer, sequence, guess)
        return writer.foreseen.logits[len(sequence)]

    def _read_in_context(self, writer: JobWriter, sequence: list[int], guess: Guess) -> Logits:
        stays, self._occupant = writer is self._occupant, None  # after a failure, the context is nobody's
        self._prepare_for(len(sequence))
        parked, writer.parked, writer.wanted = writer.parked, None, None
        if stays:
            start = len(writer.tokens)
        elif parked:
            start = self._context.resume(parked, sequence)
        elif writer.tokens:
            start = self._context.rewind_for(sequence)
        else:
            start = writer.known = self._context.rewind_for(writer.prompt)
            self._writers.append(writer)
        logits = self._context.read(sequence[start:], guess, writer.cancel)
        writer.tokens, self._occupant = sequence, writer
        if not stays:
            self._occupied_since = time.monotonic()
        return logits

    def _keeps_or_gets_lane(self, writer: JobWriter, length: int) -> bool:
        if writer in self._lanes:
            if length <= self._lanes.size:
                return True
            writer.parked = self._lanes.take(writer)
        if writer is self._occupant:
            is_long = length - len(writer.prompt) > len(writer.prompt) // _PROMPT_TOKENS_A_TOKEN
            return is_long and bool(self._lanes.writers) and self._move_to_lane(writer, length)
        return writer.parked is not None and len(self._writers) > 1 and self._move_to_lane(writer, length)

    def _move_to_lane(self, writer: JobWriter, length: int) -> bool:
        """For the occupant or a parked job."""
        if not writer.may_share or len(self._lanes.writers) == LANES:
            return False
        length = max(length, len(writer.parked.outline.tokens) if writer.parked else 0)
        if length > self._lanes.size:
            state_bytes = writer.parked.bytes if writer.parked else self._context.snapshot_bytes()
            if size := self._lanes.affordable_size(length, state_bytes // len(writer.tokens)):
                self._empty_lanes()
                self._lanes.resize(size)
        if length > self._lanes.size:
            return False
        if writer is self._occupant:
            self._park(writer)
        if not (writer.parked and self._lanes.add(writer, writer.parked)):
            return False
        writer.parked = None
        return True

    def _vacate(self, place: Place) -> bool:
        """Free the context of its job. If that cannot be done yet, the place lets others pass until it may."""
        occupant = self._occupant
        if occupant is None or self._move_to_lane(occupant, len(occupant.tokens) + 1) or occupant.parked:
            return True
        slice_end = self._occupied_since + max(_LEAST_SLICE, _SLICE_PER_COPY * self._copy_seconds)

        def has_left() -> bool:
            return occupant.is_done or occupant is not self._occupant

        if time.monotonic() < slice_end:
            self._line.let_pass(place, until=lambda: has_left() or time.monotonic() >= slice_end)
        elif has_room_for_state(self._model, self._context.snapshot_bytes()):
            self._park(occupant)
        elif occupant.is_paused():
            self._occupant = None
        else:
            self._line.let_pass(place, until=lambda: has_left() or occupant.is_paused())
        return self._occupant is None

    def _park(self, occupant: JobWriter) -> None:
        self._occupant, began = None, time.monotonic()
        occupant.parked = self._context.set_aside()
        self._copy_seconds = time.monotonic() - began

    def _prepare_for(self, length: int) -> None:
        """The context's limit was set without the lanes in mind. They are made again from what it leaves."""
        if length > self._context.allocated and self._lanes.size:
            self._empty_lanes()
            self._lanes.release()

    def _empty_lanes(self) -> None:
        for writer in self._lanes.writers:
            writer.parked = self._lanes.take(writer)

    def _clear_away(self) -> None:
        """A finished job's state is kept for the conversation's next turn."""
        self._writers = [writer for writer in self._writers if not writer.is_done]
        if self._occupant and self._occupant.is_done:
            self._occupant = None
        for writer in self._lanes.writers:
            if writer.is_done:
                self._context.keep(self._lanes.take(writer))
