"""Which tools a request may mean, found without the model: by shared words, examples and a sentence embedder."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from rawcall.aids.parts import Part, parts_of
from rawcall.aids.references import References
from rawcall.aids.slots import slots_of
from rawcall.aids.thread import Thread
from rawcall.aids.weights import Features, Weights
from rawcall.aids.words import clipped, leaves, share_among, stems_of, words_of
from rawcall.examples import Examples
from rawcall.models.meanings import likeness
from rawcall.request import Request
from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.toolset import ToolSpec

_FEW_TOOLS = 8  # the model can score each of so many, so no embedder is needed
_MOST_CONTENDERS = 5  # of more tools than that
_MOST_COMPANIONS = 3
_NO_CHANCE = 0.02  # of the best tool's
_WHOLE_REQUEST = 8  # words
_IN_NAME, _IN_DESCRIPTION, _IN_PARAMETERS = 1.0, 0.7, 0.4
_ENDS_A_RUN = {"final", "finish", "done", "submit", "exit", "terminate", "answer", "respond"}
_FETCHES = {"get", "fetch", "find", "search", "list", "lookup", "read", "check"}


class Retrieval:
    def __init__(
        self, request: Request, start: int, text: str, examples: Examples, weights: Weights, embeds: bool
    ) -> None:
        """`text` is the user's latest request, and `start` its place among the messages."""
        self._request, self._text, self._examples, self._weights = request, text, examples, weights
        self._earlier = request.messages[:start]
        self._spoken = [it.text for it in self._earlier if it.role in ("user", "assistant") and it.text]
        self._thread, self._embeds = Thread(request.messages, start, text), embeds
        self._references = References(text, self._earlier)

    def meanings(self, texts: Mapping[str, str]) -> dict[str, float]:
        """How near each text is to the request. It is empty where the embedder is not needed to find the tool."""
        if not (texts and self._needs_embedder):
            return {}
        lead_up = [self._thread.opening, *self._spoken[-1:]] if self._thread.is_open else []
        return likeness(clipped(" ".join([*lead_up, self._text]).lstrip(" "), 600), texts)

    @cached_property
    def _needs_embedder(self) -> bool:
        return self._embeds and len(self._request.allowed) - len(self.finishers) > _FEW_TOOLS

    def example_meaning(self, tool: str | None) -> float:
        return max(self.meanings({it: it for it in self._examples.nearest_requests(tool)}).values(), default=0.0)

    @cached_property
    def finishers(self) -> list[ToolSpec]:
        """Where every turn must be a call, the tools by which a framework takes the final answer."""
        tools = list(self._request.allowed)
        for sign in (_named_for_ending, _named_like_a_class, _undescribed) if self._request.mode == "required" else ():
            if 0 < len(found := [tool for tool in tools if sign(tool)]) < len(tools):
                return found
        return []

    @cached_property
    def features(self) -> dict[str, Features]:
        """By the name of each tool that is not a finisher."""
        tools = [tool for tool in self._request.allowed if tool not in self.finishers]
        called = [call.name for message in self._earlier for call in message.tool_calls]
        now, before = self._matches(stems_of(self._text)), self._matches(stems_of(" ".join(self._spoken[-3:])))
        thread = self._thread
        opening, question = (self._matches(stems_of(it)) for it in (thread.opening, thread.question))
        described = ((tool.name, f"{' '.join(words_of(tool.name))}: {tool.description[:300]}") for tool in tools)
        meanings = self.meanings(dict(described)) if self._needs_embedder else {}
        features: dict[str, Features] = {
            tool.name: {
                "shared_words": math.log1p(now[tool.name]),
                "earlier_words": math.log1p(before[tool.name]),
                "meaning": 5 * meanings.get(tool.name, 0.0),
                "example": 5 * self._examples.nearness(tool.name),
                "example_meaning": 5 * self.example_meaning(tool.name),
                "example_cue": 3 * self._examples.cue(tool.name),
                "called_last": float(tool.name in called[-1:]),
                "opening_words": math.log1p(opening[tool.name]),
                "question_words": math.log1p(question[tool.name]),
                "called_before_thread": float(tool.name in called[-1:] and bool(thread.opening)),
            }
            for tool in tools
        }
        if called and not thread.opening:
            return {it.name: self._after_a_served_request(it, features[it.name], it.name in called) for it in tools}
        if thread.opening and not thread.invites_a_reply:  # it may have had its answer
            names = ("shared_words", "opening_words", "earlier_words")
            return {name: {**it, **{f"{key}_unasked": it[key] for key in names}} for name, it in features.items()}
        return features

    def _after_a_served_request(self, tool: ToolSpec, features: Features, was_called: bool) -> Features:
        """The next message is often about something else, and the longer it is, the less it leans on the last."""
        length = min(len(words_of(self._text)) / _WHOLE_REQUEST, 1)
        references, is_last = self._references, features["called_last"]
        required = [it for it in slots_of(tool) if it.is_required]
        refers = references.points_back or references.touches_a_result
        return {
            **features,
            "last_goes_on": is_last * references.wants_the_like,
            "last_needs_nothing": is_last * (not required),
            "last_referred_to": is_last * refers,
            "takes_what_is_meant": refers and any(map(references.can_fill, required)),
            "needs_nothing_meant": refers and not required,
            "earlier_words_unasked_for": features["earlier_words"] * (not self._thread.question),
            "own_words": features["shared_words"],
            "earlier_words_if_long": features["earlier_words"] * length,
            "served_last": features["called_last"],
            "served_before": float(was_called),
        }

    @cached_property
    def _chances(self) -> dict[str, float]:
        return dict(zip(self.features, self._weights.chances("retrieval", [*self.features.values()]), strict=True))

    @cached_property
    def ranked(self) -> list[ToolSpec]:
        return [self._request.allowed[name] for name in sorted(self._chances, key=lambda name: -self._chances[name])]

    @cached_property
    def contenders(self) -> list[ToolSpec]:
        """The tools that the model is asked to choose between."""
        if self.ranked and self._is_named_alone(self.ranked[0]):
            return self.ranked[:1]
        least = _NO_CHANCE * max(self._chances.values(), default=0.0)
        most = (
            _FEW_TOOLS if len(self.ranked) <= _FEW_TOOLS or len(set(self._chances.values())) == 1 else _MOST_CONTENDERS
        )
        return [tool for tool in self.ranked[:most] if self._chances[tool.name] >= least]

    def _is_named_alone(self, tool: ToolSpec) -> bool:
        """Whether a first request has half the words of its name, and nothing speaks for any other tool."""
        others = (it for name, it in self.features.items() if name != tool.name)
        is_named = not self._spoken and share_among(tool.name, stems_of(self._text)) >= 0.5
        return is_named and not any(it["shared_words"] or it["example"] for it in others)

    @cached_property
    def shortlist(self) -> list[ToolSpec]:
        """Every tool that a led model may come to be shown, in the client's order."""
        beside = [other for tool in self.contenders for other in (*self.companions(tool), *self.providers(tool))]
        names = {tool.name for tool in (*self.contenders, *beside, *(it.tool for it in self.parts), *self.finishers)}
        return [tool for tool in self._request.allowed if tool.name in names]

    @cached_property
    def parts(self) -> list[Part]:
        tools = [self._request.allowed[name] for name in self.features]
        return parts_of(self._text, tools, self._matches_of_clause)

    def _matches_of_clause(self, clause: str) -> dict[str, float]:
        matches = self._matches(stems_of(clause))
        for word in self._telling_words.keys() & words_of(clause):
            matches[self._telling_words[word]] += _IN_DESCRIPTION
        return matches

    @cached_property
    def _telling_words(self) -> dict[str, str]:
        """Each word that one name has as written and others only by its stem, as `deposit` beside `deposits_list`."""
        words = Counter(word for name in self._profiles for word in set(words_of(name)))
        stems = Counter(stem for name in self._profiles for stem in stems_of(name))
        own = ((word, name) for name in self._profiles for word in words_of(name) if words[word] == 1)
        return {word: name for word, name in own if any(stems[stem] > 1 for stem in stems_of(word))}

    def companions(self, main: ToolSpec) -> list[ToolSpec]:
        """Other tools that the words which this one leaves over may ask for."""
        chosen, left = [main], stems_of(self._text)
        while len(chosen) <= _MOST_COMPANIONS:
            left -= {stem for stem, weight in self._profiles[chosen[-1].name].items() if weight > _IN_PARAMETERS}
            matches = self._matches(left)
            name = max(self.features, key=matches.__getitem__)
            if matches[name] < _IN_NAME:
                break
            chosen.append(self._request.allowed[name])
        return chosen[1:]

    def providers(self, tool: ToolSpec) -> list[ToolSpec]:
        """A tool that may look up an identifier which this one needs, as `find_customer` does a `customer_id`."""
        keys = [key for key in tool.parameters.get("required", ()) if words_of(key)[-1:] in (["id"], ["ids"])]
        return [
            other
            for other in self.ranked
            for key in keys
            if stems_of(key) & stems_of(other.name) and key not in other.parameters.get("required", ())
        ][:1]

    def may_tell_about(self, lookup: ToolSpec, action: ToolSpec) -> bool:
        """Whether it shares a word with the action or the request, or the request is like one of its examples."""
        words = self._profiles[action.name].keys() | stems_of(self._text)
        is_derived = _is_derived_from(action, stems_of(lookup.name))
        return bool(self._profiles[lookup.name].keys() & words or is_derived or self._examples.nearness(lookup.name))

    def is_about_the_same(self, lookup: ToolSpec, action: ToolSpec) -> bool:
        """More surely than that: by a parameter, an example, or a word of its name that is no common prefix."""
        own = stems_of(lookup.name) - stems_of(" ".join({*words_of(lookup.name)[:1]} & {*words_of(action.name)[:1]}))
        words = stems_of(f"{action.name} {action.description} {self._text}")
        shares_a_key = lookup.parameters["properties"].keys() & action.parameters["properties"].keys()
        is_named = own & words or _is_derived_from(action, own)
        return bool(shares_a_key or is_named or self._examples.nearness(lookup.name))

    @cached_property
    def _profiles(self) -> dict[str, Mapping[str, float]]:
        tools = self._request.allowed
        return {tool.name: _profile(tool.name, tool.description, json.dumps(tool.parameters)) for tool in tools}

    @cached_property
    def _spread(self) -> Counter[str]:
        return Counter(stem for profile in self._profiles.values() for stem in profile)

    def _matches(self, stems: set[str]) -> dict[str, float]:
        """A word counts for less the more of the tools have it."""
        return {
            name: math.fsum(profile[stem] / math.sqrt(self._spread[stem]) for stem in stems & profile.keys())
            for name, profile in self._profiles.items()
        }


@bounded_cache(megabytes=8)
def _profile(name: str, description: str, parameters: str) -> Mapping[str, float]:
    """Each of a tool's stems, with a weight for where it stands."""
    properties = json.loads(parameters)["properties"]
    notes = " ".join(map(str, [*properties, *leaves(properties)]))
    places = (notes, _IN_PARAMETERS), (description, _IN_DESCRIPTION), (name, _IN_NAME)
    return {stem: weight for text, weight in places for stem in stems_of(text)}


def _is_derived_from(action: ToolSpec, stems: set[str]) -> bool:
    """Whether one of them is, as "payments" is from `pay`."""
    roots = tuple(stems_of(action.name))
    return any(it.startswith(roots) for it in stems)


def _named_for_ending(tool: ToolSpec) -> bool:
    words = words_of(tool.name)
    return bool(words) and words[0] in _ENDS_A_RUN and (len(words) == 1 or words[0] in ("final", "finish"))


def _named_like_a_class(tool: ToolSpec) -> bool:
    return tool.name[0].isupper() and _FETCHES.isdisjoint(words_of(tool.name))


def _undescribed(tool: ToolSpec) -> bool:
    return not tool.description.strip() and _FETCHES.isdisjoint(words_of(tool.name))
