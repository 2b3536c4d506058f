"""Whether a drafted call should be made: the evidence, and what it adds up to."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rawcall.aids.grounding import Source
from rawcall.aids.mentions import mentions_in
from rawcall.aids.missing import gaps_in, unexplained_in
from rawcall.aids.relevance import profile_of, request_stems, telling
from rawcall.aids.topic import courtesy_of
from rawcall.aids.words import clipped, looks_foreign
from rawcall_parsers import Tool

# "Tell me" introduces any question. "My" or "right now" ties one to facts that no model has.
_SITUATED = re.compile(
    r"\b(?:i|my|we|our|now|today|tonight|tomorrow|current(?:ly)?|latest|still|yet)\b|(?<!tell )(?<!give )\bme\b",
    re.IGNORECASE,
)
_GENERAL_QUESTION = re.compile(r"\W*(?:who|why|which|what|when|how (?:to|do|many)|explain|write)\b", re.IGNORECASE)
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
    unexplained = len(unexplained_in(request, tool, arguments)) / max(len(telling(stems)), 1)
    mentions = mentions_in(request, [tool], ())
    gaps = gaps_in(tool, arguments, request, mentions, conversation)
    invented = max(gaps.lacks.values(), default=0.0)
    if looks_foreign(request):
        match, named = max(match, 0.5), max(named, 0.5)
    copied = [value for value in arguments.values() if asked.support(value) >= 0.75]
    if gaps.lacks and not copied and not match:
        invented = max(invented, 0.5)  # left over from an earlier exchange
    # To waver between true and false says nothing about the tool.
    doubt = max((doubts.get(key, 0.0) for key in gaps.lacks if not isinstance(arguments[key], bool)), default=0.0)
    # That a request is about its speaker is no reason to guess what they left out.
    situated = _SITUATED.search(request) and not (gaps.is_meant and invented == 1)
    return Evidence(
        inclination=0.0,
        match=match,
        named=named,
        situated=float(bool(situated)),
        general=min(3 * unexplained, 1.0) if _GENERAL_QUESTION.match(request) else 0.0,
        courtesy=courtesy_of(request),
        invented=invented,
        copied=min(len(copied) / 3, 1.0),
        specific=float(any(mention.is_in(copied) for mention in mentions)),
        doubt=_MOST_DOUBT if gaps.placeholders else min(doubt, _MOST_DOUBT),
    )
