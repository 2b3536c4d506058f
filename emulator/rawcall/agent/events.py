"""What a round yields, and what its callbacks receive."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rawcall.agent.values import as_text
from rawcall.agent.verdicts import Verdict
from rawcall.errors import RawcallError
from rawcall.reply import ReasoningDelta, TextDelta, Trace, Usage
from rawcall_templates.messages import Message, ToolCall

Status = Literal["ok", "refused", "error", "timeout", "invalid_arguments"]
StopReason = Literal["answer", "tool", "length", "repeat", "max_rounds", "tool_error"]


@dataclass(frozen=True)
class Refusal:
    """What `approve` returns to refuse a call and tell the model why."""

    reason: str


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    value: Any  # what the tool returned; for any other status, what the model is told
    status: Status = "ok"
    error: BaseException | None = None
    ends_round: bool = False
    trace: Trace | None = field(default=None, repr=False, compare=False)  # of the turn that made the call

    @property
    def confidence(self) -> float | None:
        return self.call.confidence

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "refused")

    @property
    def text(self) -> str:
        """The value as the model reads it: a string as it is, anything else as JSON."""
        # Not a cached_property, whose lock in Python 3.11 would let one slow value hold up every other result.
        if "_text" not in vars(self):
            vars(self)["_text"] = as_text(self.value)
        return str(vars(self)["_text"])


@dataclass(frozen=True)
class ToolFailure:
    """What `on_error` receives."""

    call: ToolCall
    status: Status
    error: BaseException | None
    attempt: int  # how many turns in a row this tool has failed, this one included


@dataclass(frozen=True)
class Correction:
    """What the model is told before it tries again."""

    text: str
    source: Literal["emulator", "validator", "judge"]
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Attempt:
    """An answer or a set of calls that was not accepted."""

    message: Message
    correction: Correction


@dataclass(frozen=True)
class Result:
    text: str
    stop_reason: StopReason
    output: Any = None
    verdict: Verdict | None = None  # the judge's, on the last message that it let stand
    messages: tuple[Message, ...] = field(default=(), repr=False)  # what the round added to the history
    attempts: tuple[Attempt, ...] = field(default=(), repr=False)
    usage: Usage = field(default=Usage(), repr=False)
    traces: tuple[Trace, ...] = field(default=(), repr=False, compare=False)  # one for each turn

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """The calls of the round, whether or not they ran."""
        return tuple(call for message in self.messages for call in message.tool_calls)

    @property
    def confidence(self) -> float | None:
        """That of the least sure call. None if there was no call, or if one's is unknown."""
        known = [call.confidence for call in self.calls if call.confidence is not None]
        return min(known) if known and len(known) == len(self.calls) else None


class RetriesExhaustedError(RawcallError):
    """No attempt satisfied the validators or the judge."""

    def __init__(self, attempts: Sequence[Attempt]) -> None:
        super().__init__(attempts)
        self.attempts = tuple(attempts)

    def __str__(self) -> str:
        last = " ".join(self.attempts[-1].correction.text.split())
        return f"no reply was accepted (attempts: {len(self.attempts)}); the last correction: {last}"


Event = TextDelta | ReasoningDelta | Message | ToolResult | Correction | Result


def format_event(event: Event) -> str | None:
    """The default formatter: the model's prose, with a line break where calls interrupt it."""
    if isinstance(event, TextDelta):
        return event.text
    if isinstance(event, Message) and event.text and event.tool_calls:
        return "\n"
    return None
