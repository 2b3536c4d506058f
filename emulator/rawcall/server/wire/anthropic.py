"""Requests to Anthropic's Messages API."""

from typing import Literal

from pydantic import Field

from rawcall.server.failures import Failure, unsupported
from rawcall.server.wire.anthropic_writer import MessagesWriter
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
from rawcall.server.wire.writing import Writer

_UNSUPPORTED = dict.fromkeys(("mcp_servers", "container"), "the server runs no tools of its own")
_BLOCKS_BY_ROLE = {
    "system": ("text",),
    "user": ("text", "tool_result"),
    "assistant": ("text", "tool_use", "thinking", "redacted_thinking"),
}


class TextBlock(Shape):
    type: str = Field(examples=["text"])
    text: str | None = None


class Block(TextBlock):
    """A `text`, `tool_use`, `tool_result` or `thinking` block."""

    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Json | None = None
    tool_use_id: str | None = None
    content: str | Items[TextBlock] | None = None
    is_error: bool | None = None

    def as_call(self, param: str) -> Json:
        function = {"name": required(self.name, f"{param}.name"), "arguments": self.input or {}}
        return {"id": self.id, "type": "function", "function": function}

    def as_result(self, param: str) -> Json:
        text = _text(self.content or "", f"{param}.content")
        if self.is_error and not text.lower().startswith("error"):  # a prompt has no other place for the flag
            text = f"Error: {text}"
        return {"role": "tool", "tool_call_id": self.tool_use_id, "content": text}


class AnthropicMessage(Shape):
    role: Literal["user", "assistant", "system"]
    content: str | Items[Block]

    def for_chat(self, param: str) -> list[Json]:
        if isinstance(self.content, str):
            return [{"role": self.role, "content": self.content}]
        texts, thoughts, calls, results = [], [], [], []
        for index, block in enumerate(self.content):
            place = f"{param}.content[{index}]"
            if block.type not in _BLOCKS_BY_ROLE[self.role]:
                raise unsupported(place, f"{block.type!r} blocks are not supported in a {self.role} message")
            if block.type == "text":
                texts.append(required(block.text, f"{place}.text"))
            elif block.type == "tool_use":
                calls.append(block.as_call(place))
            elif block.type == "tool_result":
                results.append(block.as_result(place))
            elif block.thinking:
                thoughts.append(block.thinking)
        message: Json = {"role": self.role, "content": "\n".join(texts)}
        if self.role == "assistant":
            return [{**message, "reasoning_content": "\n".join(thoughts), "tool_calls": calls}]
        return [*results, message] if texts or not results else results


class AnthropicTool(Shape):
    name: str
    description: str | None = None
    input_schema: Json | None = None
    strict: bool | None = None

    def as_tool(self) -> Json:
        function = Function(
            name=self.name, description=self.description, parameters=self.input_schema, strict=self.strict
        )
        return function.as_tool()


class AnthropicToolChoice(Shape):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None

    def for_chat(self) -> str | Json:
        if self.type == "tool":
            return named_choice(required(self.name, "tool_choice.name"))
        return "required" if self.type == "any" else self.type


class OutputFormat(Shape):
    type: Literal["json_schema"]
    schema_: Json = Field(alias="schema")

    def for_chat(self) -> Json:
        return {"type": self.type, "json_schema": {"name": "response", "schema": self.schema_}}


class OutputConfig(Shape):
    format: OutputFormat | None = None


class MessagesRequest(TurnRequest):
    """Anthropic's Messages, without threads or hosted tools."""

    messages: Items[AnthropicMessage] = Field(min_length=1, examples=[[{"role": "user", "content": "Hello!"}]])
    system: str | Items[TextBlock] | None = None
    tools: Items[AnthropicTool] | None = None
    tool_choice: AnthropicToolChoice | None = None
    output_config: OutputConfig | None = None
    max_tokens: TokenCount | None = None
    stop_sequences: Items[str] | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        if body.get("thread"):
            message = "thread: stored state is not supported: the server is stateless, so send the whole conversation"
            raise Failure(400, "thread_unsupported_request", message)
        refuse_fields(body, _UNSUPPORTED)
        refuse_hosted_tools(body, "custom")

    def conversation(self) -> list[Json]:
        if self.messages[-1].role == "assistant":
            raise unsupported("messages", "prefilling the reply is not supported: end with a user message")
        messages = [{"role": "system", "content": _text(self.system, "system")}] if self.system else []
        for index, message in enumerate(self.messages):
            messages += message.for_chat(f"messages[{index}]")
        return messages

    def turn_options(self) -> Json:
        choice, output = self.tool_choice, self.output_config
        return {
            "tools": [tool.as_tool() for tool in self.tools or ()],
            "tool_choice": choice and choice.for_chat(),
            "parallel_tool_calls": not (choice and choice.disable_parallel_tool_use),
            "response_format": output and output.format and output.format.for_chat(),
            "max_tokens": self.max_tokens,
            "stop": self.stop_sequences,
        }

    def writer(self, model: str) -> Writer:
        return MessagesWriter(model)


def _text(content: str | list[TextBlock], param: str) -> str:
    if isinstance(content, str):
        return content
    texts = []
    for index, block in enumerate(content):
        if block.type != "text":
            raise text_only(f"{param}[{index}]", block.type)
        texts.append(required(block.text, f"{param}[{index}].text"))
    return "\n".join(texts)
