"""The library's front door."""

import asyncio
import contextlib
import copy
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Self, TypedDict, Unpack
from weakref import WeakValueDictionary

from rawcall.aids import Aids
from rawcall.backends.opening import open_backend
from rawcall.backends.protocol import Backend
from rawcall.errors import Cancelled, RequestError
from rawcall.reply import Event, Reply
from rawcall.request import Messages, Options, read_request
from rawcall.turn.pipeline import run_turn
from rawcall.turn.plan import Plan, make_plan
from rawcall.turn.settings import settings_for
from rawcall.turn.stream import Stream

_PATIENCE = 0.05  # seconds between two looks at whether a waiting turn has been cancelled
# By the backend's id: emulators that were given the same backend must take turns at it too.
_LOCKS: WeakValueDictionary[int, threading.Lock] = WeakValueDictionary()


class Behaviour(TypedDict, total=False):
    template: str | Path | None
    dialect: str | None
    aids: bool | Aids
    max_retries: int
    repeat_limit: int
    trim_history: bool


class Emulator:
    """OpenAI-style tool calling on a model that only continues text. Safe to share between threads.

    `model` is a GGUF file, a checkpoint folder, "hf:owner/repo[:quant]", the URL of an `engine`, or a backend.
    """

    def __init__(
        self,
        model: str | Path | Backend | None = None,
        *,
        engine: str | None = None,
        template: str | Path | None = None,
        dialect: str | None = None,
        aids: bool | Aids = True,
        context_size: int | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        max_retries: int = 2,
        repeat_limit: int = 1,
        trim_history: bool = True,
        engine_model: str | None = None,
        engine_key: str | None = None,
        engine_timeout: float = 300.0,
    ) -> None:
        self.backend = open_backend(
            model, engine, context_size, threads, gpu_layers, engine_model, engine_key, engine_timeout
        )
        self._behaviour = Behaviour(
            template=template,
            dialect=dialect,
            aids=aids,
            max_retries=max_retries,
            repeat_limit=repeat_limit,
            trim_history=trim_history,
        )
        self._settings = settings_for(self.backend.traits, **self._behaviour)
        self._one_at_a_time = _LOCKS.setdefault(id(self.backend), threading.Lock())

    @property
    def name(self) -> str:
        """The model's name, without a slash: some clients read one as a provider's prefix."""
        return self.backend.traits.name.rstrip("/").rpartition("/")[2] or "default"

    def with_options(self, **changes: Unpack[Behaviour]) -> Self:
        """An emulator that behaves differently and shares this one's loaded model."""
        if unknown := sorted(changes.keys() - self._behaviour.keys()):
            raise RequestError(f"with_options cannot change {unknown[0]!r}, only {', '.join(self._behaviour)}")
        other = copy.copy(self)
        other._behaviour = self._behaviour | changes
        other._settings = settings_for(self.backend.traits, **other._behaviour)
        return other

    def complete(self, messages: Messages, **options: Unpack[Options]) -> Reply:
        """The model's next message: prose, or validated calls."""
        return self._run(self._plan(messages, options), lambda _: None, threading.Event())

    def stream(self, messages: Messages, **options: Unpack[Options]) -> Stream:
        """The same as it is written. A request that is wrong or too long raises here, before any event."""
        return Stream(partial(self._run, self._plan(messages, options)))

    async def acomplete(self, messages: Messages, **options: Unpack[Options]) -> Reply:
        """`complete` without blocking the event loop. Cancelling the task cancels the turn."""
        events = [event async for event in self.astream(messages, **options)]
        assert isinstance(events[-1], Reply)
        return events[-1]

    async def astream(self, messages: Messages, **options: Unpack[Options]) -> AsyncGenerator[Event, None]:
        """`stream` without blocking the event loop, so a wrong request raises at the first iteration."""
        with await asyncio.to_thread(lambda: self.stream(messages, **options)) as stream:
            async for event in stream:
                yield event

    def close(self) -> None:
        """Free the model, also for the emulators that share it."""
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _plan(self, messages: Messages, options: Options) -> Plan:
        request = read_request(messages, options)
        return make_plan(request, self._settings, self.backend.context_size, self.backend.count_tokens)

    def _run(self, plan: Plan, emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
        with contextlib.nullcontext() if self.backend.abilities.concurrent else self._alone(cancel):
            return run_turn(self.backend, plan, emit, cancel)

    @contextlib.contextmanager
    def _alone(self, cancel: threading.Event) -> Iterator[None]:
        while not self._one_at_a_time.acquire(timeout=_PATIENCE):
            if cancel.is_set():
                raise Cancelled("the turn was cancelled")
        try:
            yield
        finally:
            self._one_at_a_time.release()
