"""Requests to OpenAI's Responses API, without stored state."""

from itertools import groupby
from typing import Literal

from pydantic import Field

from rawcall.server.failures import unsupported
from rawcall.server.wire.reading import (
    Function,
    Items,
    Json,
    Shape,
    TokenCount,
    TurnRequest,
    named_choice,
    refuse_fields,
    refuse_hosted_tools,
    required,
    text_only,
)
from rawcall.server.wire.responses_writer import ResponsesWriter
from rawcall.server.wire.writing import Writer

_STATELESS = "stored state is not supported: the server is stateless, so send the whole conversation in input"
_UNSUPPORTED = dict.fromkeys(("previous_response_id", "conversation", "prompt", "background"), _STATELESS) | {
    "top_logprobs": "log probabilities are not supported"
}


class InputPart(Shape):
    type: str = Field(examples=["input_text"])
    text: str | None = None
    refusal: str | None = None


class InputItem(Shape):
    """A `message`, `function_call`, `function_call_output` or `reasoning` item."""

    type: str | None = Field(default=None, examples=["message", "function_call", "function_call_output"])
    role: Literal["user", "system", "developer", "assistant"] | None = None
    content: str | Items[InputPart] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    output: str | Items[InputPart] | None = None

    def as_message(self, param: str) -> Json:
        match self.type:
            case "message" | None:
                role, content = required(self.role, f"{param}.role"), required(self.content, f"{param}.content")
                return {"role": role, "content": _text(content, f"{param}.content")}
            case "reasoning":
                return {"role": "assistant", "reasoning_content": _text(self.content or "", f"{param}.content")}
            case "function_call":
                function = {"name": required(self.name, f"{param}.name"), "arguments": self.arguments or "{}"}
                call = {"id": self.call_id, "type": "function", "function": function}
                return {"role": "assistant", "tool_calls": [call]}
            case "function_call_output":
                output = _text(required(self.output, f"{param}.output"), f"{param}.output")
                return {"role": "tool", "tool_call_id": self.call_id, "content": output}
            case "item_reference":
                raise unsupported(param, _STATELESS)
        raise unsupported(param, f"items of type {self.type!r} are not supported")


class ResponsesTool(Function):
    type: Literal["function"]


class ResponsesToolChoice(Shape):
    type: Literal["function", "allowed_tools"]
    name: str | None = None
    mode: Literal["auto", "required"] = "auto"
    tools: Items[Json] = []

    def for_chat(self) -> Json:
        if self.type == "function":
            return named_choice(required(self.name, "tool_choice.name"))
        tools = [named_choice(required(tool.get("name"), "tool_choice.tools[].name")) for tool in self.tools]
        return {"type": "allowed_tools", "allowed_tools": {"mode": self.mode, "tools": tools}}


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


class ResponsesRequest(TurnRequest):
    """OpenAI's Responses, without stored state or hosted tools."""

    input: str | Items[InputItem] = Field(examples=["Hello!"])
    instructions: str | None = None
    tools: Items[ResponsesTool] | None = None
    tool_choice: Literal["auto", "none", "required"] | ResponsesToolChoice | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    max_output_tokens: TokenCount | None = None
    metadata: dict[str, str] | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        refuse_fields(body, _UNSUPPORTED)
        refuse_hosted_tools(body, "function")

    def conversation(self) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": self.instructions}] if self.instructions else []
        if isinstance(self.input, str):
            return [*messages, {"role": "user", "content": self.input}]
        items = (item.as_message(f"input[{index}]") for index, item in enumerate(self.input))
        for role, group in groupby(items, key=lambda message: message["role"]):
            run = list(group)
            messages += [_one_turn(run)] if role == "assistant" else run
        return messages

    def turn_options(self) -> Json:
        choice = self.tool_choice
        return {
            "tools": [tool.as_tool() for tool in self.tools or ()],
            "tool_choice": choice.for_chat() if isinstance(choice, ResponsesToolChoice) else choice,
            "parallel_tool_calls": self.parallel_tool_calls,
            "response_format": self.text and self.text.format and self.text.format.for_chat(),
            "max_tokens": self.max_output_tokens,
        }

    def writer(self, model: str) -> Writer:
        defaults = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "temperature": 0, "top_p": 1}
        echoed = {*defaults, "instructions", "text", "max_output_tokens", "metadata"}
        given = self.model_dump(mode="json", include=echoed, by_alias=True, exclude_unset=True, exclude_none=True)
        return ResponsesWriter({"model": model, **defaults, **given})


def _text(content: str | list[InputPart], param: str) -> str:
    if isinstance(content, str):
        return content
    texts = []
    for index, part in enumerate(content):
        if part.type not in ("input_text", "output_text", "reasoning_text", "text", "refusal"):
            raise text_only(f"{param}[{index}]", part.type)
        texts.append(required(part.refusal if part.type == "refusal" else part.text, f"{param}[{index}].text"))
    return "\n".join(texts)


def _one_turn(items: list[Json]) -> Json:
    """A turn's reasoning, prose and calls arrive as an item each."""
    return {
        "role": "assistant",
        "content": "\n".join(item["content"] for item in items if item.get("content")),
        "reasoning_content": "\n".join(item["reasoning_content"] for item in items if item.get("reasoning_content")),
        "tool_calls": [call for item in items for call in item.get("tool_calls", ())],
    }
