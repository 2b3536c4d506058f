"""Tell a stream that is being read from one that was left half read."""

import asyncio
import threading
import weakref
from typing import Any, TypeVar

T = TypeVar("T")


class Reader:
    """The task, or else the thread, that reads a round's events."""

    def __init__(self) -> None:
        self.is_waiting = False  # for the next event
        self.has_left = False
        self._worker: threading.Thread | asyncio.Task[Any] | None = None
        self._stream: weakref.ref[Any] | None = None

    def arrive(self) -> None:
        """Called by whoever asks for the first event."""
        self._worker = _current_worker()

    def holding(self, stream: T) -> T:
        """An async stream that is dropped is closed only later, but it has no reader from that moment on."""
        self._stream = weakref.ref(stream)
        return stream

    def gives_way_to(self, other: "Reader") -> bool:
        """Whether its round may be ended for another's. A reader that asks the next question itself has moved on."""
        if self.has_left or (self._stream is not None and self._stream() is None):
            return True
        if self.is_waiting or self._worker is None:
            return False
        is_alive = self._worker.is_alive() if isinstance(self._worker, threading.Thread) else not self._worker.done()
        return self._worker is other._worker or not is_alive


def _current_worker() -> threading.Thread | asyncio.Task[Any]:
    try:
        return asyncio.current_task() or threading.current_thread()
    except RuntimeError:
        return threading.current_thread()
