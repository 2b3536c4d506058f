"""A line of threads that wait for the model, first come first served."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rawcall.errors import Cancelled

_PATIENCE = 0.05  # seconds between two looks at what nobody announces, such as a cancellation


class Place:
    """One thread's place in a line."""

    def __init__(self, cancel: threading.Event) -> None:
        self.cancel = cancel
        self.is_admitted = False
        self.is_ready: Callable[[], bool] = lambda: True


class Line:
    """Admits up to `width` places at once. A lock would not do: it is not fair, and its wait cannot be cancelled."""

    def __init__(self, width: int = 1) -> None:
        self._width = width
        self._changed = threading.Condition()
        self._places: list[Place] = []

    @contextmanager
    def place(self, cancel: threading.Event) -> Iterator[Place]:
        """A place at the end of the line, which is given up with the block."""
        place = Place(cancel)
        try:
            with self._changed:
                self._places.append(place)
                self._changed.notify_all()
            yield place
        finally:
            with self._changed:
                self._places = [other for other in self._places if other is not place]
                self._changed.notify_all()

    @contextmanager
    def admitted(self, cancel: threading.Event) -> Iterator[None]:
        with self.place(cancel) as place:
            self.wait(place)
            yield

    def wait(self, place: Place, unless: Callable[[], bool] = lambda: False) -> bool:
        """True once the place is admitted, and False once there is no more need."""
        with self._changed:
            while not unless():
                if place.is_admitted or self._is_next(place):
                    place.is_admitted = True
                    self._changed.notify_all()
                    return True
                if place.cancel.is_set():
                    raise Cancelled("the turn was cancelled")
                self._changed.wait(_PATIENCE)
        return False

    def let_pass(self, place: Place, until: Callable[[], bool]) -> None:
        """Step back without losing the place. Those behind it go first for as long as it is not ready."""
        with self._changed:
            place.is_admitted, place.is_ready = False, until
            self._changed.notify_all()

    def linger(self, until: Callable[[], bool], seconds: float) -> None:
        """Wait a little for others to arrive or leave."""
        with self._changed:
            self._changed.wait_for(until, seconds)

    def announce(self) -> None:
        """Make those who wait look again."""
        with self._changed:
            self._changed.notify_all()

    def _is_next(self, place: Place) -> bool:
        if sum(other.is_admitted for other in self._places) >= self._width:
            return False
        return place is next((other for other in self._places if not other.is_admitted and other.is_ready()), None)
