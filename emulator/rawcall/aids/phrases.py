"""A name or a quotation that a model has copied only in part, made whole again."""

import re

from rawcall.aids.grounding import Source
from rawcall.aids.words import stems_of, words_of
from rawcall_parsers import Tool

_REGIONS = {"state", "country", "province", "region"}
_BARE_NAMES = {"city", "town", "county", "name"}
_LONGEST_NAME = 40
_SECOND_NAME = r", [A-Z]\w+(?: [A-Z]\w+)?"
_THIRD_NAME = r" [A-Z]|,? (?:and |or )?[A-Z]"


def made_whole(value: str, key: str, description: str, tool: Tool, request: str, used: Source) -> str:
    if value.startswith(" ") and f" {value}" not in request and value[1:2].isupper():
        value = value[1:]  # the space belongs to the name's first token
    if value.endswith((".", "!", "?")):
        return _whole_quotation(value, request)
    if not value[:1].isupper() or len(value) > _LONGEST_NAME:
        return value
    value = _whole_name(value, key, request, used)
    return _with_its_region(value, request) if _may_hold_a_region(key, description, tool) else value


def _whole_quotation(value: str, request: str) -> str:
    """A small model stops copying at the end of a sentence."""
    found = re.search(rf"""(?<!\w)(['"])({re.escape(value)}(?: .+?)??)\1(?!\w)""", request)
    return found[2] if found else value


def _whole_name(value: str, key: str, request: str, used: Source) -> str:
    """Not where the rest belongs to another argument, or only says what the parameter is: "Ashby District"."""
    rests = set(re.findall(rf"\b{re.escape(value)}\b((?: [A-Z][a-z]+\b)*)", request))
    rest = rests.pop() if len(rests) == 1 else ""
    said = used.support(rest) or any(word in key.lower().replace("_", "") for word in stems_of(rest))
    return value if said or not stems_of(rest) else value + rest


def _may_hold_a_region(key: str, description: str, tool: Tool) -> bool:
    """Not where the region has a parameter of its own, or the schema asks for a bare name."""
    others = {word for other in tool.parameters["properties"] if other != key for word in words_of(other)}
    if others & _REGIONS:
        return False
    return _BARE_NAMES.isdisjoint(words_of(key)) or not _REGIONS.isdisjoint(words_of(description))


def _with_its_region(value: str, request: str) -> str:
    """ "Paris, Texas" is not "Paris". A third name after the second makes it a list instead."""
    found = re.search(rf"\b(?:in|near|at|to|from|for) ({re.escape(value)}{_SECOND_NAME})\b(?!{_THIRD_NAME})", request)
    return found[1] if found else value
