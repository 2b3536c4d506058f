"""Cancellation for the calls to a backend that take no event of their own, such as `count_tokens`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_cancel: ContextVar[threading.Event | None] = ContextVar("rawcall_cancel", default=None)


@contextmanager
def cancelled_by(cancel: threading.Event) -> Iterator[None]:
    """Within the block, a wait for a remote engine ends with `Cancelled` once the event is set."""
    token = _cancel.set(cancel)
    try:
        yield
    finally:
        _cancel.reset(token)


def current_cancel() -> threading.Event:
    return _cancel.get() or threading.Event()
