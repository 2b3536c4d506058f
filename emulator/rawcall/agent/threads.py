"""The bridge between the agent's async core and blocking code, in both directions."""

import asyncio
import concurrent.futures
import contextvars
import queue
import sys
import threading
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from typing import Any, TypeVar

T = TypeVar("T")

# Runs one of the user's callbacks in the thread where the user expects it.
Relay = Callable[[Callable[[], Any]], Awaitable[Any]]

_CLEANUP_SECONDS = 5
_per_thread = threading.local()


class LoopThread:
    """An event loop in the background, which ends when this object is dropped."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=_serve, args=(self._loop,), name="rawcall-loop", daemon=True)
        self.thread.start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    def submit(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except (KeyboardInterrupt, SystemExit):
            continue  # the task that raised it still has to hand it to whoever waits
        loop.close()
        return


def _settle(future: concurrent.futures.Future[T], work: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except StopIteration as error:  # asyncio cannot carry this one
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but work that hangs neither fills a pool nor keeps the program from ending."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    arguments = (_settle, future, work)
    threading.Thread(target=contextvars.copy_context().run, args=arguments, name="rawcall-tool", daemon=True).start()
    return await asyncio.wrap_future(future)


async def in_place(work: Callable[[], T]) -> T:
    return work()


def iterate(start: Callable[[Relay], AsyncGenerator[T, None]]) -> Generator[T, None, None]:
    """Iterate an async generator from blocking code, whether or not this thread already runs an event loop.

    What the generator gives to the relay runs in the iterating thread, where `input()` and Ctrl-C work.
    """
    # One lasting loop for each calling thread: async tools may keep connections from one question to the next.
    if not (hasattr(_per_thread, "loop") and _per_thread.loop.thread.is_alive()):
        _per_thread.loop = LoopThread()
    loop: LoopThread = _per_thread.loop
    inbox: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
    stepping: asyncio.Task[Any] | None = None

    async def relay(work: Callable[[], Any]) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        inbox.put(lambda: _settle(future, work))
        return await asyncio.wrap_future(future)

    async def step() -> T | None:
        nonlocal stepping
        stepping = asyncio.current_task()
        return await anext(items, None)

    async def finish() -> None:
        if stepping is not None and stepping.cancel():
            await asyncio.wait([stepping])
        await items.aclose()

    items = start(relay)
    try:
        while True:
            pending = loop.submit(step())
            pending.add_done_callback(lambda _: inbox.put(None))
            for errand in iter(inbox.get, None):
                errand()
            if (item := pending.result()) is None:
                return
            yield item
    finally:
        if not sys.is_finalizing():  # by then, background threads no longer run
            concurrent.futures.wait([loop.submit(finish())], _CLEANUP_SECONDS)
