"""Required values that nobody gave, and whether to ask for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.grounding import Source
from rawcall.aids.mentions import Mention, mentions_in, quotations_in
from rawcall.aids.relevance import profile_of, request_stems, telling
from rawcall.aids.which import is_identifier
from rawcall.aids.words import NUMBER, clipped, looks_foreign, number_of, stems_of, words_of
from rawcall.grammar.subschemas import choices_of, resolved
from rawcall_parsers import Call, Tool

_EXAMPLES = re.compile(r"\b(?:e\.g\b|for example|for instance|such as).*", re.IGNORECASE | re.DOTALL)
_SYMBOL = re.compile(r"[A-Z]{3,5}")
_OWN_LANGUAGE = re.compile(r"(?:source|input|from)?_?lang(?:uage)?", re.IGNORECASE)


def unexplained_in(request: str, tool: Tool, arguments: Mapping[str, Any]) -> set[str]:
    """The stems of the request that neither the tool nor the call has."""
    return telling(request_stems(request)) - Source.of_values(arguments).stems - profile_of(tool).weights.keys()


def lacks_identifier(call: Call, conversation: Source) -> bool:
    """A small model puts a made-up number, or the name or address of the thing, where its identifier belongs."""
    values = [value for key, value in call.arguments.items() if is_identifier(key)]
    return any(not any(map(str.isdigit, str(value))) or conversation.support(value) < 1 for value in values)


@dataclass(frozen=True)
class Gaps:
    """What a call's required values lack."""

    lacks: Mapping[str, float]  # by key: 0 for a value from the conversation, 1 for one from nowhere
    placeholders: frozenset[str]  # the keys whose value is the model's way of saying that it does not know
    is_meant: bool  # the request is about this tool and little else


def gaps_in(
    tool: Tool, arguments: Mapping[str, Any], request: str, mentions: Sequence[Mention], conversation: Source
) -> Gaps:
    values = {key: arguments[key] for key in tool.parameters.get("required", ()) if key in arguments}
    placeholders = frozenset(key for key, value in values.items() if _is_placeholder(tool, key, value, conversation))
    foreign, lacks = looks_foreign(request), {}
    hinted = any(foreign or mention.is_offered_by(request) for mention in mentions)
    for key, value in values.items():
        lack = 1.0 if key in placeholders else _lack_of_source(tool, key, value, conversation, hinted)
        if foreign and mentions and not is_identifier(key):
            lack *= 0.2  # the model may have translated a name
        elif not foreign and _OWN_LANGUAGE.fullmatch(key) and words_of(str(value))[:1] in (["en"], ["english"]):
            lack = 0.0
        elif lack and _is_a_symbol(value, arguments, mentions):
            lack *= 0.2
        lacks[key] = lack
    return Gaps(lacks, placeholders, _is_meant(tool, arguments, request))


def keys_to_ask_for(tool: Tool, arguments: Mapping[str, Any], request: str, conversation: Source) -> list[str]:
    """Where the request is about this tool and little else, the required values that it leaves open."""
    request = clipped(request)
    gaps = gaps_in(tool, arguments, request, (), conversation)
    bystanders = [mention.text for mention in mentions_in(request, [tool], ()) if not mention.is_offered_by(request)]
    is_meant = gaps.is_meant or _is_meant(tool, arguments, request, " ".join(bystanders))
    return [key for key, lack in gaps.lacks.items() if is_meant and lack >= 0.5]


def _is_meant(tool: Tool, arguments: Mapping[str, Any], request: str, apart_from: str = "") -> bool:
    words = telling(request_stems(request)) - set(stems_of(apart_from))
    little_else = len(unexplained_in(request, tool, arguments) & words) <= len(words) / 2
    return bool(profile_of(tool).name & words) and little_else


def _lack_of_source(tool: Tool, key: str, value: Any, conversation: Source, hinted: bool) -> float:
    """Between 0 and 1 for a value that the tool itself offers.

    A description's example is a source only where the request has `hinted` at it, with some name or number.
    """
    schema = resolved(tool.parameters["properties"].get(key), tool.parameters)
    if isinstance(value, bool) or ("default" in schema and value == schema["default"]):
        return 0.0
    lack = max(0.0, 1 - 1.5 * conversation.support(value))
    if value is None or choices_of(schema.get("items", schema), tool.parameters):
        return lack * 0.3
    description = str(schema.get("description", ""))
    offered = description if hinted else _EXAMPLES.sub("", description)
    return lack * (0.5 if lack and Source(offered).support(value) == 1 else 1.0)


def _is_a_symbol(value: Any, arguments: Mapping[str, Any], mentions: Sequence[Mention]) -> bool:
    """Such as NESN for Nestlé: capitals that start as a name does for which the call has no other use."""
    if not (isinstance(value, str) and _SYMBOL.fullmatch(value)):
        return False
    return any(mention.text[0] == value[0] and not mention.is_in(dict(arguments)) for mention in mentions)


def _is_placeholder(tool: Tool, key: str, value: Any, conversation: Source) -> bool:
    """Such as `order="my_order"` or `path="file.txt"`: the tool's own words, and nothing that anybody said."""
    if not isinstance(value, str) or any(conversation.has_number(number_of(it)) for it in NUMBER.findall(value)):
        return False
    schema = resolved(tool.parameters["properties"].get(key), tool.parameters)
    description = clipped(str(schema.get("description", "")))
    is_quoted = value.isalpha() and value in quotations_in(description)
    if value == schema.get("default") or choices_of(schema, tool.parameters) or is_quoted:
        return False
    stems, named = set(stems_of(value)), set(stems_of(key))
    if stems and (stems <= named or stems == set(stems_of(description))):
        return value.replace(" ", "").isalpha() or value not in conversation.text  # such a name was not typed by chance
    others = stems - named - profile_of(tool).name
    if not others:
        is_generic = bool(stems & named or (stems and NUMBER.search(value)))
        return is_generic and value.lower() not in conversation.text.lower()
    return others < stems and not others & conversation.stems
