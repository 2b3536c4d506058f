"""The messages of a conversation."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rawcall_parsers.errors import RequestError

Role = Literal["system", "user", "assistant", "tool"]


@dataclass(frozen=True)
class TextPart:
    text: str


@dataclass(frozen=True)
class ReasoningPart:
    text: str


Part = TextPart | ReasoningPart


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # A past call's `arguments` that were not a JSON object, kept so that nothing is lost.
    unreadable_arguments: str | None = None
    # Of a call that the model has just made: the chance that all of it is right, where that can be estimated.
    confidence: float | None = field(default=None, compare=False)

    @property
    def arguments_json(self) -> str:
        if self.unreadable_arguments is not None:
            return self.unreadable_arguments
        return json.dumps(self.arguments, ensure_ascii=False)

    def to_openai(self) -> dict[str, Any]:
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": self.arguments_json}}


@dataclass(frozen=True)
class Message:
    role: Role
    content: str | tuple[Part, ...] = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None  # of a result: the tool that gave it

    @property
    def parts(self) -> tuple[Part, ...]:
        if isinstance(self.content, str):
            return (TextPart(self.content),) if self.content else ()
        return tuple(self.content)

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart))

    @property
    def reasoning(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, ReasoningPart))

    @property
    def function_call(self) -> ToolCall | None:
        """The only call, if there is one."""
        if len(self.tool_calls) > 1:
            raise RequestError(f"this message has {len(self.tool_calls)} calls: read tool_calls, not function_call")
        return self.tool_calls[0] if self.tool_calls else None

    def to_openai(self) -> dict[str, Any]:
        message: dict[str, Any] = {"role": self.role, "content": self.text or (None if self.tool_calls else "")}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = [call.to_openai() for call in self.tool_calls]
        if self.tool_call_id is not None:
            message["tool_call_id"] = self.tool_call_id
        if self.name is not None:
            message["name"] = self.name
        return message
