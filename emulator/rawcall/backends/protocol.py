"""What the turn needs from a backend. Provisional: it may change from release to release."""

import threading
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, cast, runtime_checkable

from rawcall.grammar.nodes import Node
from rawcall_templates.traits import ModelTraits


@dataclass(frozen=True)
class Abilities:
    """The turn uses what a backend declares, and falls back on parse, validate and retry for the rest."""

    prefill: bool = False  # continues `Job.prompt` as it stands, so the turn can start the reply for it
    grammar: bool = False  # obeys `Job.grammar`
    probabilities: bool = False  # fills in `Piece.logprob` and `Piece.alternatives`
    concurrent: bool = False  # `generate` may run in several threads at once
    scoring: bool = False  # is a `ScoringBackend`
    most_turns: int | None = None  # that a concurrent backend can hold at once, if it has a limit

    @property
    def turns_at_once(self) -> int | None:
        """None for any number."""
        return self.most_turns if self.concurrent else 1


@dataclass(frozen=True)
class Job:
    """One stretch of generation. A turn may run several, each over a prompt that extends an earlier one."""

    prompt: str  # complete, with BOS and control tokens spelled out; untrusted text in it is already harmless
    max_tokens: int
    chat: tuple[tuple[str, str], ...] = ()  # the same prompt as (role, text), for engines with their own template
    grammar: Node | None = None  # covers all that is generated; generation ends when nothing more can follow
    json_schema: Mapping[str, Any] | None = None  # set when all that is generated is one such JSON value
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None
    open_ended: bool = False  # nobody set a limit and the context is unknown, so the backend may exceed `max_tokens`
    logprobs: bool = False  # whether `Piece.logprob` is wanted
    alternatives: int = 0  # how many of the likeliest first tokens to report
    cancel: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Piece:
    """Some generated text, in whole characters. Control tokens are spelled out; end-of-generation ones are not sent."""

    text: str
    logprob: float | None = None  # the model's own, before any grammar or temperature; None for forced text
    alternatives: Mapping[str, float] = field(default_factory=dict)  # token text to logprob, on the first piece


@dataclass(frozen=True)
class Finish:
    """The last item of a job. A count that the backend does not know is None."""

    reason: Literal["stop", "length"]
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    evaluated_tokens: int | None = None  # prompt tokens that were not found in a cache
    grammar_dropped: bool = False  # the job had a grammar, and some or all of the text was written without it


@dataclass(frozen=True)
class Scoring:
    """Alternatives to compare: texts that could each follow one prefix. They are spelled like `Job.prompt`."""

    prefix: str
    continuations: Sequence[str]
    cancel: threading.Event = field(default_factory=threading.Event)


@runtime_checkable
class Backend(Protocol):
    abilities: Abilities
    traits: ModelTraits
    context_size: int | None

    def generate(self, job: Job) -> Generator[Piece | Finish, None, None]:
        """Continue the prompt. Stop work when the generator is closed; raise `Cancelled` once `job.cancel` is set."""

    def count_tokens(self, text: str) -> int | None:
        """The length of a prompt, or None where it cannot be known. Safe to call from any thread."""

    def close(self) -> None: ...


class ScoringBackend(Backend, Protocol):
    def score(self, scoring: Scoring) -> list[float]:
        """The log-probability of each continuation after the prefix, with no end-of-generation token.

        Where one merges with the prefix's last token, all are scored from before that token, so that they stay
        comparable. Raises `Cancelled` like `generate`.
        """


def score_together(backend: Backend, scorings: Sequence[Scoring]) -> list[list[float]]:
    """A backend with a method of this name reads short questions that begin alike in one batch."""
    if (together := getattr(backend, "score_together", None)) is not None:
        return list(together(scorings))
    return [cast(ScoringBackend, backend).score(it) for it in scorings]
