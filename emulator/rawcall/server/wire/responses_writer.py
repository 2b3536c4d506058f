"""Replies of OpenAI's Responses API."""

import itertools
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rawcall.reply import Event, ReasoningDelta, Reply, TextDelta
from rawcall.server.failures import OVERFLOW, Failure, openai_error
from rawcall.server.wire.custom_tools import custom_input
from rawcall.server.wire.reading import Json
from rawcall.server.wire.responses_tools import OfferedTool
from rawcall.server.wire.writing import Writer, confidence_field, named_frame
from rawcall_templates.messages import ToolCall


@dataclass(frozen=True)
class _TextItem:
    """An output item that holds text: a message or the model's reasoning."""

    kind: Literal["output_text", "reasoning_text"]
    pieces: list[str] = field(default_factory=list)
    token: str = field(default_factory=lambda: secrets.token_hex(12))

    @property
    def id(self) -> str:
        return f"msg_{self.token}" if self.kind == "output_text" else f"rs_{self.token}"

    def part(self) -> Json:
        part = {"type": self.kind, "text": "".join(self.pieces)}
        return {**part, "annotations": []} if self.kind == "output_text" else part

    def item(self, status: str) -> Json:
        item = {"id": self.id, "status": status, "content": [self.part()] if self.pieces else []}
        if self.kind == "output_text":
            return {**item, "type": "message", "role": "assistant"}
        return {**item, "type": "reasoning", "summary": []}


class ResponsesWriter(Writer):
    def __init__(self, echoed: Json, tools: Mapping[str, OfferedTool]) -> None:
        self._tools = tools
        identity = {"id": f"resp_{secrets.token_hex(12)}", "object": "response", "created_at": int(time.time())}
        self._response = {**identity, **echoed, "store": False, "error": None, "incomplete_details": None}
        self._sequence = itertools.count()
        self._output: list[Json] = []  # the items that are done
        self._prose: _TextItem | None = None  # the item that is open

    def whole(self, reply: Reply) -> Json:
        output = [_TextItem("reasoning_text", [reply.reasoning]).item("completed")] if reply.reasoning else []
        if reply.text or not reply.tool_calls:
            output.append(
                _TextItem("output_text", [reply.text]).item("completed" if reply.tool_calls else _status(reply))
            )
        return self._finished(reply, output + [self._call_item(call) for call in reply.tool_calls])

    def opening(self) -> str:
        response = {**self._response, "status": "in_progress", "output": []}
        return self._event("created", response=response) + self._event("in_progress", response=response)

    def life_sign(self) -> str:
        # Codex gives up on a stream that sends only comments. What can be large is not repeated.
        brief: Json = {**self._response, "status": "in_progress", "instructions": None, "tools": [], "output": []}
        return self._event("in_progress", response=brief)

    def belongs_in_stream(self, failure: Failure) -> bool:
        return failure.code == OVERFLOW  # Codex knows an overflow only from `response.failed`

    def frames(self, item: Event | Failure) -> str:
        match item:
            case TextDelta(text):
                return self._write("output_text", text)
            case ReasoningDelta(text):
                return self._write("reasoning_text", text)
            case ToolCall():
                return self._close_prose() + self._call(item)
            case Reply():
                frames = "" if item.text or item.tool_calls else self._write("output_text", "")
                frames += self._close_prose(_status(item))
                return frames + self._event(_status(item), response=self._finished(item, self._output))
            case Failure():
                return self._failure(item)

    def _write(self, kind: Literal["output_text", "reasoning_text"], text: str) -> str:
        frames = ""
        if self._prose is None or self._prose.kind != kind:
            frames = self._close_prose()
            self._prose = _TextItem(kind)
            frames += self._item_event("output_item.added", item=self._prose.item("in_progress"))
            frames += self._part_event("content_part.added", self._prose, part=self._prose.part())
        self._prose.pieces.append(text)
        return frames + self._part_event(f"{kind}.delta", self._prose, delta=text, logprobs=[])

    def _close_prose(self, status: str = "completed") -> str:
        prose, self._prose = self._prose, None
        if prose is None:
            return ""
        part = prose.part()
        frames = self._part_event(f"{prose.kind}.done", prose, text=part["text"], logprobs=[])
        return frames + self._part_event("content_part.done", prose, part=part) + self._done(prose.item(status))

    def _call_item(self, call: ToolCall) -> Json:
        tool = self._tools[call.name]
        item = {"call_id": call.id, "status": "completed", **confidence_field(call)}
        if tool.type == "tool_search":
            search = {"execution": "client", "arguments": dict(call.arguments)}
            return {"type": "tool_search_call", "id": f"tsc_{call.id}", **item, **search}
        item |= {"name": tool.function.name, **({"namespace": tool.namespace} if tool.namespace else {})}
        if tool.type == "custom":
            return {"type": "custom_tool_call", "id": f"ctc_{call.id}", **item, "input": custom_input(call)}
        return {"type": "function_call", "id": f"fc_{call.id}", **item, "arguments": call.arguments_json}

    def _call(self, call: ToolCall) -> str:
        item = self._call_item(call)
        if item["type"] == "tool_search_call":
            return self._item_event("output_item.added", item={**item, "status": "in_progress"}) + self._done(item)
        key = "input" if item["type"] == "custom_tool_call" else "arguments"
        event, text = f"{item['type']}_{key}", item[key]
        return (
            self._item_event("output_item.added", item={**item, key: "", "status": "in_progress"})
            + self._item_event(f"{event}.delta", item_id=item["id"], delta=text)
            + self._item_event(f"{event}.done", item_id=item["id"], name=item["name"], **{key: text})
            + self._done(item)
        )

    def _done(self, item: Json) -> str:
        frame = self._item_event("output_item.done", item=item)
        self._output.append(item)
        return frame

    def _failure(self, failure: Failure) -> str:
        # The event's type has flat fields, and the SDK raises only for a nested `error`.
        error = openai_error(failure)
        frame = named_frame("error", {**error["error"], **error, "sequence_number": next(self._sequence)})
        code = "server_error" if failure.status >= 500 else "invalid_prompt"
        cause = {"code": OVERFLOW if failure.code == OVERFLOW else code, "message": failure.message}
        response = {**self._response, "status": "failed", "error": cause, "output": self._output}
        return frame + self._event("failed", response=response)

    def _finished(self, reply: Reply, output: list[Json]) -> Json:
        usage = {
            "input_tokens": reply.usage.prompt_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": reply.usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.usage.total_tokens,
        }
        cut = {"reason": "max_output_tokens"} if reply.finish_reason == "length" else None
        return {**self._response, "status": _status(reply), "incomplete_details": cut, "output": output, "usage": usage}

    def _part_event(self, event: str, prose: _TextItem, /, **fields: Any) -> str:
        return self._item_event(event, item_id=prose.id, content_index=0, **fields)

    def _item_event(self, event: str, /, **fields: Any) -> str:
        return self._event(event, output_index=len(self._output), **fields)

    def _event(self, event: str, /, **fields: Any) -> str:
        return named_frame(f"response.{event}", {**fields, "sequence_number": next(self._sequence)})


def _status(reply: Reply) -> str:
    return "incomplete" if reply.finish_reason == "length" else "completed"
