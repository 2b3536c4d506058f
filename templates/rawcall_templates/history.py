"""Reads a conversation as callers send it."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from rawcall_parsers.errors import RequestError
from rawcall_templates.call_ids import pair_results
from rawcall_templates.messages import Message, Part, ReasoningPart, Role, TextPart, ToolCall

_ROLES: Mapping[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
# A part's type, to the field that holds its text and the kind of part that it becomes.
_PARTS: Mapping[str, tuple[str, type[Part]]] = {
    "text": ("text", TextPart),
    "input_text": ("text", TextPart),
    "output_text": ("text", TextPart),
    "refusal": ("refusal", TextPart),
    "reasoning": ("text", ReasoningPart),
    "thinking": ("thinking", ReasoningPart),
}


def read_messages(raw: object) -> tuple[Message, ...]:
    """Read a user's text, or a list of OpenAI messages and `Message` objects. Reading twice changes nothing."""
    if isinstance(raw, str):
        raw = [Message("user", raw)]
    if not isinstance(raw, list | tuple):
        raise RequestError(f"messages must be a string or a list, not {_kind(raw)}")
    if not raw:
        raise RequestError("messages is empty: send at least one")
    return pair_results([_read_message(item, f"messages[{index}]") for index, item in enumerate(raw)])


def _read_message(item: object, where: str) -> Message:
    fields = _fields(item, where)
    spelled_role = _text(fields.get("role"), f"{where}.role")
    role = _ROLES.get(spelled_role)
    if role is None:
        raise RequestError(f"{where} has the unknown role {spelled_role[:40]!r}: use one of {', '.join(_ROLES)}")
    if role in ("system", "user") and fields.get("content") is None:
        raise RequestError(f"{where} has no content")
    content = _read_content(fields.get("content"), f"{where}.content")
    if role == "assistant":
        return Message(role, _add_side_fields(content, fields, where), _read_calls(fields, where))
    if fields.get("tool_calls"):
        raise RequestError(f"{where} has tool_calls, which only an assistant's message may have")
    if role == "tool":
        call_id = _read_id(fields.get("tool_call_id"), f"{where}.tool_call_id")
        name = _optional_text(fields.get("name"), f"{where}.name")
        return Message(role, content, tool_call_id=call_id or None, name=name or None)
    return Message(role, content)


def _read_content(content: object, where: str) -> str | tuple[Part, ...]:
    if content is None or isinstance(content, str):
        return _optional_text(content, where)
    if not isinstance(content, list | tuple):
        raise RequestError(f"{where} must be a string or a list of parts, not {_kind(content)}")
    return tuple(_read_part(part, f"{where}[{index}]") for index, part in enumerate(content))


def _read_part(part: object, where: str) -> Part:
    if isinstance(part, str):
        return TextPart(_text(part, where))
    if isinstance(part, TextPart | ReasoningPart):
        _text(part.text, where)
        return part
    fields = _fields(part, where)
    kind = _text(fields.get("type"), f"{where}.type")
    if kind not in _PARTS:
        raise RequestError(f"{where} is a part of type {kind[:40]!r}, but the model reads only text")
    key, part_type = _PARTS[kind]
    return part_type(_text(fields.get(key), f"{where}.{key}"))


def _add_side_fields(content: str | tuple[Part, ...], fields: Mapping[str, Any], where: str) -> str | tuple[Part, ...]:
    """Reasoning and a refusal arrive beside the content, and become parts of it."""
    if fields.get("audio"):
        raise RequestError(f"{where} has audio, but the model reads only text")
    key = "reasoning" if isinstance(fields.get("reasoning"), str) else "reasoning_content"
    reasoning = _optional_text(fields.get(key), f"{where}.{key}")
    refusal = _optional_text(fields.get("refusal"), f"{where}.refusal")
    if not reasoning and not refusal:
        return content
    parts = (ReasoningPart(reasoning), *Message("assistant", content).parts, TextPart(refusal))
    return tuple(part for part in parts if part.text)


def _read_calls(fields: Mapping[str, Any], where: str) -> tuple[ToolCall, ...]:
    calls = fields.get("tool_calls")
    if calls is not None and not isinstance(calls, list | tuple):
        raise RequestError(f"{where}.tool_calls must be a list, not {_kind(calls)}")
    if calls:
        return tuple(_read_call(call, f"{where}.tool_calls[{index}]") for index, call in enumerate(calls))
    if fields.get("function_call") is not None:
        return (_read_call(fields["function_call"], f"{where}.function_call"),)
    return ()


def _read_call(call: object, where: str) -> ToolCall:
    fields = _fields(call, where)
    call_id = _read_id(fields.get("id"), f"{where}.id")
    if "function" in fields:
        where = f"{where}.function"
        fields = _fields(fields["function"], where)
    name = _optional_text(fields.get("name"), f"{where}.name")
    if not name:
        raise RequestError(f"{where} names no function")
    arguments = fields.get("unreadable_arguments") or fields.get("arguments")
    spelled = _spell_arguments(arguments, f"{where}.arguments")
    readable = _read_arguments(spelled)
    return ToolCall(call_id, name, {}, spelled) if readable is None else ToolCall(call_id, name, readable)


def _spell_arguments(arguments: object, where: str) -> str:
    if arguments is None or isinstance(arguments, str):
        return _text(arguments, where) if arguments and arguments.strip() else "{}"
    try:
        spelled = json.dumps(dict(arguments) if isinstance(arguments, Mapping) else arguments, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise RequestError(f"{where} is not JSON: {error}") from None
    return _text(spelled, where)


def _read_arguments(spelled: str) -> dict[str, Any] | None:
    try:
        arguments = json.loads(spelled)
        # NaN and an escaped half of a surrogate pair both load, but cannot be written again.
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _read_id(value: object, where: str) -> str:
    return str(value) if type(value) is int else _optional_text(value, where)


def _fields(value: object, where: str) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, Message | ToolCall):
        return vars(value)
    if isinstance(value, BaseModel):  # the OpenAI SDK's own message objects
        return dict(value)
    raise RequestError(f"{where} must be an object, not {_kind(value)}")


def _text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise RequestError(f"{where} must be a string, not {_kind(value)}")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise RequestError(f"{where} is not valid Unicode: a lone surrogate at character {error.start}") from None
    return value


def _optional_text(value: object, where: str) -> str:
    return "" if value is None else _text(value, where)


def _kind(value: object) -> str:
    return "null" if value is None else type(value).__name__
