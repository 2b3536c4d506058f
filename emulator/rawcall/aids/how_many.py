"""What is left of a request after the calls so far, and whether one more call serves it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.grounding import Source
from rawcall.aids.mentions import Mention, mentions_in
from rawcall.aids.which import Clause, is_identifier
from rawcall.aids.words import clipped
from rawcall_parsers import Tool
from rawcall_templates.dialects import Call

_JOINS = re.compile(r"\b(?:and|or|then|also|versus|vs|und|et|y|e)\b|[;&\n]|[.?!]\s|\d, ?\d", re.IGNORECASE)


@dataclass(frozen=True)
class Need:
    tool: Tool
    reason: str


class Progress:
    def __init__(self, request: str, clauses: Sequence[Clause], tools: Sequence[Tool], calls: Sequence[Call]) -> None:
        self._request = clipped(request)
        self._clauses = clauses
        self._tools = {tool.name: tool for tool in tools}
        self._calls = [call for call in calls if call.name in self._tools]
        arguments = [call.arguments for call in self._calls]
        self._mentions = mentions_in(self._request, tools, arguments)
        self.unserved = [mention for mention in self._mentions if not mention.is_in(list(map(dict, arguments)))]

    def needs(self) -> list[Need]:
        """In the order of the request: parts whose tool has not been called, and values beside ones that were used."""
        called = {call.name for call in self._calls}
        needs = [
            (clause.start, Need(clause.tool, f"{self._request[clause.start : clause.end].strip()!r:.80} is unserved"))
            for clause in self._clauses
            if clause.claims and clause.tool.name not in called
        ]
        for mention in self.unserved:
            tool = self._tool_for(mention)
            if tool is not None and any(
                self._keys_it_could_replace(mention, call) for call in self._calls_of(tool.name)
            ):
                needs.append((mention.start, Need(tool, f"{mention.text!r} is in no call yet")))
        first_for_tool = {need.tool.name: need for _, need in sorted(needs, key=lambda item: item[0], reverse=True)}
        return [need for _, need in sorted(needs, key=lambda item: item[0]) if first_for_tool[need.tool.name] is need]

    def is_advanced_by(self, call: Call, conversation: Source) -> bool:
        """Whether the call takes up something unserved, with values that are not made up."""
        earlier = self._calls_of(call.name)
        if not earlier:
            return self._starts_a_part(call, conversation)
        fresh = {
            key: value for key, value in call.arguments.items() if all(_differs(old, key, value) for old in earlier)
        }
        return any(
            mention.is_in(fresh[key])
            for mention in self.unserved
            for old in earlier
            for key in self._keys_it_could_replace(mention, old) & fresh.keys()
        )

    def _starts_a_part(self, call: Call, conversation: Source) -> bool:
        required = {key: call.arguments.get(key) for key in self._tools[call.name].parameters.get("required", ())}
        for key, value in required.items():
            # An identifier that another call has yet to fetch is made up, or borrowed from that call's own arguments.
            borrowed = any(value == old for call in self._calls for name, old in call.arguments.items() if name != key)
            if is_identifier(key) and (borrowed or conversation.support(value) < 1):
                return False
        return not required or any(conversation.support(value) >= 0.5 for value in required.values())

    def _calls_of(self, name: str) -> list[Call]:
        return [call for call in self._calls if call.name == name]

    def _tool_for(self, mention: Mention) -> Tool | None:
        clause = next((clause for clause in self._clauses if clause.start <= mention.start < clause.end), None)
        return clause.tool if clause else self._tools[self._calls[-1].name] if self._calls else None

    def _keys_it_could_replace(self, mention: Mention, call: Call) -> set[str]:
        """Arguments that hold a mention of the same kind, with an "and" or the like between the two."""
        return {
            key
            for other in self._mentions
            if (other.number is None) == (mention.number is None) and self._joined(mention, other)
            for key, value in call.arguments.items()
            if other.is_in(value)
        } | {
            key
            for key, value in call.arguments.items()
            if isinstance(value, str) and mention.number is None and self._joined(mention, self._find(value))
        }

    def _find(self, value: str) -> Mention | None:
        at = self._request.lower().find(value.lower()) if value else -1
        return Mention(at, at + len(value), value) if at >= 0 else None

    def _joined(self, one: Mention, other: Mention | None) -> bool:
        if other is None or other is one:
            return False
        first, second = sorted((one, other), key=lambda mention: mention.start)
        return bool(_JOINS.search(self._request, max(first.end - 1, 0), second.start + 1))


def _differs(call: Call, key: str, value: Any) -> bool:
    arguments: Mapping[str, Any] = call.arguments
    return bool(arguments.get(key) != value)
