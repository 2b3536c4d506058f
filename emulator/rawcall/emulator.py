"""The library's front door."""

import asyncio
import copy
import threading
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self, Unpack, cast

from rawcall.aids import Aids
from rawcall.backends.admission import admission_to
from rawcall.backends.cancelling import cancelled_by
from rawcall.backends.opening import open_backend
from rawcall.backends.protocol import Backend, ScoringBackend
from rawcall.continuation import BackendWork, continuation_of, scoring_of
from rawcall.errors import RequestError
from rawcall.extraction.revising import revised
from rawcall.output import TypedSchema
from rawcall.profile import read_profile, warn_of_another_model
from rawcall.reply import Event, Reply
from rawcall.request import Messages, Options, read_request
from rawcall.stream import Stream
from rawcall.turn.loop import MakePolicy, run_turn
from rawcall.turn.plan import Plan, fitted, whole_plan
from rawcall.turn.settings import Assist, Behaviour, settings_for
from rawcall.turn.topics import TopicPolicy
from rawcall.turn.verify import VerifyPolicy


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
        assist: Assist = "auto",
        examples: str | Path | None = None,
        profile: str | Path | None = None,
        thinking: bool | int | None = None,
        context_size: int | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        max_retries: int = 2,
        repeat_limit: int = 2,
        trim_history: bool = True,
        engine_model: str | None = None,
        engine_key: str | None = None,
        engine_timeout: float | None = 300.0,
        prompt_cache_gb: float | None = None,
    ) -> None:
        tuned = read_profile(profile)  # before the model, which is slow to load
        self.backend = open_backend(
            model, engine, context_size, threads, gpu_layers, engine_model, engine_key, engine_timeout, prompt_cache_gb
        )
        behaviour = Behaviour(
            template=template,
            dialect=dialect,
            aids=aids,
            assist=assist,
            examples=examples,
            profile=tuned,
            thinking=thinking,
            max_retries=max_retries,
            repeat_limit=repeat_limit,
            trim_history=trim_history,
        )
        self._adopt(behaviour)
        warn_of_another_model(tuned, self.name)
        self._admission = admission_to(self.backend)

    @property
    def name(self) -> str:
        """The model's name, without a slash: some clients read one as a provider's prefix."""
        return self.backend.traits.name.rstrip("/").rpartition("/")[2] or "default"

    @property
    def dialect(self) -> str:
        """The name of the way in which the model spells its calls."""
        return self._settings.dialect.name

    def with_options(self, **changes: Unpack[Behaviour]) -> Self:
        """An emulator that behaves differently and shares this one's loaded model."""
        if unknown := sorted(changes.keys() - self._behaviour.keys()):
            raise RequestError(f"with_options cannot change {unknown[0]!r}, only {', '.join(self._behaviour)}")
        other = copy.copy(self)
        other._adopt(self._behaviour | changes)
        return other

    def complete(self, messages: Messages, **options: Unpack[Options]) -> Reply:
        """The model's next message: prose, or validated calls."""
        return self._run(self._turn(fitted(self._plan(messages, options))), lambda _: None, threading.Event())

    def stream(self, messages: Messages, **options: Unpack[Options]) -> Stream:
        """The same as it is written. A request that is wrong or too long raises here, before any event."""
        plan = fitted(self._plan(messages, options))
        return Stream(partial(self._run, self._turn(plan)), lambda: plan.prompt_tokens)

    def count_tokens(self, messages: Messages, **options: Unpack[Options]) -> int:
        """The length of the prompt for this request, whether it fits the context or not."""
        return self._plan(messages, options).prompt_tokens

    def continue_text(self, prompt: str, **options: Unpack[Options]) -> Stream:
        """What the model writes after a raw prompt, with no chat layout and no tools."""
        work, prompt_tokens = continuation_of(self.backend, self._settings.layout.bos, prompt, options)
        return Stream(partial(self._run, work), lambda: prompt_tokens)

    def score_text(
        self, prompt: str, continuations: Sequence[str], cancel: threading.Event | None = None
    ) -> list[float]:
        """The log-probability of each continuation after a raw prompt. Setting `cancel` stops the work."""
        scoring = scoring_of(
            self.backend, self._settings.layout.bos, prompt, continuations, cancel or threading.Event()
        )
        with self._admission.turn(self.backend, scoring.cancel) as backend, cancelled_by(scoring.cancel):
            return cast(ScoringBackend, backend).score(scoring)

    async def acomplete(self, messages: Messages, **options: Unpack[Options]) -> Reply:
        """`complete` without blocking the event loop. Cancelling the task cancels the turn."""
        events = [event async for event in self.astream(messages, **options)]
        assert isinstance(events[-1], Reply)
        return events[-1]

    async def astream(self, messages: Messages, **options: Unpack[Options]) -> AsyncGenerator[Event, None]:
        """`stream` without blocking the event loop, so a wrong request raises at the first iteration."""
        planning = threading.Event()
        try:
            with cancelled_by(planning):
                stream = await asyncio.to_thread(lambda: self.stream(messages, **options))
        finally:
            planning.set()
        with stream:
            async for event in stream:
                yield event

    def close(self) -> None:
        """Free the model, also for the emulators that share it."""
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adopt(self, behaviour: Behaviour) -> None:
        self._behaviour: Behaviour = behaviour | {"profile": read_profile(behaviour["profile"])}  # read only once
        self._settings = settings_for(self.backend.traits, self.backend.abilities, **self._behaviour)
        self._policy: MakePolicy = TopicPolicy if self._settings.led else VerifyPolicy

    def _turn(self, plan: Plan) -> BackendWork:
        def work(backend: Backend, emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
            turn = revised(partial(run_turn, backend, self._policy, plan), backend, plan)
            return _with_parsed(turn(emit, cancel), plan)

        return work

    def _plan(self, messages: Messages, options: Options) -> Plan:
        request = read_request(messages, options)
        return whole_plan(request, self._settings, self.backend.context_size, self.backend.count_tokens)

    def _run(self, work: BackendWork, emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
        with self._admission.turn(self.backend, cancel) as backend, cancelled_by(cancel):
            return work(backend, emit, cancel)


def _with_parsed(reply: Reply, plan: Plan) -> Reply:
    """Calls, an answer that was cut off and one that no attempt made valid have no instance."""
    answer = plan.request.answer
    if isinstance(answer, TypedSchema) and reply.outcome.cause in ("answer", "repeat"):
        return replace(reply, parsed=answer.output.read(reply.text))
    return reply
