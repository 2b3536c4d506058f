"""Runs a turn's jobs on the backend, within the caller's token budget and the context."""

import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from rawcall.backends.protocol import Backend, Finish, Job, Piece
from rawcall.errors import Cancelled
from rawcall.grammar.nodes import Node
from rawcall.reply import Trace
from rawcall.turn.plan import Plan

_LEAST_ROOM = 64  # tokens; a note that leaves fewer would cut off the reply that it asks for


@dataclass
class Output:
    """What one job has written so far."""

    pieces: list[Piece] = field(default_factory=list)
    finish: Finish | None = None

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


class Generation:
    """The reply as the model sees it. Only what is kept counts against `max_tokens`: a discarded draft does not."""

    def __init__(self, backend: Backend, plan: Plan, trace: Trace, cancel: threading.Event) -> None:
        self.abilities = backend.abilities
        self.guided = backend.abilities.grammar and backend.abilities.prefill
        self._backend = backend
        self._plan = plan
        self._trace = trace
        self._cancel = cancel
        self._prompt = plan.prompt
        self._prompt_space = plan.prompt_space
        self._reported_prompt_tokens: int | None = None
        self.written = ""
        self.kept_tokens = 0
        self.cut = False

    @property
    def prompt_tokens(self) -> int:
        return self._reported_prompt_tokens or self._plan.measure(self._plan.prompt.text)

    @property
    def room(self) -> int:
        budget, context = self._plan.request.max_tokens, self._backend.context_size
        return (budget if context is None else min(budget, context - self._prompt_space)) - self.kept_tokens

    def keep(self, text: str, tokens: int) -> None:
        """`text` becomes the start of the reply for later jobs, where the backend can be given one."""
        if self.abilities.prefill:
            self.written += text
        self.kept_tokens += min(tokens, max(self.room, 0))

    def use_up(self) -> None:
        """A call that was wanted did not fit."""
        self.kept_tokens += max(self.room, 0)
        self.cut = True

    def tell(self, note: str | None, tools: bool = True) -> None:
        """Go on from a prompt that ends with a note to the model, or has no tools, if there is room for it."""
        prompt = self._plan.prompt_with(note, tools)
        space, context = self._plan.space_for(prompt), self._backend.context_size
        if context is None or context - space - self.kept_tokens >= min(self.room, _LEAST_ROOM):
            self._prompt, self._prompt_space = prompt, space

    def likeliest_openings(self, count: int) -> Mapping[str, float]:
        """The tokens that the model would write next, and their log-probabilities."""
        output = self.complete(limit=1, alternatives=count)
        self._trace.outputs.pop()
        return output.pieces[0].alternatives if output.pieces else {}

    def complete(self, **options: Any) -> Output:
        with self.job(**options) as (output, pieces):
            for _ in pieces:
                pass
        return output

    @contextmanager
    def job(
        self,
        *,
        prefill: str = "",
        grammar: Node | None = None,
        json_schema: Mapping[str, Any] | None = None,
        limit: int | None = None,
        logprobs: bool = False,
        alternatives: int = 0,
    ) -> Iterator[tuple[Output, Iterator[str]]]:
        """Gives the output, and its text piece by piece. Leaving the block ends the backend's work."""
        request, output = self._plan.request, Output()
        begun = self.written + prefill
        job = Job(
            prompt=self._prompt.text + begun,
            max_tokens=self._fitted(min(self.room, limit or self.room), begun),
            chat=self._prompt.chat,
            grammar=grammar if self.abilities.grammar else None,
            json_schema=json_schema,
            temperature=request.temperature,
            top_p=request.top_p,
            # A second attempt with the first one's seed would make the same mistake.
            seed=None if request.seed is None else request.seed + len(self._trace.outputs),
            logprobs=logprobs and self.abilities.probabilities,
            alternatives=alternatives,
            cancel=self._cancel,
        )
        began = time.perf_counter()
        try:
            with closing(self._run(job, output)) as pieces:
                yield output, pieces
        finally:
            self._trace.outputs.append(output.text)
            self._trace.timings["model"] = self._trace.timings.get("model", 0.0) + time.perf_counter() - began

    def _fitted(self, wanted: int, begun: str) -> int:
        """The start of a reply takes up context even where it is not kept, as a repeated call is not."""
        context = self._backend.context_size
        if context is None or not begun or self._prompt_space + len(begun.encode()) + wanted <= context:
            return wanted
        return min(wanted, context - self._plan.measure(self._prompt.text + begun))

    def _run(self, job: Job, output: Output) -> Generator[str, None, None]:
        self._check_cancelled()
        if job.max_tokens <= 0:
            output.finish = Finish("length", completion_tokens=0)
            return
        with closing(self._backend.generate(job)) as items:
            for item in items:
                self._check_cancelled()
                if isinstance(item, Piece):
                    output.pieces.append(item)
                    yield item.text
                    continue
                output.finish = item
                self._trace.evaluated_tokens += item.evaluated_tokens or 0
                if item.prompt_tokens and job.prompt == self._plan.prompt.text:
                    self._reported_prompt_tokens = item.prompt_tokens

    def _check_cancelled(self) -> None:
        if self._cancel.is_set():
            raise Cancelled("the turn was cancelled")
