"""What is left of a request after the calls so far, and whether one more call serves it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from rawcall.aids.grounding import Source
from rawcall.aids.mentions import Mention, mentions_in
from rawcall.aids.which import Part, is_identifier
from rawcall.aids.words import clipped
from rawcall_parsers import Tool
from rawcall_templates.dialects import CallLike as Call

_JOINS = re.compile(r"\b(?:and|or|then|also|versus|vs|und|et|y|e)\b|[,;&\n]|[.?!]\s", re.IGNORECASE)
_LIST_GOES_ON = re.compile(r",? (?:and|or) |, [A-Z]")
_MOST_MENTIONS = 48  # more is a document, and not a list of things to do


class Step(Protocol):
    @property
    def call(self) -> Call: ...

    @property
    def result(self) -> str: ...


@dataclass(frozen=True)
class Need:
    tool: Tool
    reason: str


class Progress:
    def __init__(
        self, request: str, parts: Sequence[Part], tools: Sequence[Tool], calls: Sequence[Call], conversation: Source
    ) -> None:
        self._request = clipped(request)
        self._tools = {tool.name: tool for tool in tools}
        self._calls = [call for call in calls if call.name in self._tools]
        self._parts = parts or [Part(0, self._request, self._tools[call.name]) for call in self._calls[-1:]]
        self._conversation = conversation
        arguments = [dict(call.arguments) for call in self._calls]
        self._mentions = mentions_in(self._request, tools, arguments)[:_MOST_MENTIONS]
        self._unserved = [mention for mention in self._mentions if not mention.is_in(arguments)]

    def needs(self) -> list[Need]:
        """Parts whose tool has not been called, then values that stand beside ones which were used."""
        untouched = [part for part in self._parts if not self._calls_of(part.tool.name)]
        needs = {part.tool.name: Need(part.tool, f"{part.text.strip()!r:.80} is unserved") for part in untouched}
        for mention in self._unserved:
            for part in self._parts:
                inside = 0 <= mention.start - part.start < len(part.text)
                if inside and part.tool.name not in needs and self._keys_to_replace(mention, part.tool.name):
                    needs[part.tool.name] = Need(part.tool, f"{mention.text!r} is in no call yet")
        return list(needs.values())

    def is_advanced_by(self, call: Call) -> bool:
        """Whether the call takes up something unserved, with values that are not made up."""
        if not self._calls_of(call.name):
            return self._starts_a_part(call)
        fresh, required = self._fresh(call), self._tools[call.name].parameters.get("required", ())
        if any(isinstance(fresh.get(key), str) and not self._conversation.support(fresh[key]) for key in required):
            return False
        return any(
            mention.is_in(fresh[key])
            for mention in self._unserved
            for key in self._keys_to_replace(mention, call.name) & fresh.keys()
        )

    def is_varied_by(self, call: Call) -> bool:
        """Whether the call is an earlier one over again with other values from the conversation."""
        fresh = [value for value in self._fresh(call).values() if not isinstance(value, bool)]
        return bool(self._calls_of(call.name)) and all(self._conversation.support(value) >= 0.5 for value in fresh)

    def _starts_a_part(self, call: Call) -> bool:
        required = {key: call.arguments.get(key) for key in self._tools[call.name].parameters.get("required", ())}
        for key, value in required.items():
            # An identifier that another call has yet to fetch is made up, or borrowed from that call's own arguments.
            borrowed = any(value == old for call in self._calls for name, old in call.arguments.items() if name != key)
            if is_identifier(key) and (borrowed or self._conversation.support(value) < 1):
                return False
        return not required or any(self._conversation.support(value) >= 0.5 for value in required.values())

    def _calls_of(self, name: str) -> list[Call]:
        return [call for call in self._calls if call.name == name]

    def _fresh(self, call: Call) -> dict[str, Any]:
        earlier = self._calls_of(call.name)
        return {
            key: value for key, value in call.arguments.items() if all(it.arguments.get(key) != value for it in earlier)
        }

    def _keys_to_replace(self, mention: Mention, tool: str) -> set[str]:
        """Arguments that hold something of the same kind as the mention, with an "and" or the like between the two."""
        alike = [other for other in self._mentions if (other.number is None) == (mention.number is None)]
        beside = [other for other in alike if other is not mention and self._joined(mention, other)]
        keys = set()
        for call in self._calls_of(tool)[-2:]:
            for key, value in call.arguments.items():
                at = self._request.lower().find(value.lower()) if isinstance(value, str) and value else -1
                quoted = (
                    at >= 0 and mention.number is None and self._joined(mention, Mention(at, at + len(value), value))
                )
                if quoted or any(other.is_in(value) for other in beside):
                    keys.add(key)
        return keys

    def _joined(self, one: Mention, other: Mention) -> bool:
        first, second = sorted((one, other), key=lambda mention: mention.start)
        if self._request[first.end : second.start] == ", " and one.number is None:
            return bool(_LIST_GOES_ON.match(self._request, second.end))  # or else it is a town and its region
        return bool(_JOINS.search(self._request, first.end, second.start))


def needs_met_by(steps: Sequence[Step], waiting: Sequence[Tool]) -> list[Need]:
    """Of tools that were waiting for an identifier, those not yet called for which the last result has one."""
    called, result = {step.call.name for step in steps}, Source(clipped(steps[-1].result))
    return [
        Need(tool, "a result has the identifier that it needs")
        for tool in waiting
        if tool.name not in called
        and any(is_identifier(key) and result.support(key) >= 0.5 for key in tool.parameters["required"])
    ]


def takes_its_values_from(steps: Sequence[Step], call: Call) -> bool:
    """Whether all that is new in the call is what the latest calls returned."""
    results = Source("\n".join(clipped(step.result) for step in steps[-8:]))
    used = [value for step in steps for value in step.call.arguments.values()]
    fresh = [value for value in call.arguments.values() if value not in used]
    return bool(fresh) and all(results.support(value) == 1 for value in fresh)
