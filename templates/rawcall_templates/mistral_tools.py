"""Mistral v0.3's own tool layout, in which tools, calls and results are JSON between control tokens."""

import json
from collections.abc import Sequence

from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.call_ids import short_id
from rawcall_templates.dialects import DIALECTS, spell_value
from rawcall_templates.messages import Message
from rawcall_templates.phrasing import phrase
from rawcall_templates.prompt_writer import PromptWriter
from rawcall_templates.turns import PromptTurn, join, merge, with_user_first


def mistral_messages(
    writer: PromptWriter, messages: Sequence[Message], tools: Sequence[ToolSpec], answer_format: str, note: str
) -> list[dict[str, str]]:
    """The system text and the tools go with the last user turn, as the model was trained."""
    spoken = [_turn(writer, message) for message in messages if message.role != "system"]
    turns = merge(with_user_first([turn for turn in spoken if turn.text or turn.role == "user"]))
    if turns[-1].role == "assistant":
        turns.append(PromptTurn("user", phrase("continue")))
    rendered = [turn.to_message() for turn in turns]
    request = next(message for message in reversed(rendered) if message["role"] == "user")
    system = [writer.escape(message.text) for message in messages if message.role == "system"]
    request["content"] = join([*system, answer_format, request["content"]])
    if tools:
        request["tools"] = writer.escape_third_party(spell_value([_definition(tool) for tool in tools]))
    if request is rendered[-1]:
        request["content"] = join([request["content"], note])
    elif note:
        rendered.append(PromptTurn("user", note).to_message())
    return rendered


def _turn(writer: PromptWriter, message: Message) -> PromptTurn:
    if message.role == "tool":
        result = {"content": _as_json(message.text), "call_id": short_id(message.tool_call_id or "")}
        # Escaped after it is spelled, because reading JSON can turn an escape into a marker.
        return PromptTurn("tool", writer.escape_third_party(spell_value(result)))
    if message.role == "user":
        return PromptTurn("user", writer.escape(message.text))
    calls = [
        {"name": call.name, "arguments": _as_json(call.arguments_json), "id": short_id(call.id)}
        for call in message.tool_calls
    ]
    spelled = DIALECTS["mistral"].enclose(writer.escape(spell_value(call)) for call in calls)
    return PromptTurn("assistant", writer.escape(message.text).rstrip(" ") + spelled)


def _definition(tool: ToolSpec) -> dict[str, object]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _as_json(text: str) -> object:
    try:
        value = json.loads(text)
        spell_value(value).encode()  # an escaped half of a surrogate pair loads, but cannot be written
    except (ValueError, RecursionError):
        return text
    return value
