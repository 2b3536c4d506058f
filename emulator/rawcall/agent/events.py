"""What a round yields, and what its callbacks receive."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from rawcall.agent.verdicts import Verdict
from rawcall.errors import RawcallError
from rawcall.reply import ReasoningDelta, TextDelta, Usage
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

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "refused")

    @cached_property
    def text(self) -> str:
        """The value as the model reads it: a string as it is, anything else as JSON."""
        try:
            plain = self.value if isinstance(self.value, str) else to_jsonable_python(self.value, fallback=str)
        except Exception:  # it contains itself or bytes that are not text, or its own code fails
            plain = repr(self.value)
        text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
        # File names can hold lone surrogates, which no tokenizer takes.
        return text.encode(errors="backslashreplace").decode()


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
    verdict: Verdict | None = None  # the judge's, on the last message that it accepted
    messages: tuple[Message, ...] = field(default=(), repr=False)  # what the round added to the history
    attempts: tuple[Attempt, ...] = field(default=(), repr=False)
    usage: Usage = field(default=Usage(), repr=False)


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
