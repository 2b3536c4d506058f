"""Runs a turn's jobs on the backend, within the budget and the context."""

import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from rawcall.backends.protocol import Backend, Finish, Job, Piece, Scoring, score_together
from rawcall.errors import Cancelled
from rawcall.grammar.nodes import Node
from rawcall.reply import Trace
from rawcall.turn.budget import Budget
from rawcall.turn.plan import ROOM_IF_UNKNOWN, Plan

_LEAST_ROOM = 64  # tokens; a note that leaves fewer would cut off the reply that it asks for
_LOOP, _TURNS_OF_A_LOOP = 96, 6  # so many tokens that say one thing so many times
_DROPPED = "The engine could not apply the grammar, so the text was checked only after it was written."


@dataclass
class Output:
    """What one job has written so far."""

    pieces: list[Piece] = field(default_factory=list)
    finish: Finish | None = None
    looped: bool = False  # it was cut off for saying one thing over and over

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def tokens(self) -> int:
        counted = self.finish.completion_tokens if self.finish else None
        return len(self.pieces) if counted is None else counted

    @property
    def cut(self) -> bool:
        return self.finish is not None and self.finish.reason == "length"


class Runner:
    """Holds what the model sees: the prompt, and `written`, the start of the reply that every job continues."""

    def __init__(self, backend: Backend, plan: Plan, budget: Budget, trace: Trace, cancel: threading.Event) -> None:
        self.abilities = backend.abilities
        self.written = ""
        self.stops_loops = False
        self._backend = backend
        self._budget = budget
        self._trace = trace
        self._cancel = cancel
        self._jobs = 0
        self.known_scores: dict[str, float] = {}  # a turn asks some questions more than once
        self._reported_prompt_tokens: int | None = None
        self.use(plan)

    @property
    def prompt_tokens(self) -> int:
        return self._reported_prompt_tokens or self.plan.prompt_tokens

    @property
    def tokens_left(self) -> int:
        return self._budget.tokens_left

    def use(self, plan: Plan) -> None:
        self.plan = self._noted = plan
        self._trace.prompt, self._trace.shown_tools = plan.prompt.text, tuple(tool.name for tool in plan.shown)

    def tell(self, note: str, tools: bool = True) -> None:
        """Go on from a prompt that ends with this note, if there is room for it, or that describes no tools."""
        noted = replace(self.plan, note=note, hides_tools=not tools) if note or not tools else self.plan
        if noted is self.plan or noted.room - self._budget.spent >= min(self._budget.tokens_left, _LEAST_ROOM):
            self._noted = noted

    def keep(self, text: str, tokens: int) -> None:
        """Count text that was sent. It becomes the start of the reply, where the backend can be given one."""
        if self.abilities.prefill:
            self.written += self.plan.escape_copied(text)
        self._budget.spend(tokens)

    def score(self, prefix: str, continuations: Sequence[str]) -> list[float]:
        return self.score_each({prefix: continuations})[0]

    def score_each(self, questions: Mapping[str, Sequence[str]]) -> list[list[float]]:
        """Of each prefix's continuations."""
        with self._timed():
            return score_together(self._backend, [Scoring(*it, self._cancel) for it in questions.items()])

    def complete(self, until: str = "", **options: Any) -> Output:
        """To its end, or to the first piece that holds `until`."""
        with self.job(**options) as (output, pieces):
            for piece in pieces:
                if until and until in piece:
                    break
        return output

    @contextmanager
    def job(
        self,
        *,
        prompt: str | None = None,
        prefill: str = "",
        grammar: Node | None = None,
        json_schema: Mapping[str, Any] | None = None,
        limit: int | None = None,
        overdraft: int = 0,
        logprobs: bool = False,
    ) -> Iterator[tuple[Output, Iterator[str]]]:
        """Gives the output, and its text piece by piece. Leaving the block ends the backend's work."""
        request, output, left = self.plan.request, Output(), max(self._budget.tokens_left, overdraft)
        begun = self.written + prefill
        open_ended = not (limit or request.max_tokens or self.plan.context)
        job = Job(
            prompt=prompt or self._noted.prompt.text + begun,
            max_tokens=ROOM_IF_UNKNOWN if open_ended else self._noted.room_after(begun, min(left, limit or left)),
            open_ended=open_ended,
            chat=self._noted.prompt.chat,
            grammar=grammar if self.abilities.grammar else None,
            json_schema=json_schema,
            temperature=request.temperature,
            top_p=request.top_p,
            # A second attempt with the first one's seed would make the same mistake.
            seed=None if request.seed is None else request.seed + self._jobs,
            logprobs=logprobs and self.abilities.probabilities,
            cancel=self._cancel,
        )
        self._jobs += 1
        try:
            with self._timed(), closing(self._run(job, output)) as pieces:
                yield output, pieces
        finally:
            self._trace.outputs.append(output.text)

    def _run(self, job: Job, output: Output) -> Generator[str, None, None]:
        if job.max_tokens <= 0:
            output.finish = Finish("length", completion_tokens=0)
            return
        with closing(self._backend.generate(job)) as items:
            for item in items:
                self._check_cancelled()
                if isinstance(item, Piece):
                    output.pieces.append(item)
                    yield item.text
                    if self.stops_loops and self._is_loop(output.pieces):
                        output.finish, output.looped = Finish("length"), True
                        return
                    continue
                output.finish = item
                self._trace.evaluated_tokens += item.evaluated_tokens or 0
                if item.grammar_dropped:
                    self._trace.notes.append(_DROPPED)
                if item.prompt_tokens and job.prompt == self.plan.prompt.text:
                    self._reported_prompt_tokens = item.prompt_tokens

    def _is_loop(self, pieces: Sequence[Piece]) -> bool:
        if len(pieces) % _LOOP:
            return False
        tail = "".join(piece.text for piece in pieces[-_LOOP:])
        period = tail.find(tail[: len(tail) // 2], 1)
        repeats = 0 < period <= len(tail) // _TURNS_OF_A_LOOP and tail.startswith(tail[period:])
        return repeats and tail[: len(tail) // 2] not in self.plan.prompt.text

    @contextmanager
    def _timed(self) -> Iterator[None]:
        self._check_cancelled()
        began = time.perf_counter()
        try:
            yield
        finally:
            self._trace.timings["model"] = self._trace.timings.get("model", 0.0) + time.perf_counter() - began

    def _check_cancelled(self) -> None:
        if self._cancel.is_set():
            raise Cancelled("the turn was cancelled")
