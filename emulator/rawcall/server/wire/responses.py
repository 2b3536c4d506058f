"""Requests to OpenAI's Responses API, without stored state."""

from itertools import groupby
from typing import Any, Literal

from pydantic import Field

from rawcall.server.failures import unsupported
from rawcall.server.wire.custom_tools import custom_arguments
from rawcall.server.wire.media import media_note, opening_index
from rawcall.server.wire.reading import (
    Items,
    Json,
    Shape,
    TokenCount,
    TurnInput,
    TurnRequest,
    past_call,
    refuse_fields,
    required,
    thinking_at,
)
from rawcall.server.wire.responses_tools import TOOL_SEARCH, ResponsesTool, ResponsesToolChoice, ToolCatalog
from rawcall.server.wire.responses_writer import ResponsesWriter

_STATELESS = "stored state is not supported: the server is stateless, so send the whole conversation in input"
_UNSUPPORTED = dict.fromkeys(("previous_response_id", "conversation", "prompt", "background"), _STATELESS) | {
    "top_logprobs": "log probabilities are not supported"
}
# What OpenAI's own tools leave in a conversation that began there.
_HOSTED_ITEMS = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
    "mcp_list_tools",
    "mcp_approval_request",
    "mcp_approval_response",
)


class InputPart(Shape):
    type: str = Field(examples=["input_text"])
    text: str | None = None
    refusal: str | None = None

    def as_text(self, param: str, opening: bool) -> str:
        if self.type == "refusal":
            return required(self.refusal, f"{param}.refusal")
        if self.type in ("input_text", "output_text", "reasoning_text", "text"):
            return required(self.text, f"{param}.text")
        return media_note(self.type, param, opening=opening)


class InputItem(Shape):
    """A `message`, `reasoning`, a tool's call or output, or `additional_tools`."""

    type: str | None = Field(default=None, examples=["message", "function_call", "function_call_output"])
    role: Literal["user", "system", "developer", "assistant"] | None = None
    content: str | Items[InputPart] | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: str | Json | None = None
    input: str | None = None
    action: Any = None
    output: str | Items[InputPart] | None = None
    tools: Items[ResponsesTool] | None = None

    def as_message(self, param: str, catalog: ToolCatalog, opening: bool) -> Json:
        match self.type:
            case "message" | None:
                role, content = required(self.role, f"{param}.role"), required(self.content, f"{param}.content")
                return {"role": role, "content": _text(content, f"{param}.content", opening)}
            case "reasoning":
                return {"role": "assistant", "reasoning_content": _text(self.content or "", f"{param}.content")}
            case "function_call":
                return self._call(self._tool_name(param, catalog), self.arguments)
            case "custom_tool_call":
                arguments = custom_arguments(required(self.input, f"{param}.input"))
                return self._call(self._tool_name(param, catalog), arguments)
            case "tool_search_call":
                return self._call(TOOL_SEARCH, self.arguments)
            case "local_shell_call":
                return self._call("local_shell", self.action)
            case "function_call_output" | "custom_tool_call_output" | "local_shell_call_output":
                return self._result(_text(required(self.output, f"{param}.output"), f"{param}.output"))
            case "tool_search_output":
                names = ", ".join(name for tool in self.tools or () for name in catalog.names_in(tool))
                return self._result(f"These tools can be called now: {names}." if names else "No tool was found.")
            case "item_reference":
                raise unsupported(param, _STATELESS)
        raise unsupported(param, f"items of type {self.type!r:.80} are not supported")

    def _tool_name(self, param: str, catalog: ToolCatalog) -> str:
        return catalog.name_of(self.namespace, required(self.name, f"{param}.name"))

    def _call(self, name: str, arguments: object) -> Json:
        return {"role": "assistant", "tool_calls": [past_call(self.call_id, name, arguments)]}

    def _result(self, text: str) -> Json:
        return {"role": "tool", "tool_call_id": self.call_id, "content": text}


class TextFormat(Shape):
    type: Literal["text", "json_object", "json_schema"]
    name: str = "response"
    schema_: Json | None = Field(default=None, alias="schema")

    def for_chat(self) -> Json:
        if self.type != "json_schema":
            return {"type": self.type}
        schema = required(self.schema_, "text.format.schema")
        return {"type": self.type, "json_schema": {**(self.model_extra or {}), "name": self.name, "schema": schema}}


class TextOptions(Shape):
    format: TextFormat | None = None


class ReasoningOptions(Shape):
    effort: str | None = Field(default=None, examples=["none", "low", "high"])


class ResponsesRequest(TurnRequest):
    """OpenAI's Responses, without stored state. Hosted tools are left out."""

    input: str | Items[InputItem] = Field(examples=["Hello!"])
    instructions: str | None = None
    tools: Items[ResponsesTool] | None = None
    tool_choice: Literal["auto", "none", "required"] | ResponsesToolChoice | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    max_output_tokens: TokenCount | None = None
    reasoning: ReasoningOptions | None = None
    metadata: dict[str, str] | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        refuse_fields(body, _UNSUPPORTED)

    def turn_input(self, model: str) -> TurnInput:
        items = [InputItem(role="user", content=self.input)] if isinstance(self.input, str) else self.input
        catalog = ToolCatalog(self._offered_tools(items))
        options = {
            "tools": catalog.functions(),
            "tool_choice": catalog.choice(self.tool_choice),
            "parallel_tool_calls": self.parallel_tool_calls,
            "response_format": self.text and self.text.format and self.text.format.for_chat(),
            "max_tokens": self.max_output_tokens,
            "thinking": self.reasoning and thinking_at(self.reasoning.effort),
        }
        left_out = {*catalog.left_out, *(item.type for item in items if item.type and item.type in _HOSTED_ITEMS)}
        writer = ResponsesWriter({"model": model, **self._echoed()}, catalog.by_name)
        return self._turn(self._conversation(items, catalog), options, writer, sorted(left_out))

    def _offered_tools(self, items: list[InputItem]) -> list[tuple[str, ResponsesTool]]:
        lists = {"tools": self.tools} | {
            f"input[{index}].tools": item.tools
            for index, item in enumerate(items)
            if item.type in ("additional_tools", "tool_search_output")
        }
        return [(f"{param}[{n}]", tool) for param, tools in lists.items() for n, tool in enumerate(tools or ())]

    def _conversation(self, items: list[InputItem], catalog: ToolCatalog) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": self.instructions}] if self.instructions else []
        opening = opening_index([item.role for item in items])
        converted = (
            item.as_message(f"input[{index}]", catalog, index == opening)
            for index, item in enumerate(items)
            if item.type != "additional_tools" and item.type not in _HOSTED_ITEMS
        )
        for role, group in groupby(converted, key=lambda message: message["role"]):
            run = list(group)
            messages += [_one_turn(run)] if role == "assistant" else run
        return messages

    def _echoed(self) -> Json:
        defaults = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "temperature": 0, "top_p": 1}
        echoed = {*defaults, "instructions", "text", "max_output_tokens", "metadata"}
        given = self.model_dump(mode="json", include=echoed, by_alias=True, exclude_unset=True, exclude_none=True)
        return defaults | given


def _text(content: str | list[InputPart], param: str, opening: bool = False) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.as_text(f"{param}[{index}]", opening) for index, part in enumerate(content))


def _one_turn(items: list[Json]) -> Json:
    """A turn's reasoning, prose and calls arrive as an item each."""
    return {
        "role": "assistant",
        "content": "\n".join(item["content"] for item in items if item.get("content")),
        "reasoning_content": "\n".join(item["reasoning_content"] for item in items if item.get("reasoning_content")),
        "tool_calls": [call for item in items for call in item.get("tool_calls", ())],
    }
