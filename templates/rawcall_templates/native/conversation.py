"""Puts a conversation into the shape that a template wants. All text from outside is escaped on the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CALL_MARKERS, DIALECTS, PYTHON_CALL_START, spell_value
from rawcall_templates.escaping import MarkerEscaper
from rawcall_templates.layout import Layout
from rawcall_templates.messages import Message, ToolCall
from rawcall_templates.native.frames import Frames
from rawcall_templates.native.habits import Habits
from rawcall_templates.phrasing import constant, phrase
from rawcall_templates.trials import RawMessage, assistant, tool, user
from rawcall_templates.turns import join

_PLAIN_TYPES = ("string", "number", "integer", "boolean")


class Conversation:
    def __init__(self, layout: Layout, habits: Habits, frames: Frames) -> None:
        self._layout = layout
        self._habits = habits
        markers = (*layout.markers, *frames.reply_tags, *map(str.strip, frames.stops))
        self._escape = MarkerEscaper(markers, layout.marker_patterns)
        self._escape_third_party = MarkerEscaper(
            (*markers, *frames.other_tags, *CALL_MARKERS),
            [PYTHON_CALL_START, *layout.marker_patterns],
        )

    def definitions(self, tools: Sequence[ToolSpec], plain: bool) -> list[RawMessage]:
        listed = []
        for spec in tools:
            parameters = {"type": "object", "properties": {}, **spec.parameters}
            listed.append(tool(spec.name, spec.description, _plain(parameters) if plain else parameters))
        return [_escaped(definition, self._escape_third_party) for definition in listed]

    def messages(self, messages: Sequence[Message], has_tools: bool, answer_format: str, note: str) -> list[RawMessage]:
        opening = next((index for index, message in enumerate(messages) if message.role != "system"), len(messages))
        system = [self._escape(message.text) for message in messages[:opening]]
        turns = list(self._turns(messages[opening:]))
        if note or (turns and turns[-1]["role"] == "assistant"):
            turns.append(user(self._escape(note) or phrase("continue")))
        if not turns or turns[0]["role"] != "user":
            turns.insert(0, user(""))
        if text := join(
            [*system, self._habits.instruction if has_tools else "", self._escape_third_party(answer_format)]
        ):
            turns.insert(0, {"role": "user" if self._layout.system_place == "nowhere" else "system", "content": text})
        return list(self._alternating(turns))

    def _turns(self, messages: Sequence[Message]) -> Iterator[RawMessage]:
        """Each call is followed by its result. A result that answers no call is the user's to tell."""
        asked = {call.id for message in messages for call in message.tool_calls}
        answers: dict[str | None, int] = {}
        for index, message in enumerate(messages):
            if message.role == "tool" and message.tool_call_id in asked:
                answers.setdefault(message.tool_call_id, index)
        for index, message in _with_replies_joined(messages):
            if message.role == "assistant":
                results = [
                    self._escape_third_party(messages[answers[call.id]].text)
                    if call.id in answers
                    else constant("stand_ins", "missing_result")
                    for call in message.tool_calls
                ]
                calls = [self._call(call) for call in message.tool_calls]
                yield from self._habits.exchange(
                    self._escape(message.text), self._escape(message.reasoning), calls, results
                )
            elif message.role == "system" and self._layout.system_place == "anywhere":
                yield {"role": "system", "content": self._escape(message.text)}
            elif message.role != "tool":
                yield user(self._escape(message.text))
            elif answers.get(message.tool_call_id) != index:
                text = self._escape_third_party(message.text)
                yield user(phrase("result", dialect=DIALECTS["json"], name="", call="", text=text))

    def _call(self, call: ToolCall) -> ToolCall:
        broken = call.unreadable_arguments
        arguments = call.arguments if broken is None else {"unreadable_arguments": broken}
        return ToolCall(call.id, self._escape(call.name), _escaped(arguments, self._escape))

    def _alternating(self, turns: Sequence[RawMessage]) -> Iterator[RawMessage]:
        previous = ""
        for role, group in groupby(turns, key=lambda turn: turn["role"]):
            if role == "user" and previous == "tool" and not self._habits.user_after_results:
                yield assistant(constant("stand_ins", "reply_to_results"))
            if role in ("user", "system"):
                yield {"role": role, "content": join(turn["content"] for turn in group)}
            else:
                yield from group
            previous = role


def _with_replies_joined(messages: Sequence[Message]) -> Iterator[tuple[int, Message]]:
    """Neighbouring replies are one. An empty one is none, since templates refuse it."""
    for is_reply, group in groupby(enumerate(messages), key=lambda pair: pair[1].role == "assistant"):
        if not is_reply:
            yield from group
            continue
        run = list(group)
        parts = tuple(part for _, message in run for part in message.parts)
        reply = replace(run[0][1], content=parts, tool_calls=tuple(call for _, item in run for call in item.tool_calls))
        if reply.text.strip() or reply.tool_calls:
            yield run[0][0], reply


def _escaped(value: Any, escape: MarkerEscaper) -> Any:
    if isinstance(value, Mapping):
        return {escape(key): _escaped(item, escape) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(item, escape) for item in value]
    return escape(value) if isinstance(value, str) else value


def _plain(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Each argument with a simple type and a description, which holds whatever else its schema says."""
    properties = {}
    definitions = {key: parameters[key] for key in ("$defs", "definitions") if key in parameters}
    for key, part in parameters["properties"].items():
        rest = dict(part) if isinstance(part, Mapping) else {}
        kind = rest.pop("type") if rest.get("type") in _PLAIN_TYPES else "object"
        description = str(rest.pop("description", ""))
        if '"$ref"' in spell_value(rest):
            rest, definitions = rest | definitions, {}
        properties[key] = {"type": kind, "description": f"{description} {spell_value(rest) if rest else ''}".strip()}
    return {"type": "object", "properties": properties, "required": list(parameters.get("required", ()))}
