"""The bounded, first-come-first-served line of requests in front of the model.

A request is admitted, read, planned, and then run when a slot is free. Each of these steps can be slow, so each runs
in a task of the request's ticket, and ending the ticket ends the wait at whichever step it has reached.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from rawcall.emulator import Emulator
from rawcall.reply import Event
from rawcall.server.failures import Failure, as_failure
from rawcall.server.metrics import Metrics
from rawcall.server.settings import ServerSettings
from rawcall.server.threads import Workers
from rawcall.stream import Stream

_Result = TypeVar("_Result")

_RETRY_AFTER_SECONDS = 2


class Ticket:
    """One admitted request."""

    def __init__(self) -> None:
        # What its turn has produced and its client has not yet been sent. A reply or a failure is the last that counts.
        self.events: asyncio.Queue[Event | Failure] = asyncio.Queue()
        self._ended: asyncio.Future[Failure] = asyncio.get_running_loop().create_future()
        self._tasks: list[asyncio.Task[Any]] = []

    def start(self, work: Coroutine[Any, Any, _Result]) -> asyncio.Task[_Result]:
        self._tasks.append(task := asyncio.create_task(work))
        return task

    async def wait_for(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """The work's result, unless the ticket is ended first."""
        task = self.start(work)
        either: list[asyncio.Future[Any]] = [task, self._ended]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if task.done() and not task.cancelled():
            return task.result()
        raise self._ended.result()

    def end(self, failure: Failure) -> None:
        if not self._ended.done():
            self._ended.set_result(failure)
            self.events.put_nowait(failure)
            self.cancel()

    def cancel(self) -> None:
        while self._tasks:
            self._tasks.pop().cancel()


class TurnQueue:
    def __init__(self, emulator: Emulator, settings: ServerSettings, metrics: Metrics) -> None:
        slots = min(settings.max_running, emulator.backend.abilities.turns_at_once or settings.max_running)
        self._slots = asyncio.Semaphore(slots)
        self._capacity = slots + settings.max_waiting
        self._metrics = metrics
        self._in_line: set[Ticket] = set()
        self._running = 0
        self._pace = asyncio.Lock()
        self._closed = False
        # Reading only computes, and every busy thread takes turns with the event loop, so one is the most to have.
        self.readers = Workers("rawcall-read", 1)
        # Measuring a prompt may wait on a remote engine, so each admitted request can have a thread.
        self.planners = Workers("rawcall-plan", self._capacity)
        metrics.watch_queue(self.load)

    def load(self) -> dict[str, int]:
        return {"running": self._running, "waiting": max(0, len(self._in_line) - self._running)}

    @contextmanager
    def admit(self) -> Iterator[Ticket]:
        """A place in the line. Leaving the block cancels whatever remains of the request's work."""
        if self._closed:
            raise _shutting_down()
        if len(self._in_line) >= self._capacity:
            message = f"the server is busy with {self._capacity} requests; try again shortly"
            raise Failure(429, "queue_full", message, headers={"Retry-After": str(_RETRY_AFTER_SECONDS)})
        ticket = Ticket()
        self._in_line.add(ticket)
        try:
            yield ticket
        finally:
            ticket.cancel()
            self._in_line.discard(ticket)

    async def pace(self) -> None:
        """Let one request go on in each round of the event loop.

        Otherwise a burst would do all of its reading and thread starting in one round, and nothing else would be heard.
        """
        async with self._pace:
            await asyncio.sleep(0)

    def close(self) -> None:
        """End every request that has not had its reply, and admit no other."""
        self._closed = True
        for ticket in self._in_line:
            ticket.end(_shutting_down())

    async def run_turn(self, ticket: Ticket, plan: Callable[[], Stream]) -> None:
        """Check a turn at once and run it when a slot is free. All that comes of it goes to the ticket's events."""
        try:
            with closing(await self.planners.run(plan)) as stream:
                await self._run_in_slot(stream, ticket)
        except Exception as error:
            ticket.events.put_nowait(as_failure(error))
        finally:
            self._in_line.discard(ticket)  # a client that reads slowly holds neither a slot nor a place

    async def _run_in_slot(self, stream: Stream, ticket: Ticket) -> None:
        ready = time.perf_counter()
        async with self._slots:
            self._metrics.count_wait(time.perf_counter() - ready)
            self._running += 1
            try:
                await self.pace()
                async for event in stream:
                    ticket.events.put_nowait(event)
            finally:
                self._running -= 1


def _shutting_down() -> Failure:
    return Failure(503, "shutting_down", "the server is shutting down")
