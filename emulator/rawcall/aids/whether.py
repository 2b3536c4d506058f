"""Whether a drafted call should be made: the evidence, and what it adds up to."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rawcall.aids.grounding import Source
from rawcall.aids.mentions import mentions_in
from rawcall.aids.relevance import profile_of, request_stems, telling
from rawcall.aids.topic import courtesy_of
from rawcall.aids.which import is_identifier
from rawcall.aids.words import clipped, looks_foreign, stems_of
from rawcall.grammar.subschemas import choices_of, resolved
from rawcall_parsers import Call, Tool

# "Tell me" introduces any question. "My" or "right now" ties one to facts that no model has.
_SITUATED = re.compile(
    r"\b(?:i|my|we|our|now|today|tonight|tomorrow|current(?:ly)?|latest|still|yet)\b|(?<!tell )(?<!give )\bme\b",
    re.IGNORECASE,
)
_GENERAL_QUESTION = re.compile(r"\W*(?:who|why|which|what|when|how (?:to|do|many)|explain|write)\b", re.IGNORECASE)
_EXAMPLES = re.compile(r"\b(?:e\.g\b|for example|for instance|such as).*", re.IGNORECASE | re.DOTALL)
# Shown a tool, a weak model leans to a call this much whatever the request: only what lies outside is an opinion.
_HABIT = (-1.0, 3.0)
_SUREST = 6.0
_MOST_DOUBT = 2.0


@dataclass(frozen=True)
class Evidence:
    """All but the first and the last run from 0 to 1."""

    inclination: float  # the model's own log-odds of opening a call, beyond its habit
    match: float  # how much of the request's wording the tool shares
    named: float  # how much of the tool's name the request has
    situated: float  # it is about the speaker or the present
    general: float  # it reads as a question of general knowledge, with words that the call leaves unexplained
    courtesy: float  # how much of it is greetings and thanks
    invented: float  # how badly the worst required value lacks a source
    copied: float  # how many values come from the request
    specific: float  # one of those is a name, a number or a code
    doubt: float  # minus the log-probability of the least sure token of a required value

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:.2f}" for name, value in vars(self).items() if value) or "no evidence"

    def inclined(self, log_odds: float) -> "Evidence":
        beyond = log_odds - max(_HABIT[0], min(log_odds, _HABIT[1]))
        return replace(self, inclination=max(-_SUREST, min(beyond, _SUREST)))

    def on_behalf_of(self, goal: "Evidence") -> "Evidence":
        """A lookup is as relevant as the call that needs its result."""
        match, named = max(self.match, goal.match), max(self.named, goal.named)
        return replace(self, match=match, named=named, general=min(self.general, goal.general))

    @property
    def confidence(self) -> float:
        score = _BIAS + sum(weight * getattr(self, name) for name, weight in vars(_WEIGHTS).items())
        return 1 / (1 + math.exp(-score))


# From a logistic regression (docs/accuracy.md). Small models seldom leave their habit, so the first is set higher.
_BIAS = 0.3
_WEIGHTS = Evidence(
    inclination=0.6,
    match=0.9,
    named=2.2,
    situated=1.2,
    general=-1.5,
    courtesy=-1.4,
    invented=-4.1,
    copied=0.7,
    specific=0.5,
    doubt=-0.7,
)


def weigh(
    tool: Tool,
    arguments: Mapping[str, Any],
    doubts: Mapping[str, float],
    request: str,
    conversation: Source,
) -> Evidence:
    request = clipped(request)
    profile, stems, asked = profile_of(tool), request_stems(request), Source(request)
    match = min(profile.strength(stems) / 3, 1.0)
    named = len(profile.name & stems) / len(profile.name) if profile.name else match
    values = Source.of_values(arguments)
    unexplained = len(telling(stems) - values.stems - profile.weights.keys()) / max(len(telling(stems)), 1)
    required = [key for key in tool.parameters.get("required", ()) if key in arguments]
    mentions = mentions_in(request, [tool], ())
    lacks = (_lack_of_source(tool, key, arguments[key], conversation, bool(mentions)) for key in required)
    invented = max(lacks, default=0.0)
    if looks_foreign(request):
        match, named = max(match, 0.5), max(named, 0.5)
        invented *= 0.2 if mentions else 1  # the model may have translated a name
    copied = [value for value in arguments.values() if asked.support(value) >= 0.75]
    if required and not copied and not match:
        invented = max(invented, 0.5)  # left over from an earlier exchange
    unsure = (_doubt(key, arguments[key], doubts, conversation) for key in required)
    return Evidence(
        inclination=0.0,
        match=match,
        named=named,
        situated=float(bool(_SITUATED.search(request))),
        general=min(3 * unexplained, 1.0) if _GENERAL_QUESTION.match(request) else 0.0,
        courtesy=courtesy_of(request),
        invented=invented,
        copied=min(len(copied) / 3, 1.0),
        specific=float(any(mention.is_in(copied) for mention in mentions)),
        doubt=min(max(unsure, default=0.0), _MOST_DOUBT),
    )


def keys_to_ask_for(tool: Tool, arguments: Mapping[str, Any], request: str, conversation: Source) -> list[str]:
    """Where the request is about this tool and little else, the required values that it leaves open."""
    profile, words = profile_of(tool), telling(request_stems(request))
    if not profile.name & words or len(words - profile.weights.keys()) > len(words) / 2:
        return []
    required = tool.parameters.get("required", ())
    return [key for key in required if _lack_of_source(tool, key, arguments.get(key), conversation) >= 0.5]


def lacks_identifier(call: Call, conversation: Source) -> bool:
    """A small model puts a made-up number, or the name or address of the thing, where its identifier belongs."""
    values = [value for key, value in call.arguments.items() if is_identifier(key)]
    return any(not any(map(str.isdigit, str(value))) or conversation.support(value) < 1 for value in values)


def _doubt(key: str, value: Any, doubts: Mapping[str, float], conversation: Source) -> float:
    """However readily it writes one, a placeholder is the model's way of saying that it does not know."""
    if _is_placeholder(key, value, conversation):
        return _MOST_DOUBT
    # To waver between true and false says nothing about the tool.
    return 0.0 if isinstance(value, bool) else doubts.get(key, 0.0)


def _lack_of_source(tool: Tool, key: str, value: Any, conversation: Source, hinted: bool = False) -> float:
    """0 for a value from the conversation, 1 for one from nowhere, and between for one that the tool itself offers.

    A description's example is a source only where the request has `hinted` at it, with some name or number.
    """
    schema = resolved(tool.parameters["properties"].get(key), tool.parameters)
    if isinstance(value, bool) or ("default" in schema and value == schema["default"]):
        return 0.0
    lack = max(0.0, 1 - 1.5 * conversation.support(value))
    if value is None or choices_of(schema.get("items", schema), tool.parameters):
        return lack * 0.3
    if _is_placeholder(key, value, conversation):
        return 1.0
    description = str(schema.get("description", ""))
    offered = description if hinted else _EXAMPLES.sub("", description)
    return lack * (0.5 if Source(offered).support(value) == 1 else 1.0)


def _is_placeholder(key: str, value: Any, conversation: Source) -> bool:
    """Such as `order="my_order"`: the parameter's own name, which stands for a value that nobody gave."""
    stems = set(stems_of(value)) if isinstance(value, str) else set()
    if not stems or not stems <= set(stems_of(key)) or any(map(str.isdigit, value)):
        return False
    return value.replace(" ", "").isalpha() or value not in conversation.text  # such a name was not typed by chance
