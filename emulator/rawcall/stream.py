"""A turn's events as they happen, for `for` and for `async for`."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator

from rawcall.errors import Cancelled, RequestError
from rawcall.reply import Event, Reply

Work = Callable[[Callable[[Event], None], threading.Event], Reply]


class Stream:
    """The turn runs in a thread of its own from the first iteration, so a reader that stalls never holds the model.

    The last event is the `Reply`. Leaving the loop early, or `close()`, cancels the turn.
    """

    def __init__(self, turn: Work, count_prompt: Callable[[], int]) -> None:
        self._count_prompt = count_prompt
        self._turn = turn
        self._cancel = threading.Event()
        self._started = False

    @property
    def prompt_tokens(self) -> int:
        """The length of the prompt as it was planned. To count it may cost a request to an engine."""
        return self._count_prompt()

    def close(self) -> None:
        self._cancel.set()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        items: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
        self._start(items.put)
        with self:
            while (event := self._opened(items.get())) is not None:
                yield event
                if isinstance(event, Reply):
                    return

    async def __aiter__(self) -> AsyncIterator[Event]:
        items: asyncio.Queue[Event | BaseException] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def deliver(item: Event | BaseException) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed, and nobody is listening
                loop.call_soon_threadsafe(items.put_nowait, item)

        self._start(deliver)
        with self:
            while (event := self._opened(await items.get())) is not None:
                yield event
                if isinstance(event, Reply):
                    return

    def _start(self, deliver: Callable[[Event | BaseException], None]) -> None:
        if self._started:
            raise RequestError("a stream can be read only once")
        self._started = True

        def work() -> None:
            try:
                deliver(self._turn(deliver, self._cancel))
            except BaseException as error:
                deliver(error)

        threading.Thread(target=work, name="rawcall-turn", daemon=True).start()

    def _opened(self, item: Event | BaseException) -> Event | None:
        if isinstance(item, Cancelled) and self._cancel.is_set():
            return None
        if isinstance(item, BaseException):
            raise item
        return item
