"""The bounded, first-come-first-served line of turns in front of the model."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing

from rawcall.emulator import Emulator
from rawcall.reply import Event
from rawcall.server.failures import Failure, as_failure
from rawcall.server.settings import ServerSettings
from rawcall.stream import Stream

# What a turn has produced and its client has not yet been sent. A reply or a failure is the last item that counts.
Outbox = asyncio.Queue[Event | Failure]

_RETRY_AFTER_SECONDS = 2


class TurnQueue:
    def __init__(self, emulator: Emulator, settings: ServerSettings) -> None:
        slots = settings.max_running if emulator.backend.abilities.concurrent else 1
        self._slots = asyncio.Semaphore(slots)
        self._capacity = slots + settings.max_waiting
        self._outboxes: set[Outbox] = set()
        self._running = 0
        # Measuring a prompt may wait on a remote engine, so each admitted turn can have a thread, made on demand.
        self._threads = ThreadPoolExecutor(self._capacity, thread_name_prefix="rawcall-prepare")

    def load(self) -> dict[str, int]:
        return {"running": self._running, "waiting": max(0, len(self._outboxes) - self._running)}

    @asynccontextmanager
    async def admit(self, prepare: Callable[[], Stream]) -> AsyncIterator[Outbox]:
        """Check a turn at once and run it when a slot is free. Leaving the block cancels whatever remains of it."""
        if len(self._outboxes) >= self._capacity:
            message = f"the server is busy with {self._capacity} requests; try again shortly"
            raise Failure(429, "queue_full", message, headers={"Retry-After": str(_RETRY_AFTER_SECONDS)})
        outbox = Outbox()
        self._outboxes.add(outbox)
        try:
            with closing(await asyncio.wrap_future(self._threads.submit(prepare))) as stream:
                # In a task of its own, so that a client that reads slowly does not hold the slot.
                task = asyncio.create_task(self._run(stream, outbox))
                try:
                    yield outbox
                finally:
                    task.cancel()
        finally:
            self._outboxes.remove(outbox)

    def end_all(self) -> None:
        for outbox in self._outboxes:
            outbox.put_nowait(Failure(503, "shutting_down", "the server is shutting down"))

    async def _run(self, stream: Stream, outbox: Outbox) -> None:
        async with self._slots:
            self._running += 1
            try:
                async for event in stream:
                    outbox.put_nowait(event)
            except Exception as error:
                outbox.put_nowait(as_failure(error))
            finally:
                self._running -= 1
