"""Replies of Anthropic's Messages API."""

import secrets
from typing import Any

from rawcall.reply import Event, ReasoningDelta, Reply, TextDelta, Usage
from rawcall.server.failures import Failure, anthropic_error
from rawcall.server.wire.reading import Json
from rawcall.server.wire.writing import Writer, confidence_field, named_frame
from rawcall.stream import Stream
from rawcall_templates.messages import ToolCall

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


class MessagesWriter(Writer):
    def __init__(self, model: str) -> None:
        self._identity = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant", "model": model}
        self._prompt_tokens: int | None = None
        self._index = 0
        self._open_type: str | None = None

    def whole(self, reply: Reply) -> Json:
        content = [_thinking(reply.reasoning)] if reply.reasoning else []
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        content += map(_tool_use, reply.tool_calls)
        return {**self._identity, "content": content, **_ending(reply), "usage": _usage(reply.usage)}

    def prepare(self, stream: Stream) -> None:
        self._prompt_tokens = stream.prompt_tokens

    def opening(self) -> str:
        if self._prompt_tokens is None:  # clients take the size of their conversation from this event
            return ""
        usage = _usage(Usage(self._prompt_tokens))
        empty: Json = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
        return named_frame("message_start", {"message": {**self._identity, **empty}})

    def frames(self, item: Event | Failure) -> str:
        match item:
            case TextDelta(text):
                return self._enter({"type": "text", "text": ""}) + self._delta(type="text_delta", text=text)
            case ReasoningDelta(text):
                return self._enter(_thinking("")) + self._delta(type="thinking_delta", thinking=text)
            case ToolCall():
                opened = self._enter({**_tool_use(item), "input": {}})
                return opened + self._delta(type="input_json_delta", partial_json=item.arguments_json) + self._leave()
            case Reply():
                ending = named_frame("message_delta", {"delta": _ending(item), "usage": _usage(item.usage)})
                return self._leave() + ending + named_frame("message_stop", {})
            case Failure():
                return named_frame("error", anthropic_error(item))

    def _enter(self, block: Json) -> str:
        if self._open_type == block["type"]:
            return ""
        frames = self._leave()
        self._open_type = block["type"]
        return frames + named_frame("content_block_start", {"index": self._index, "content_block": block})

    def _delta(self, **delta: Any) -> str:
        return named_frame("content_block_delta", {"index": self._index, "delta": delta})

    def _leave(self) -> str:
        if self._open_type is None:
            return ""
        frame = named_frame("content_block_stop", {"index": self._index})
        self._index += 1
        self._open_type = None
        return frame


def _thinking(text: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": ""}


def _tool_use(call: ToolCall) -> Json:
    return {
        "type": "tool_use",
        "id": call.id,
        "name": call.name,
        "input": dict(call.arguments),
        **confidence_field(call),
    }


def _ending(reply: Reply) -> Json:
    sequence = reply.outcome.stop_sequence if reply.finish_reason == "stop" else None
    return {
        "stop_reason": "stop_sequence" if sequence else _STOP_REASONS[reply.finish_reason],
        "stop_sequence": sequence,
    }


def _usage(usage: Usage) -> Json:
    return {"input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens}
