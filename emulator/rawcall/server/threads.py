"""Blocking work, kept off the event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from rawcall.backends.cancelling import cancelled_by

_Result = TypeVar("_Result")


class Workers:
    """Runs up to `limit` functions at once, each in a thread.

    A caller that is cancelled does not wait for its function, and a request that the function has made of an engine is
    broken off. The standard pool will not do: it keeps the arguments of cancelled work until a thread is free, and the
    process cannot exit while one of its threads is busy.
    """

    def __init__(self, name: str, limit: int) -> None:
        self._name = name
        self._free = asyncio.Semaphore(limit)

    async def run(self, work: Callable[[], _Result]) -> _Result:
        loop = asyncio.get_running_loop()
        outcome: Future[_Result] = Future()
        cancel = threading.Event()
        outcome.set_running_or_notify_cancel()

        def perform() -> None:
            try:
                with cancelled_by(cancel):
                    outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._free.release)

        await self._free.acquire()
        try:
            threading.Thread(target=perform, name=self._name, daemon=True).start()
        except RuntimeError:  # the system has no thread left
            self._free.release()
            raise
        try:
            return await asyncio.wrap_future(outcome)
        except asyncio.CancelledError:
            cancel.set()
            raise
