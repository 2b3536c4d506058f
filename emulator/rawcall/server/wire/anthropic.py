"""Requests to Anthropic's Messages API."""

import re
from typing import Any, Literal

from pydantic import Field

from rawcall.server.failures import Failure, unsupported
from rawcall.server.wire.anthropic_writer import MessagesWriter
from rawcall.server.wire.media import is_media, media_note, opening_index
from rawcall.server.wire.reading import (
    Function,
    Items,
    Json,
    Shape,
    TokenCount,
    TurnInput,
    TurnRequest,
    named_choice,
    past_call,
    refuse_fields,
    refuse_hosted_tools,
    required,
    thinking_at,
)

_UNSUPPORTED = dict.fromkeys(("mcp_servers", "container"), "the server runs no tools of its own")
_BLOCKS_BY_ROLE = {
    "system": ("text",),
    "user": ("text", "tool_result"),
    "assistant": ("text", "tool_use", "thinking", "redacted_thinking"),
}
# Claude Code opens its system text with this line. It differs between requests, so no prefix would be reused.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:.*\n?")


class ContentBlock(Shape):
    """A `text` or `tool_reference` block, or one that holds media."""

    type: str = Field(examples=["text"])
    text: str | None = None
    tool_name: str | None = None
    source: Any = None

    def as_text(self, param: str, *, opening: bool = False) -> str:
        match self.type, self.source:
            case "text", _:
                return required(self.text, f"{param}.text")
            case "tool_reference", _:
                return f"The tool {required(self.tool_name, f'{param}.tool_name')} can be called now."
            case "document", {"type": "text", "data": str(text)}:
                return text
        return media_note(self.type, param, opening=opening)


class Block(ContentBlock):
    """A `text`, `tool_use`, `tool_result` or `thinking` block."""

    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Json | None = None
    tool_use_id: str | None = None
    content: str | Items[ContentBlock] | None = None
    is_error: bool | None = None

    def as_call(self, param: str) -> Json:
        return past_call(self.id, required(self.name, f"{param}.name"), self.input or {})

    def as_result(self, param: str) -> Json:
        text = _text(self.content or "", f"{param}.content")
        if self.is_error and not text.lower().startswith("error"):  # a prompt has no other place for the flag
            text = f"Error: {text}"
        return {"role": "tool", "tool_call_id": self.tool_use_id, "content": text}

    def tools_named(self) -> list[str | None]:
        return [self.name, *(block.tool_name for block in self.content or () if isinstance(block, ContentBlock))]


class AnthropicMessage(Shape):
    role: Literal["user", "assistant", "system"]
    content: str | Items[Block]

    def for_chat(self, param: str, opening: bool) -> list[Json]:
        if isinstance(self.content, str):
            return [{"role": self.role, "content": self.content}]
        texts, thoughts, calls, results = [], [], [], []
        for index, block in enumerate(self.content):
            place = f"{param}.content[{index}]"
            if block.type not in _BLOCKS_BY_ROLE[self.role] and not is_media(block.type):
                raise unsupported(place, f"{block.type!r:.80} blocks are not supported in a {self.role} message")
            if block.type == "text" or is_media(block.type):
                texts.append(block.as_text(place, opening=opening))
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
    examples: Items[Any] | None = None
    input_examples: Items[Json] | None = None
    read_only: bool | None = None
    defer_loading: bool | None = Field(default=None, description="Offer it only once a `tool_reference` names it.")

    def as_tool(self) -> Json:
        function = Function(
            name=self.name,
            description=self.description,
            parameters=self.input_schema,
            strict=self.strict,
            examples=self.examples,
            input_examples=self.input_examples,
            read_only=self.read_only,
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
    effort: str | None = None


class ThinkingOptions(Shape):
    type: str = Field(examples=["enabled", "adaptive", "disabled"])
    budget_tokens: int | None = Field(default=None, ge=1)

    def as_option(self, effort: str | None) -> bool | int | None:
        if self.type not in ("enabled", "adaptive"):
            return False
        return self.budget_tokens or thinking_at(effort or "high")


class MessagesRequest(TurnRequest):
    """Anthropic's Messages, without threads or hosted tools."""

    messages: Items[AnthropicMessage] = Field(min_length=1, examples=[[{"role": "user", "content": "Hello!"}]])
    system: str | Items[ContentBlock] | None = None
    tools: Items[AnthropicTool] | None = None
    tool_choice: AnthropicToolChoice | None = None
    output_config: OutputConfig | None = None
    max_tokens: TokenCount | None = None
    stop_sequences: Items[str] | None = None
    thinking: ThinkingOptions | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        if body.get("thread"):
            message = "thread: stored state is not supported: the server is stateless, so send the whole conversation"
            raise Failure(400, "thread_unsupported_request", message)
        refuse_fields(body, _UNSUPPORTED)
        refuse_hosted_tools(body, "custom")

    def turn_input(self, model: str) -> TurnInput:
        if self.messages[-1].role == "assistant":
            raise unsupported("messages", "prefilling the reply is not supported: end with a user message")
        opening = opening_index([message.role for message in self.messages])
        return self._turn(self._conversation(opening), self._options(), MessagesWriter(model))

    def _conversation(self, opening: int | None) -> list[Json]:
        system = _BILLING_LINE.sub("", _text(self.system or "", "system"))
        messages = [{"role": "system", "content": system}] if system else []
        for index, message in enumerate(self.messages):
            messages += message.for_chat(f"messages[{index}]", index == opening)
        return messages

    def _options(self) -> Json:
        choice, output = self.tool_choice, self.output_config or OutputConfig()
        return {
            "tools": [tool.as_tool() for tool in self._loaded_tools()],
            "tool_choice": choice and choice.for_chat(),
            "parallel_tool_calls": not (choice and choice.disable_parallel_tool_use),
            "response_format": output.format and output.format.for_chat(),
            "max_tokens": self.max_tokens,
            "stop": self.stop_sequences,
            "thinking": self.thinking and self.thinking.as_option(output.effort),
        }

    def _loaded_tools(self) -> list[AnthropicTool]:
        """A deferred tool is offered once it has been referred to, called or forced."""
        tools = self.tools or []
        if all(tool.defer_loading for tool in tools):  # then no tool could load the others
            return tools
        blocks = (block for message in self.messages if isinstance(message.content, list) for block in message.content)
        named = {name for block in blocks for name in block.tools_named()}
        named.add(self.tool_choice.name if self.tool_choice else None)
        return [tool for tool in tools if not tool.defer_loading or tool.name in named]


class CountRequest(MessagesRequest):
    """The number of tokens in the prompt of a Messages request."""

    def turn_input(self, model: str) -> TurnInput:
        return self._turn(self._conversation(opening=None), self._options(), MessagesWriter(model))


def _text(content: str | list[ContentBlock], param: str) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.as_text(f"{param}[{index}]") for index, block in enumerate(content))
