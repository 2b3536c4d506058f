"""Keeps native memory from being freed while a thread is using it."""

import threading

from rawcall.errors import ModelError


class Lifetime:
    """Any number of threads may be inside at once. `end` waits for them, and lets no more in."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._users = 0
        self._ended = False

    def __enter__(self) -> None:
        with self._changed:
            if self._ended:
                raise ModelError("the model has been closed")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._users -= 1
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.wait_for(lambda: not self._users)
