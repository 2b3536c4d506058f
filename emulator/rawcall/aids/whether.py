"""Whether a drafted call should be made: the evidence, and what it adds up to."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

from rawcall.aids.grounding import Source, leaves
from rawcall.aids.relevance import profile_of, request_stems, telling
from rawcall.aids.words import looks_english
from rawcall.grammar.subschemas import choices_of, resolved
from rawcall_parsers import Tool


@dataclass(frozen=True)
class Evidence:
    inclination: float  # the model's own log-odds of opening a call
    match: float  # how much of the request's wording the tool shares, from 0 to 1
    named: float  # how much of the tool's name the request has, from 0 to 1
    unexplained: float  # how much of the request is in neither the tool nor the arguments, from 0 to 1
    invented: float  # how badly the worst required value lacks a source, from 0 to 1
    copied: float  # how many values come from the conversation, from 0 to 1
    doubt: float  # how unsure the model was of its least sure required value

    @property
    def confidence(self) -> float:
        score = _BIAS + sum(weight * value for weight, value in zip(_WEIGHTS, astuple(self), strict=True))
        return 1 / (1 + math.exp(-score))


_BIAS = 0.0
_WEIGHTS = (1.0, 2.0, 2.0, -2.0, -3.0, 2.0, -1.0)
_SUREST = 6.0


def weigh(
    tool: Tool,
    arguments: Mapping[str, Any],
    doubts: Mapping[str, float],
    inclination: float,
    request: str,
    conversation: Source,
) -> Evidence:
    profile, stems = profile_of(tool), request_stems(request)
    values = Source(" ".join(str(leaf) for leaf in leaves(dict(arguments))))
    open_words = telling(stems) - values.stems
    match = min(profile.strength(stems) / 3, 1.0)
    named = len(profile.name & stems) / len(profile.name) if profile.name else match
    unexplained = len(open_words - profile.weights.keys()) / max(len(telling(stems)), 1)
    if not looks_english(request):
        match, named, unexplained = max(match, 0.5), max(named, 0.5), min(unexplained, 0.3)
    required = [key for key in tool.parameters.get("required", ()) if key in arguments]
    return Evidence(
        inclination=max(-_SUREST, min(inclination, _SUREST)),
        match=match,
        named=named,
        unexplained=unexplained,
        invented=max((lack_of_source(tool, key, arguments[key], conversation) for key in required), default=0.0),
        copied=min(sum(conversation.support(value) >= 0.75 for value in arguments.values()) / 3, 1.0),
        doubt=min(max((doubts.get(key, 0.0) for key in required), default=0.0), 2.0),
    )


def lack_of_source(tool: Tool, key: str, value: Any, conversation: Source) -> float:
    """0 for a value from the conversation, 1 for one from nowhere, and between for one that the tool itself offers."""
    schema = resolved(tool.parameters["properties"].get(key), tool.parameters)
    if isinstance(value, bool) or ("default" in schema and value == schema["default"]):
        return 0.0
    lack = max(0.0, 1 - 1.5 * conversation.support(value))
    if value is None or choices_of(schema.get("items", schema), tool.parameters):
        return lack * 0.3
    return lack * (0.7 if Source(str(schema.get("description", ""))).support(value) == 1 else 1.0)
