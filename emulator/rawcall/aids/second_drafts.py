"""Values that a small model does better to write again, with only the request's own to choose from."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from rawcall.aids.grounding import Source, is_number
from rawcall.aids.mentions import mentions_in
from rawcall.aids.missing import unexplained_in
from rawcall.aids.which import is_identifier
from rawcall.aids.words import NUMBER, clipped, looks_foreign, number_of, stems_of
from rawcall.grammar.subschemas import choices_of, resolved
from rawcall_parsers import Tool

_WORD = re.compile(r"\w+(?:[-'’./@+&]\w+)*")
_LONGEST_PHRASE = 5  # words
_MOST_PHRASES = 128  # with more, the request is a document, and one of them would fit by chance
_MOST_DOUBT = 3.0  # one chance in twenty for each token of a phrase; a stray word or name has to be likelier
_LEAST_DOUBT = 0.05  # a value that the model was surer of has no rival
_NO_PHRASE = re.compile(r"[\d@]|://|\A[A-Z]{2,5}\Z")  # the model knows that a date, an address or a code belongs here


def with_numbers_from(request: str, tool: Tool, arguments: Mapping[str, Any], conversation: Source) -> Tool | None:
    """The tool with each miscopied number limited to those of the request that are still unused, if there are any."""
    used = Source.of_values(arguments)
    unused = [number for digits in NUMBER.findall(clipped(request)) if not used.has_number(number := number_of(digits))]
    properties = dict(tool.parameters["properties"])
    for key, value in arguments.items():
        if is_number(value) and value and key in properties and not conversation.has_number(value):
            digits = str(abs(value)).strip("0.")
            if alike := [number for number in unused if str(number).strip("0.") == digits and number.is_integer()]:
                properties[key] = {"enum": sorted({int(number) if value > 0 else -int(number) for number in alike})}
    changed = properties != tool.parameters["properties"]
    return replace(tool, parameters={**tool.parameters, "properties": properties}) if changed else None


@dataclass(frozen=True)
class Rewording:
    """A call's texts from nowhere, and the request's unused phrases that might take their place."""

    tool: Tool  # allows the call as it is, but with a phrase for each of the keys
    keys: list[str]
    required: Collection[str]
    phrases: Mapping[str, str]  # from each spelling that the tool allows to the request's
    names: Mapping[str, bool]  # whether each is offered as a value

    def taken(self, arguments: Mapping[str, Any], doubts: Mapping[str, float]) -> dict[str, str]:
        """The phrases of a second draft that the model was ready enough to write, each in one place."""
        taken: dict[str, str] = {}
        for key in sorted(self.keys, key=lambda key: doubts.get(key, 0.0)):
            phrase = self.phrases.get(str(arguments.get(key)), "")
            is_apt = self.names.get(phrase, key in self.required)
            # A phrase with no doubt at all was forced on the model.
            is_likely = 0 < doubts.get(key, 0.0) <= (_MOST_DOUBT if is_apt else _MOST_DOUBT / 2)
            if phrase and is_likely and not Source.of_values(taken).support(phrase):
                taken[key] = phrase
        return taken


def rewording_of(
    request: str, tool: Tool, arguments: Mapping[str, Any], doubts: Mapping[str, float], conversation: Source
) -> Rewording | None:
    unsure = (key for key, doubt in doubts.items() if doubt > _LEAST_DOUBT)
    keys = [key for key in unsure if _is_text_from_nowhere(tool, key, arguments, conversation)]
    if not keys or looks_foreign(clipped(request)):  # of whose words the tool explains none
        return None
    request, kept = clipped(request), {key: value for key, value in arguments.items() if key not in keys}
    found = list(islice(_phrases_in(request, unexplained_in(request, tool, kept), kept), _MOST_PHRASES + 1))
    if not 0 < len(found) <= _MOST_PHRASES:
        return None
    phrases = {first + phrase[1:]: phrase for phrase in found for first in (phrase[0].lower(), phrase[0].upper())}
    properties = {key: {"enum": list(phrases) if key in keys else [value]} for key, value in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    names = {mention.text: mention.is_offered_by(request) for mention in mentions_in(request, [tool], ())}
    return Rewording(replace(tool, parameters=parameters), keys, tool.parameters.get("required", ()), phrases, names)


def _is_text_from_nowhere(tool: Tool, key: str, arguments: Mapping[str, Any], conversation: Source) -> bool:
    value, schema = arguments[key], resolved(tool.parameters["properties"].get(key), tool.parameters)
    if not isinstance(value, str) or is_identifier(key):
        return False
    if choices_of(schema, tool.parameters) or "format" in schema:
        return False
    borrowed = any(is_number(other) and str(other) == value for other in arguments.values())
    return borrowed or (not _NO_PHRASE.search(value) and conversation.support(value) < 0.5)


def _phrases_in(request: str, unexplained: set[str], kept: Mapping[str, Any]) -> Iterator[str]:
    """Runs of words that start and end with an unexplained one, and take in no other argument's value."""
    used, words = Source.of_values(kept).stems, list(_WORD.finditer(request))
    is_edge = [not unexplained.isdisjoint(stems_of(word[0])) for word in words]
    for start, first in enumerate(words):
        for end in range(start, min(start + _LONGEST_PHRASE, len(words)) if is_edge[start] else start):
            last = words[end]
            if used.intersection(stems_of(last[0])) or (
                end > start and request[words[end - 1].end() : last.start()] != " "
            ):
                break
            if is_edge[end]:
                yield request[first.start() : last.end()]
