"""OpenAI's Chat Completions, with the legacy `functions` and `function_call`."""

from typing import Any, Literal

from pydantic import Field

from rawcall.server.failures import unsupported
from rawcall.server.wire.chat_writer import ChatWriter
from rawcall.server.wire.custom_tools import InputGrammar, custom_arguments, custom_function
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

_UNSUPPORTED = {
    "audio": "audio is not supported: the model writes text only",
    "logprobs": "log probabilities are not supported",
    "logit_bias": "token biases are not supported",
    "web_search_options": "the server runs no tools of its own",
}


class ChatPart(Shape):
    type: str = Field(examples=["text"])
    text: str | None = None

    def as_text(self, param: str, opening: bool) -> Json:
        if is_media(self.type):
            return {"type": "text", "text": media_note(self.type, param, opening=opening)}
        return self.as_sent()


class CalledFunction(Shape):
    name: str
    arguments: str | Json | None = None


class CalledCustomTool(Shape):
    name: str
    input: str


class ChatToolCall(Shape):
    id: str | None = None
    function: CalledFunction | None = None
    custom: CalledCustomTool | None = None

    def as_call(self, param: str) -> Json:
        if self.custom is not None:
            return past_call(self.id, self.custom.name, custom_arguments(self.custom.input))
        function = required(self.function, f"{param}.function")
        return past_call(self.id, function.name, function.arguments)


class ChatMessage(Shape):
    role: Literal["user", "system", "developer", "assistant", "tool", "function"]
    content: str | Items[ChatPart] | None = None
    reasoning_content: str | None = None
    tool_calls: Items[ChatToolCall] | None = None
    tool_call_id: str | None = None
    function_call: CalledFunction | None = None
    name: str | None = None

    def as_message(self, param: str, opening: bool) -> Json:
        message = self.model_dump(exclude_unset=True, exclude={"content", "tool_calls"})
        message["content"] = self.content
        if isinstance(self.content, list):
            message["content"] = [part.as_text(f"{param}.content[{n}]", opening) for n, part in enumerate(self.content)]
        if self.tool_calls:
            message["tool_calls"] = [call.as_call(f"{param}.tool_calls[{n}]") for n, call in enumerate(self.tool_calls)]
        return message


class ChatInputFormat(Shape):
    type: Literal["text", "grammar"]
    grammar: InputGrammar | None = None


class ChatCustomTool(Shape):
    name: str
    description: str | None = None
    format: ChatInputFormat | None = None

    def as_function(self, param: str) -> Function:
        grammar = None
        if self.format and self.format.type == "grammar":
            grammar = required(self.format.grammar, f"{param}.format.grammar")
        return custom_function(self.name, self.description, grammar)


class ChatTool(Shape):
    type: Literal["function", "custom"] = "function"
    function: Function | None = None
    custom: ChatCustomTool | None = None
    examples: Items[Any] | None = Field(default=None, description="The same as in `function`.")

    def as_function(self, param: str) -> Function:
        if self.type == "custom":
            function = required(self.custom, f"{param}.custom").as_function(f"{param}.custom")
        else:
            function = required(self.function, f"{param}.function")
        return function.model_copy(update={"examples": function.examples or self.examples})


class ToolName(Shape):
    name: str


class ChosenTool(Shape):
    function: ToolName | None = None
    custom: ToolName | None = None

    def as_named_choice(self, param: str) -> Json:
        return named_choice(required(self.function or self.custom, f"{param}.function").name)


class AllowedTools(Shape):
    mode: Literal["auto", "required"] = "auto"
    tools: Items[ChosenTool]


class ChatToolChoice(ChosenTool):
    type: Literal["function", "custom", "allowed_tools"]
    allowed_tools: AllowedTools | None = None

    def as_choice(self) -> Json:
        if self.type != "allowed_tools":
            return self.as_named_choice("tool_choice")
        if self.allowed_tools is None:  # the emulator also reads the flat spelling of the Responses API
            return self.as_sent()
        tools = [tool.as_named_choice("tool_choice.allowed_tools.tools[]") for tool in self.allowed_tools.tools]
        return {"type": self.type, "allowed_tools": {"mode": self.allowed_tools.mode, "tools": tools}}


class TemplateOptions(Shape):
    enable_thinking: bool | None = None


class ResponseFormat(Shape):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: Json | None = Field(default=None, examples=[{"name": "answer", "schema": {"type": "object"}}])


class StreamOptions(Shape):
    include_usage: bool | None = None


class ChatRequest(TurnRequest):
    """OpenAI's Chat Completions."""

    messages: Items[ChatMessage] = Field(min_length=1, examples=[[{"role": "user", "content": "Hello!"}]])
    tools: Items[ChatTool] | None = None
    tool_choice: Literal["auto", "none", "required"] | ChatToolChoice | None = None
    parallel_tool_calls: bool | None = None
    functions: Items[Function] | None = None
    function_call: Literal["auto", "none"] | ToolName | None = None
    response_format: ResponseFormat | None = None
    max_tokens: TokenCount | None = None
    max_completion_tokens: TokenCount | None = None
    seed: int | None = None
    stop: str | Items[str] | None = None
    stream_options: StreamOptions | None = None
    reasoning_effort: str | None = Field(default=None, examples=["none", "low", "high"])
    chat_template_kwargs: TemplateOptions | None = None
    n: Literal[1] | None = None
    modalities: Items[Literal["text"]] | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        refuse_fields(body, _UNSUPPORTED)
        refuse_hosted_tools(body, "function", "custom")
        if body.get("n") not in (None, 1):
            raise unsupported("n", "only n=1 is supported: send one request for each choice")
        if isinstance(modalities := body.get("modalities"), list) and "audio" in modalities:
            raise unsupported("modalities", _UNSUPPORTED["audio"])
        if body.get("functions") and body.get("tools"):
            raise unsupported("functions", "send either tools or the legacy functions, not both")
        if isinstance(body.get("function_call"), dict) and not body.get("functions"):
            raise unsupported("function_call", "it needs the legacy functions; with tools, use tool_choice")

    def turn_input(self, model: str) -> TurnInput:
        opening = opening_index([message.role for message in self.messages])
        messages = [message.as_message(f"messages[{n}]", n == opening) for n, message in enumerate(self.messages)]
        options = {
            **(self._legacy_tool_options() if self.functions else self._tool_options()),
            "response_format": self.response_format and self.response_format.as_sent(),
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            "seed": self.seed,
            "stop": self.stop,
            "thinking": self._thinking(),
        }
        writer = ChatWriter(
            model,
            legacy=bool(self.functions),
            custom_tools={tool.custom.name for tool in self.tools or () if tool.type == "custom" and tool.custom},
            include_usage=bool(self.stream_options and self.stream_options.include_usage),
        )
        return self._turn(messages, options, writer)

    def _thinking(self) -> bool | int | None:
        """The template's switch says whether the model thinks, and the effort for how long."""
        switch = self.chat_template_kwargs.enable_thinking if self.chat_template_kwargs else None
        by_effort = thinking_at(self.reasoning_effort)
        return by_effort if switch is None else switch and (by_effort or True)

    def _tool_options(self) -> Json:
        tools = [tool.as_function(f"tools[{index}]").as_tool() for index, tool in enumerate(self.tools or ())]
        choice = self.tool_choice.as_choice() if isinstance(self.tool_choice, Shape) else self.tool_choice
        return {"tools": tools, "tool_choice": choice, "parallel_tool_calls": self.parallel_tool_calls}

    def _legacy_tool_options(self) -> Json:
        call = self.function_call
        choice = named_choice(call.name) if isinstance(call, ToolName) else call
        tools = [function.as_tool() for function in self.functions or ()]
        return {"tools": tools, "tool_choice": choice, "parallel_tool_calls": False}
