"""The mistakes that small models make in arguments, and their cures."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from rawcall.aids.dates import restated_date
from rawcall.aids.grounding import Source, is_number, leaves
from rawcall.aids.mentions import quotations_in
from rawcall.aids.phrases import made_whole
from rawcall.aids.quantities import Quantities
from rawcall.aids.relevance import profile_of, telling
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall.grammar.subschemas import Schema, choices_of, resolved, standalone, types_of, variants
from rawcall_parsers import Tool

_LEFT_OUT = object()
_FLAG_WORDS = set(stems_of("include is has enable allow show with flag only"))
_DENIAL = re.compile(r"\b(no|not|non|without|never|less|exclud\w*|skip\w*|off|false|disabl\w*)\b|n['’]t\b", re.I)
_NEAR = 30  # characters before a word in which a denial bears on it


def amend(tool: Tool, arguments: Mapping[str, Any], request: str, conversation: Source) -> dict[str, Any]:
    request, amended = clipped(request), {}
    required = tool.parameters.get("required", ())
    cures = _Cures(tool, arguments, request, conversation)
    for key, drafted in arguments.items():
        schema = resolved(tool.parameters["properties"].get(key), tool.parameters)
        inner = _as_a_tool(schema, tool) if isinstance(drafted, dict) else None
        value = amend(inner, drafted, request, conversation) if inner else cures.cured(key, drafted, schema)
        if all(_is_invented(key, it, schema, tool, conversation) for it in (drafted, value)):
            value = _in_place_of_nothing(schema, tool, value) if key in required else _LEFT_OUT
        if value is not _LEFT_OUT:
            amended[key] = value
    return amended | dict(_Cures(tool, amended, request, conversation).overlooked())


class _Cures:
    """What the request has to offer in place of a call's values."""

    def __init__(self, tool: Tool, arguments: Mapping[str, Any], request: str, conversation: Source) -> None:
        self._tool = tool
        self._arguments = arguments
        self._request = request
        self._conversation = conversation
        self._asked = Source(request)
        self._used = Source.of_values(arguments)
        self._quantities = Quantities(request)

    def cured(self, key: str, value: Any, schema: Schema) -> Any:
        if isinstance(value, bool):
            return value or _is_asked_for(key, self._tool, self._request)
        if isinstance(value, list) and choices_of(schema.get("items"), self._tool.parameters):
            return self._choices(value, schema["items"])
        choices, description = choices_of(schema, self._tool.parameters), clipped(str(schema.get("description", "")))
        if _is_a_word(value) and not self._conversation.support(value):
            named = self._named(choices or self._examples(description))
            if len(named) == 1 and not _DENIAL.search(self._request):
                return named[0]
        if choices:
            return value
        if is_number(value):
            return self._number(key, value, description, types_of(schema, self._tool.parameters))
        if isinstance(value, str):
            is_date = schema.get("format", "date" if "date" in words_of(key) else None) == "date"
            day = restated_date(value, description, is_date, self._request)
            return day or made_whole(value, key, description, self._tool, self._request, self._used)
        return value

    def overlooked(self) -> Iterator[tuple[str, Any]]:
        """Optional flags and choices that the request names and the model left out."""
        root = self._tool.parameters
        for key, part in root["properties"].items():
            if key in self._arguments:
                continue
            schema = resolved(part, root)
            if types_of(schema, root) - {"null"} == {"boolean"} and _is_asked_for(key, self._tool, self._request):
                yield key, True
            named = self._named(choices_of(schema.get("items", schema), root))
            if named and "items" in schema:
                yield key, named
            elif len(named) == 1 and named[0] != schema.get("default"):
                yield key, named[0]

    def _choices(self, drafted: list[Any], schema: Schema) -> list[Any]:
        """Choices from nowhere are dropped, and make room for those that were passed over."""
        passed_over = [] if _DENIAL.search(self._request) else self._named(choices_of(schema, self._tool.parameters))
        least, short_forms = 0.5 if passed_over else 0, tuple(word for word in self._asked.stems if len(word) > 3)
        said = [it for it in drafted if self._conversation.support(it) > least or _is_long_for(it, short_forms)]
        kept = [item for at, item in enumerate(said) if item not in said[:at]]
        return (drafted if kept == drafted else kept + passed_over) or drafted

    def _number(self, key: str, value: float, description: str, types: set[str]) -> float:
        if any(words_of(other)[-1:] in (["unit"], ["units"]) for other in self._tool.parameters["properties"]):
            description = ""  # the call says the unit itself
        if self._conversation.support(value) or self._quantities.hold(value):
            others = [other for name, other in self._arguments.items() if name != key and is_number(other)]
            number = self._quantities.restated(value, key, description, others)
        else:
            number = self._quantities.unused_for(key, description, self._used.has_number)
        return number if number is not None and (isinstance(number, int) or "number" in types) else value

    def _examples(self, description: str) -> list[str]:
        return [it for it in dict.fromkeys(quotations_in(description)) if it.lower() in self._request.lower()]

    def _named(self, choices: Iterable[Any]) -> list[str]:
        """Those that the request has and no argument accounts for."""
        return [it for it in filter(_is_a_word, choices) if self._asked.support(it) == 1 > self._used.support(it)]


def _as_a_tool(schema: Schema, tool: Tool) -> Tool | None:
    """The fields of an object go wrong in the same ways as a call's arguments."""
    shapes = [shape for shape in variants(schema, tool.parameters) if "properties" in shape]
    return replace(tool, parameters=dict(standalone(shapes[0], tool.parameters))) if len(shapes) == 1 else None


def _is_invented(key: str, value: Any, schema: Schema, tool: Tool, conversation: Source) -> bool:
    if value is None or value == schema.get("default"):
        return False
    if isinstance(value, bool):
        return not _flag_words(key, tool) & conversation.stems
    if any(isinstance(leaf, bool) for leaf in leaves(value)):
        return False
    return conversation.support(value) < 0.5


def _in_place_of_nothing(schema: Schema, tool: Tool, value: Any) -> Any:
    """A strict schema requires even what is optional; its default or null says the same as leaving it out."""
    if "default" in schema:
        return schema["default"]
    return None if "null" in types_of(schema, tool.parameters) else value


def _is_a_word(choice: Any) -> bool:
    """A short code, such as `it-IT`, is in a request by chance."""
    return isinstance(choice, str) and any(len(word) > 2 for word in words_of(choice))


def _is_long_for(choice: Any, short_forms: tuple[str, ...]) -> bool:
    """As "temperature" is for "temp"."""
    return isinstance(choice, str) and choice.isalpha() and choice.lower().startswith(short_forms)


def _flag_words(key: str, tool: Tool) -> set[str]:
    words = set(stems_of(key)) - _FLAG_WORDS
    return (telling(words) - profile_of(tool).name) or words


def _is_asked_for(key: str, tool: Tool, request: str) -> bool:
    words = _flag_words(key, tool)
    if not words or not words <= set(stems_of(request)):
        return False
    places = [match for match in re.finditer(r"\w+", request) if words.intersection(stems_of(match[0]))]
    return not any(_DENIAL.search(request, max(0, place.start() - _NEAR), place.end() + _NEAR // 2) for place in places)
