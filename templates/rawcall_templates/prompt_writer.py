"""Words each piece of a prompt. All text from outside passes through here, and is escaped on the way."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CALL_MARKERS, PYTHON_CALL_START, Dialect, spell_value
from rawcall_templates.escaping import MarkerEscaper
from rawcall_templates.history import read_messages
from rawcall_templates.layout import Layout
from rawcall_templates.messages import Message, ToolCall
from rawcall_templates.phrasing import constant, phrase
from rawcall_templates.signatures import one_line, signature_of, type_of
from rawcall_templates.turns import PromptTurn, join

ToolPlaces = Mapping[int, Sequence[ToolSpec]]


def describe_answer(schema: Mapping[str, Any]) -> str:
    """Not escaped yet."""
    shape, definitions = type_of(schema)
    return phrase("answer", shape="" if shape in ("any", "dict") else shape, definitions=definitions)


def offered(tools: ToolPlaces) -> list[ToolSpec]:
    """Each tool once, for a layout that lists them all in one place."""
    return list({tool.name: tool for index in sorted(tools) for tool in tools[index]}.values())


class PromptWriter:
    def __init__(self, layout: Layout, dialect: Dialect) -> None:
        self._dialect = dialect
        self.size = 20 * (len(layout.template.source) + sum(map(len, layout.markers)))  # roughly, in bytes
        self.escape = MarkerEscaper(layout.markers, layout.marker_patterns)
        # Results and descriptions come from third parties, which may not imitate a call or a result either.
        result_markers = (*dialect.stops, *constant("markers", "result_closers"))
        self.escape_third_party = MarkerEscaper(
            (*layout.markers, *CALL_MARKERS, *map(str.strip, result_markers)),
            [PYTHON_CALL_START, *layout.marker_patterns],
        )

    @cached_property
    def instruction(self) -> PromptTurn:
        return PromptTurn("system", phrase("instruction", dialect=self._dialect))

    @cached_property
    def examples(self) -> tuple[PromptTurn, ...]:
        """Worded by the same code as a real conversation, so that the two cannot differ."""
        examples = constant("examples", "conversation")
        tools = {index: [ToolSpec(**tool) for tool in item.get("tools", ())] for index, item in enumerate(examples)}
        return tuple(self.turns(read_messages(examples), tools))

    def turns(self, messages: Sequence[Message], tools: ToolPlaces) -> list[PromptTurn]:
        """A turn for each message, with results on the user's side, and reasoning only since the user last spoke."""
        calls = {call.id: call for message in messages for call in message.tool_calls}
        round_start = max((index for index, message in enumerate(messages) if message.role == "user"), default=-1)
        turns: list[PromptTurn] = []
        for index, message in _with_results_in_call_order(messages, list(calls)):
            described = self._descriptions(tools.get(index, ()))
            if message.role == "assistant":
                reasoning = self.escape(message.reasoning) if index > round_start else ""
                turns += [PromptTurn("user", _offer(described, ""))] if described else []
                if text := self._reply(message):
                    turns.append(PromptTurn("assistant", text, reasoning))
            elif message.role != "tool":
                text = _offer(described, self.escape(message.text))
                if text or message.role == "user":
                    turns.append(PromptTurn(message.role, text))
            else:
                result = self._result(message, calls.get(message.tool_call_id or ""))
                turns.append(PromptTurn("user", join([_offer(described, ""), result])))
        if described := self._descriptions(tools.get(len(messages), ())):
            turns.append(PromptTurn("user", _offer(described, "")))
        return turns

    def _reply(self, message: Message) -> str:
        text = self.escape(message.text)
        calls = self._dialect.enclose(self._call(call) for call in message.tool_calls)
        return f"{text.rstrip()}\n{calls}" if calls and text.strip() else calls or text

    def _call(self, call: ToolCall) -> str:
        # Broken arguments are shown as one string, so that the model never sees a broken call to imitate.
        broken = call.unreadable_arguments
        arguments = call.arguments if broken is None else {"unreadable_arguments": broken}
        return self.escape(self._dialect.spell_call(call.name, arguments))

    def _result(self, message: Message, call: ToolCall | None) -> str:
        return phrase(
            "result",
            dialect=self._dialect,
            name=self.escape_third_party(one_line(message.name)),
            call=self._call(call) if call else "",
            text=self.escape_third_party(message.text),
        )

    def _descriptions(self, tools: Sequence[ToolSpec]) -> list[str]:
        described = (
            _describe(self._dialect, tool.name, tool.description, spell_value(tool.parameters)) for tool in tools
        )
        return list(map(self.escape_third_party, described))


@bounded_cache(megabytes=8)
def _describe(dialect: Dialect, name: str, description: str, parameters: str) -> str:
    signature = signature_of(json.loads(parameters))
    return phrase("tool", dialect=dialect, name=name, description=one_line(description), **vars(signature))


def _offer(descriptions: list[str], text: str) -> str:
    return phrase("offer", tools=descriptions, text=text) if descriptions else text


def _with_results_in_call_order(messages: Sequence[Message], call_ids: list[str]) -> list[tuple[int, Message]]:
    """The model sees no ids, so only the order tells it which result answers which call."""
    ranks: dict[str | None, int] = {call_id: rank for rank, call_id in enumerate(call_ids)}
    places: list[tuple[int, int, int]] = []
    run_start = 0
    for index, message in enumerate(messages):
        if message.role == "tool":
            places.append((run_start, ranks.get(message.tool_call_id, len(ranks)), index))
        else:
            run_start = index
            places.append((run_start, -1, index))
    return [(index, messages[index]) for _, _, index in sorted(places)]
