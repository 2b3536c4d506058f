"""What stays the same from one of an agent's rounds to the next."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rawcall.agent.events import Refusal, ToolFailure, ToolResult
from rawcall.agent.judge import Judge
from rawcall.emulator import Emulator
from rawcall.errors import RequestError
from rawcall.output import OutputType
from rawcall.reply import Trace
from rawcall.tools import Tool
from rawcall_parsers import Toolset
from rawcall_templates.messages import ToolCall

_Approval = bool | Refusal | Awaitable[bool | Refusal]
Approve = Callable[[ToolCall], _Approval] | Callable[[ToolCall, Trace], _Approval]
OnResult = Callable[[ToolResult], Any]
OnError = Callable[[ToolFailure], bool | Awaitable[bool]]


@dataclass(frozen=True)
class AgentSettings:
    emulator: Emulator
    tools: Mapping[str, Tool]
    toolset: Toolset | None
    output: OutputType | None
    judge: Judge | None
    tool_choice: str
    max_rounds: int
    max_retries: int
    repeat_limit: int
    tool_timeout: float | None
    max_result_chars: int | None
    approve: Approve | None
    ask_below: float | None
    on_result: OnResult | None
    on_error: OnError | None
    generation: Mapping[str, Any]  # passed to every turn as it is

    def __post_init__(self) -> None:
        if not isinstance(self.emulator, Emulator):
            raise RequestError(f"an agent needs an Emulator, as in Agent(Emulator(model)), not {self.emulator!r:.80}")
        for name, least in ("max_rounds", 1), ("max_retries", 0), ("repeat_limit", 0):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise RequestError(f"{name} must be a whole number, at least {least}, not {value!r}")
        for name in "tool_timeout", "max_result_chars":
            if (value := getattr(self, name)) is not None and not value > 0:
                raise RequestError(f"{name} must be above 0 or None, not {value!r}")
        for name in "approve", "on_result", "on_error":
            if (value := getattr(self, name)) is not None and not callable(value):
                raise RequestError(f"{name} must be a function, not {value!r}")
        if self.ask_below is not None and not (isinstance(self.ask_below, int | float) and 0 <= self.ask_below <= 1):
            raise RequestError(f"ask_below must be a confidence from 0 to 1, not {self.ask_below!r}")
        if self.ask_below and not self.approve:
            raise RequestError("ask_below needs an approve function to ask")
        if self.tool_choice not in ("auto", "none", "required", *self.tools):
            raise RequestError(f"tool_choice must be auto, none, required or a tool's name, not {self.tool_choice!r}")
        if self.tool_choice == "required" and not self.tools:
            raise RequestError("tool_choice is required, but the agent has no tools")
