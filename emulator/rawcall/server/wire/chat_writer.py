"""Replies of OpenAI's Chat Completions, and of the older Completions."""

import secrets
import time
from collections.abc import Container
from typing import Any

from rawcall.reply import Event, ReasoningDelta, Reply, TextDelta
from rawcall.server.failures import Failure, openai_error
from rawcall.server.wire.custom_tools import custom_input
from rawcall.server.wire.reading import Json
from rawcall.server.wire.writing import END_OF_CHUNKS, Writer, confidence_field, data_frame
from rawcall_templates.messages import ToolCall


class ChatWriter(Writer):
    def __init__(self, model: str, *, legacy: bool, custom_tools: Container[str], include_usage: bool) -> None:
        self._identity = _identity("chatcmpl", model)
        self._custom_tools = custom_tools
        self._legacy = legacy
        self._include_usage = include_usage
        self._calls_sent = 0

    def whole(self, reply: Reply) -> Json:
        message = reply.message.to_openai()
        if self._legacy and reply.tool_calls:
            message["function_call"] = message.pop("tool_calls")[0]["function"] | confidence_field(reply.tool_calls[0])
        elif reply.tool_calls:
            message["tool_calls"] = [self._whole_call(call) for call in reply.tool_calls]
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

    def _whole_call(self, call: ToolCall) -> Json:
        if call.name not in self._custom_tools:
            return call.to_openai() | confidence_field(call)
        custom = {"name": call.name, "input": custom_input(call)}
        return {"id": call.id, "type": "custom", "custom": custom, **confidence_field(call)}

    def _call(self, call: ToolCall) -> str:
        # Clients join every repeated string and add up every repeated number, so each field is sent once.
        head, rest = {"name": call.name, "arguments": ""}, {"arguments": call.arguments_json}
        if self._legacy:
            return self._delta({"function_call": head | confidence_field(call)}) + self._delta({"function_call": rest})
        index = self._calls_sent
        self._calls_sent += 1
        whole = {"index": index, **self._whole_call(call)}
        parts = [whole] if "custom" in whole else [{**whole, "function": head}, {"index": index, "function": rest}]
        return "".join(self._delta({"tool_calls": [part]}) for part in parts)

    def _closing(self, reply: Reply) -> str:
        # A reply with nothing in it has the content "", as it does when whole, and not null.
        frames = self._delta({} if reply.text or reply.tool_calls else {"content": ""}, self._finish_reason(reply))
        if self._include_usage:
            frames += self._chunk(choices=[], usage=_usage(reply))
        return frames + END_OF_CHUNKS

    def _finish_reason(self, reply: Reply) -> str:
        return "function_call" if self._legacy and reply.finish_reason == "tool_calls" else reply.finish_reason

    def _delta(self, delta: Json, finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: Any) -> str:
        return data_frame({**self._identity, "object": "chat.completion.chunk", **fields})


class CompletionWriter(Writer):
    def __init__(self, model: str, *, include_usage: bool) -> None:
        self._identity = {**_identity("cmpl", model), "object": "text_completion"}
        self._include_usage = include_usage

    def whole(self, reply: Reply) -> Json:
        return {**self._completion(reply.text, reply.finish_reason), "usage": _usage(reply)}

    def frames(self, item: Event | Failure) -> str:
        match item:
            case TextDelta(text):
                return data_frame(self._completion(text))
            case Reply():
                frames = data_frame(self._completion("", item.finish_reason))
                if self._include_usage:
                    frames += data_frame({**self._identity, "choices": [], "usage": _usage(item)})
                return frames + END_OF_CHUNKS
            case Failure():
                return data_frame(openai_error(item))
        return ""  # a continued text is not searched for calls or reasoning

    def _completion(self, text: str, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "text": text, "logprobs": None, "finish_reason": finish_reason}
        return {**self._identity, "choices": [choice]}


def _identity(prefix: str, model: str) -> Json:
    return {"id": f"{prefix}-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}


def _usage(reply: Reply) -> Json:
    usage = reply.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
    }
