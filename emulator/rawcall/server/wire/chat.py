"""OpenAI's Chat Completions, with the legacy `functions` and `function_call`."""

import secrets
import time
from typing import Any, Literal

from pydantic import Field

from rawcall.reply import Event, ReasoningDelta, Reply, TextDelta
from rawcall.server.failures import Failure, openai_error, unsupported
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
)
from rawcall.server.wire.writing import Writer, data_frame
from rawcall_templates.messages import ToolCall

_UNSUPPORTED = {
    "audio": "audio is not supported: the model writes text only",
    "logprobs": "log probabilities are not supported",
    "logit_bias": "token biases are not supported",
    "web_search_options": "the server runs no tools of its own",
}


class ChatPart(Shape):
    type: str = Field(examples=["text"])
    text: str | None = None


class CalledFunction(Shape):
    name: str
    arguments: str | Json | None = None


class PastCall(Shape):
    id: str | None = None
    function: CalledFunction


class ChatMessage(Shape):
    role: Literal["user", "system", "developer", "assistant", "tool", "function"]
    content: str | Items[ChatPart] | None = None
    reasoning_content: str | None = None
    tool_calls: Items[PastCall] | None = None
    tool_call_id: str | None = None
    function_call: CalledFunction | None = None
    name: str | None = None


class ChatTool(Shape):
    type: Literal["function"] = "function"
    function: Function


class FunctionName(Shape):
    name: str


class ChatToolChoice(Shape):
    type: Literal["function", "allowed_tools"]
    function: FunctionName | None = None
    allowed_tools: Json | None = None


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
    function_call: Literal["auto", "none"] | FunctionName | None = None
    response_format: ResponseFormat | None = None
    max_tokens: TokenCount | None = None
    max_completion_tokens: TokenCount | None = None
    seed: int | None = None
    stop: str | Items[str] | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    modalities: Items[Literal["text"]] | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        refuse_fields(body, _UNSUPPORTED)
        refuse_hosted_tools(body, "function")
        if body.get("n") not in (None, 1):
            raise unsupported("n", "only n=1 is supported: send one request for each choice")
        if isinstance(modalities := body.get("modalities"), list) and "audio" in modalities:
            raise unsupported("modalities", _UNSUPPORTED["audio"])
        if body.get("functions") and body.get("tools"):
            raise unsupported("functions", "send either tools or the legacy functions, not both")
        if isinstance(body.get("function_call"), dict) and not body.get("functions"):
            raise unsupported("function_call", "it needs the legacy functions; with tools, use tool_choice")

    def conversation(self) -> list[Json]:
        return [message.as_sent() for message in self.messages]

    def turn_options(self) -> Json:
        return {
            **(self._legacy_tool_options() if self.functions else self._tool_options()),
            "response_format": self.response_format and self.response_format.as_sent(),
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            "seed": self.seed,
            "stop": self.stop,
        }

    def writer(self, model: str) -> Writer:
        include_usage = bool(self.stream_options and self.stream_options.include_usage)
        return ChatWriter(model, legacy=bool(self.functions), include_usage=include_usage)

    def _tool_options(self) -> Json:
        tools = [tool.function.as_tool() for tool in self.tools or ()]
        choice = self.tool_choice.as_sent() if isinstance(self.tool_choice, Shape) else self.tool_choice
        return {"tools": tools, "tool_choice": choice, "parallel_tool_calls": self.parallel_tool_calls}

    def _legacy_tool_options(self) -> Json:
        call = self.function_call
        choice = named_choice(call.name) if isinstance(call, FunctionName) else call
        tools = [function.as_tool() for function in self.functions or ()]
        return {"tools": tools, "tool_choice": choice, "parallel_tool_calls": False}


class ChatWriter:
    def __init__(self, model: str, *, legacy: bool, include_usage: bool) -> None:
        self._identity = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}
        self._legacy = legacy
        self._include_usage = include_usage
        self._calls_sent = 0

    def whole(self, reply: Reply) -> Json:
        message = reply.message.to_openai()
        if self._legacy and reply.tool_calls:
            message["function_call"] = message.pop("tool_calls")[0]["function"]
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish_reason(reply)}
        return {**self._identity, "object": "chat.completion", "choices": [choice], "usage": _usage(reply)}

    def opening(self) -> str:
        return self._delta({"role": "assistant"})

    def frames(self, item: Event | Failure) -> str:
        match item:
            case TextDelta(text):
                return self._delta({"content": text})
            case ReasoningDelta(text):
                return self._delta({"reasoning_content": text})
            case ToolCall():
                return self._call(item)
            case Reply():
                return self._closing(item)
            case Failure():
                return data_frame(openai_error(item))

    def _call(self, call: ToolCall) -> str:
        # Clients join every repeated string, so the id and the name are sent once.
        head, rest = {"name": call.name, "arguments": ""}, {"arguments": call.arguments_json}
        if self._legacy:
            return self._delta({"function_call": head}) + self._delta({"function_call": rest})
        index = self._calls_sent
        self._calls_sent += 1
        opened = self._delta({"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": head}]})
        return opened + self._delta({"tool_calls": [{"index": index, "function": rest}]})

    def _closing(self, reply: Reply) -> str:
        # A reply with nothing in it has the content "", as it does when whole, and not null.
        frames = self._delta({} if reply.text or reply.tool_calls else {"content": ""}, self._finish_reason(reply))
        if self._include_usage:
            frames += self._chunk(choices=[], usage=_usage(reply))
        return frames + "data: [DONE]\n\n"

    def _finish_reason(self, reply: Reply) -> str:
        return "function_call" if self._legacy and reply.finish_reason == "tool_calls" else reply.finish_reason

    def _delta(self, delta: Json, finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: Any) -> str:
        return data_frame({**self._identity, "object": "chat.completion.chunk", **fields})


def _usage(reply: Reply) -> Json:
    usage = reply.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
    }
