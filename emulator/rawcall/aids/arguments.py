"""The mistakes that small models make in arguments, and their cures."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rawcall.aids.grounding import Source, is_number, leaves
from rawcall.aids.relevance import profile_of, telling
from rawcall.aids.words import NUMBER, clipped, number_of, stems_of, words_of
from rawcall.grammar.subschemas import Schema, choices_of, resolved, types_of
from rawcall_parsers import Tool

_LEFT_OUT = object()
_FLAG_WORDS = set(stems_of("include is has enable allow show with flag only"))
_DENIAL = re.compile(r"\b(no|not|non|without|never|less|exclud\w*|skip\w*|off|false|disabl\w*)\b|n['’]t\b", re.I)
_REGIONS = {"state", "country", "province", "region"}
_BARE_NAMES = {"city", "town", "county", "name"}
_NEAR = 30  # characters before a word in which a denial bears on it


def amend(tool: Tool, arguments: Mapping[str, Any], request: str, conversation: Source) -> dict[str, Any]:
    request, amended = clipped(request), {}
    required = tool.parameters.get("required", ())
    for key, value in arguments.items():
        schema = resolved(tool.parameters["properties"].get(key), tool.parameters)
        if isinstance(value, bool):
            value = value or _is_asked_for(key, tool, request)
        elif isinstance(value, list) and choices_of(schema.get("items"), tool.parameters):
            named = [item for at, item in enumerate(value) if conversation.support(item) and item not in value[:at]]
            value = named or value
        elif _is_a_word(value) and not conversation.support(value) and choices_of(schema, tool.parameters):
            named = _choices_named(schema, tool, arguments, request)
            value = named[0] if len(named) == 1 and not _DENIAL.search(request) else value
        elif isinstance(value, str) and _may_hold_a_region(key, schema, tool):
            value = _with_its_region(value, request)
        if _is_invented(key, value, schema, tool, conversation):
            value = _in_place_of_nothing(schema, tool, value) if key in required else _LEFT_OUT
        if value is not _LEFT_OUT:
            amended[key] = value
    return amended | dict(_overlooked(tool, amended, request))


def with_numbers_from(request: str, tool: Tool, arguments: Mapping[str, Any], conversation: Source) -> Tool | None:
    """The tool with each miscopied number limited to those of the request that are still unused, if there are any."""
    used = Source(" ".join(str(leaf) for leaf in leaves(dict(arguments))))
    unused = [number for digits in NUMBER.findall(clipped(request)) if not used.has_number(number := number_of(digits))]
    properties = dict(tool.parameters["properties"])
    for key, value in arguments.items():
        if is_number(value) and value and key in properties and not conversation.has_number(value):
            digits = str(abs(value)).strip("0.")
            if alike := [number for number in unused if str(number).strip("0.") == digits and number.is_integer()]:
                properties[key] = {"enum": sorted({int(number) if value > 0 else -int(number) for number in alike})}
    changed = properties != tool.parameters["properties"]
    return replace(tool, parameters={**tool.parameters, "properties": properties}) if changed else None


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


def _overlooked(tool: Tool, arguments: Mapping[str, Any], request: str) -> Iterator[tuple[str, Any]]:
    """Optional flags and choices that the request names and the model left out."""
    for key, part in tool.parameters["properties"].items():
        if key in arguments:
            continue
        schema = resolved(part, tool.parameters)
        if types_of(schema, tool.parameters) - {"null"} == {"boolean"} and _is_asked_for(key, tool, request):
            yield key, True
        named = _choices_named(schema.get("items", schema), tool, arguments, request)
        if named and "items" in schema:
            yield key, named
        elif len(named) == 1 and named[0] != schema.get("default"):
            yield key, named[0]


def _choices_named(schema: Schema, tool: Tool, arguments: Mapping[str, Any], request: str) -> list[str]:
    """Those that the request has and no argument accounts for."""
    if not (listed := list(filter(_is_a_word, choices_of(schema, tool.parameters)))):
        return []
    source, used = Source(request), Source(" ".join(map(str, leaves(dict(arguments)))))
    return [choice for choice in listed if source.support(choice) == 1 > used.support(choice)]


def _is_a_word(choice: Any) -> bool:
    """A short code, such as `it-IT`, is in a request by chance."""
    return isinstance(choice, str) and any(len(word) > 2 for word in words_of(choice))


def _flag_words(key: str, tool: Tool) -> set[str]:
    words = set(stems_of(key)) - _FLAG_WORDS
    return (telling(words) - profile_of(tool).name) or words


def _is_asked_for(key: str, tool: Tool, request: str) -> bool:
    words = _flag_words(key, tool)
    if not words or not words <= set(stems_of(request)):
        return False
    places = [match for match in re.finditer(r"\w+", request) if words.intersection(stems_of(match[0]))]
    return not any(_DENIAL.search(request, max(0, place.start() - _NEAR), place.end() + _NEAR // 2) for place in places)


def _may_hold_a_region(key: str, schema: Schema, tool: Tool) -> bool:
    """Not where the region has a parameter of its own, or the schema asks for a bare name."""
    others = {word for other in tool.parameters["properties"] if other != key for word in words_of(other)}
    if choices_of(schema, tool.parameters) or others & _REGIONS:
        return False
    description = str(schema.get("description", ""))
    return _BARE_NAMES.isdisjoint(words_of(key)) or not _REGIONS.isdisjoint(words_of(description))


def _with_its_region(value: str, request: str) -> str:
    """ "Paris, Texas" is not "Paris". A third name after the second makes it a list instead."""
    if not value[:1].isupper() or len(value) > 40:
        return value
    place = (
        rf"\b(?:in|near|at|to|from|for) ({re.escape(value)}, [A-Z]\w+(?: [A-Z]\w+)?)\b(?! [A-Z]|,? (?:and |or )?[A-Z])"
    )
    found = re.search(place, request)
    return found[1] if found else value
