"""What a turn gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rawcall_templates.messages import Message, ToolCall

FinishReason = Literal["stop", "length", "tool_calls"]
# Finer than a finish reason. "repeat" is an answer in place of a call whose result is known, and "gave_up" is
# rawcall's own sentence in place of a reply that no attempt made valid.
StopCause = Literal["answer", "calls", "length", "repeat", "gave_up"]


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class Decision:
    """One choice that the turn made, and why."""

    action: str  # call, withhold, answer, ask, repeat, amend, narrow, widen or resume
    reason: str
    tool: str | None = None
    confidence: float | None = None  # that the action is right, where the backend gives probabilities


@dataclass(frozen=True)
class Weighing:
    """A question that was put to the evidence: each option, and its features. Weights are fitted to these."""

    question: str
    options: Sequence[tuple[str, Mapping[str, Any]]]  # a tool's name and arguments, or a reason against a call
    features: Sequence[Mapping[str, float]]


@dataclass
class Trace:
    """How a reply came about. Provisional: the fields may change from release to release."""

    prompt: str = ""
    outputs: list[str] = field(default_factory=list)  # all that the model wrote, discarded drafts too
    shown_tools: tuple[str, ...] = ()
    decisions: list[Decision] = field(default_factory=list)
    weighings: list[Weighing] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    retries: list[str] = field(default_factory=list)  # what the model was told before each new attempt
    problems: list[str] = field(default_factory=list)  # what was wrong with each call that was not sent
    notes: list[str] = field(default_factory=list)  # what could not be enforced, such as a dropped grammar
    dropped_messages: int = 0  # the oldest ones, left out to fit the context
    evaluated_tokens: int = 0  # prompt tokens that were not found in a cache
    stop_sequence: str | None = None  # the caller's `stop` string that ended the reply
    timings: dict[str, float] = field(default_factory=dict)  # seconds

    @property
    def raw_output(self) -> str:
        return "\n".join(self.outputs)


@dataclass(frozen=True)
class Outcome:
    """How a turn ended, for code that has to act on it. Provisional, like the trace."""

    cause: StopCause = "answer"
    corrections: tuple[str, ...] = ()  # what the model was told before each new attempt
    rejected_text: str = ""  # the model's last attempt, where the turn gave up
    stop_sequence: str | None = None  # the caller's `stop` string that ended the reply


@dataclass(frozen=True)
class Reply:
    message: Message
    finish_reason: FinishReason
    usage: Usage = Usage()
    trace: Trace = field(default_factory=Trace, repr=False, compare=False)
    outcome: Outcome = field(default=Outcome(), repr=False, compare=False)
    parsed: Any = field(default=None, repr=False, compare=False)  # the answer, where `response_format` is a type

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def reasoning(self) -> str:
        return self.message.reasoning

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.message.tool_calls

    @property
    def function_call(self) -> ToolCall | None:
        return self.message.function_call


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ReasoningDelta:
    text: str


# A stream is deltas and whole, validated calls, and last the reply that they add up to.
Event = TextDelta | ReasoningDelta | ToolCall | Reply
