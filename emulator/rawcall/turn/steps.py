"""What the loop passes between a policy and the decoder."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from rawcall.reply import StopCause
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

MOST_CALLS = 64


@dataclass(frozen=True)
class Step:
    """What the model is to write next: its reasoning, whatever it likes, a call, an answer or one line."""

    kind: Literal["think", "free", "call", "answer", "line"]
    tools: Sequence[ToolSpec] = ()  # that a call may be of; none means any that is shown
    after: Sequence[Call] = ()  # the calls that already stand in the reply, as the model sees it
    note: str = ""  # a correction for the model to read first
    reminder: str = ""  # the same, where there is nothing to correct
    heading: str = ""  # what an answer is about; it is sent before it
    hides_tools: bool = False  # for an answer that has nothing to do with them
    limit: int | None = None  # tokens, for a call that the model did not set out to write
    overdraft: int = 0  # tokens that a call may take whatever the budget, since it may yet be withheld
    stops_loops: bool = False  # give up a text in which the same few tokens come over and over
    prompt: str = ""  # what a line continues, in place of the conversation
    wording: str = ""  # the whole line, where the model is not to write it
    choose: Callable[[str], str] | None = None  # between the line that the model wrote and another, before it is sent


@dataclass(frozen=True)
class Draft:
    """What the model wrote for a step. Its prose has been sent already, and its calls have not."""

    calls: Sequence[Call] = ()  # whole and valid
    call_tokens: int = 0
    probability: float | None = None  # the model's own, of writing the call as it did
    key_logprobs: Mapping[str, float] = field(default_factory=dict)  # the same for each argument, as a logarithm
    goes_on: bool = False  # the model began another call after this one
    cut: bool = False  # the budget ran out
    text: str = ""
    problems: Sequence[str] = ()
    retry: Step | None = None  # where the draft cannot be used as it is, the step that says why
    apology: str = ""  # what the caller is told if there is no retry left

    @property
    def likely(self) -> float:
        """Its probability, as a feature."""
        return math.log(max(1.0 if self.probability is None else self.probability, 1e-4)) / 2


@dataclass(frozen=True)
class Review:
    commit: Sequence[tuple[Call, float | None]] = ()  # each call with its confidence
    next: Step | None = None  # None ends the turn
    cause: StopCause | None = None
    is_whole: bool = False  # whatever was cut off would not have been sent


class Policy(Protocol):
    """Decides for one turn. It knows nothing of wire formats, or of how the backend decodes."""

    def first_step(self) -> Step: ...

    def review(self, step: Step, draft: Draft) -> Review: ...
