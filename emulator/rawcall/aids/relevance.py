"""How well a text matches each tool, by the words that they share."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rawcall.aids.words import clipped, stems_of
from rawcall_parsers import Tool

# Words that any request or any tool might use.
_VAGUE = frozenset(
    stems_of(
        "get find fetch retrieve look lookup search show tell give provide return check calculate compute determine "
        "help need want know use using given based specific specified certain particular function tool information "
        "info detail data value result name number type optional default current new make set list"
    )
)
_VAGUE_WEIGHT = 0.2
_IN_NAME, _IN_DESCRIPTION, _IN_KEY, _IN_NOTES = 1.0, 0.7, 0.6, 0.35


@dataclass(frozen=True)
class Profile:
    weights: Mapping[str, float]  # each of a tool's stems, by where it stands
    name: frozenset[str]  # the telling stems of its name

    def strength(self, stems: Iterable[str]) -> float:
        return sum(self.weights.get(stem, 0.0) for stem in set(stems))


def telling(stems: Iterable[str]) -> set[str]:
    return set(stems) - _VAGUE


def request_stems(text: str) -> frozenset[str]:
    return _request_stems(clipped(text))


@lru_cache(maxsize=256)  # every aid asks, several times a turn
def _request_stems(text: str) -> frozenset[str]:
    """An address or a link speaks for the tool that takes one, though the word is not there."""
    implied = ("email " if "@" in text else "") + ("url" if "://" in text else "")
    return frozenset(stems_of(f"{text} {implied}"))


def profile_of(tool: Tool) -> Profile:
    return _profile(tool.name, tool.description, json.dumps(tool.parameters))


class Ranking:
    """A word counts for less the more of the tools have it."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._profiles = {tool.name: profile_of(tool) for tool in tools}
        self._spread = Counter(stem for profile in self._profiles.values() for stem in profile.weights)

    def scores(self, text: str) -> dict[str, float]:
        rarity = {stem: 1 / math.sqrt(self._spread[stem]) for stem in request_stems(text) if stem in self._spread}
        return {name: self._score(profile, rarity) for name, profile in self._profiles.items()}

    @staticmethod
    def _score(profile: Profile, rarity: Mapping[str, float]) -> float:
        shared = math.fsum(profile.weights[stem] * rarity[stem] for stem in rarity.keys() & profile.weights.keys())
        # A name that the text spells out in full beats one with words to spare.
        named = len(profile.name & rarity.keys()) / len(profile.name) if profile.name else 0.0
        return shared * (1 + named / 2)


@lru_cache(maxsize=1024)
def _profile(name: str, description: str, parameters: str) -> Profile:
    weights: dict[str, float] = {}
    for text, weight in [(name, _IN_NAME), (description, _IN_DESCRIPTION), *_texts(json.loads(parameters))]:
        for stem in stems_of(clipped(text)):
            weights[stem] = max(weights.get(stem, 0.0), weight * (_VAGUE_WEIGHT if stem in _VAGUE else 1))
    return Profile(weights, frozenset(telling(stems_of(name))))


def _texts(schema: Any) -> Iterator[tuple[str, float]]:
    if isinstance(schema, list):
        for item in schema:
            yield from _texts(item)
    elif isinstance(schema, dict):
        for keyword, value in schema.items():
            if keyword == "properties" and isinstance(value, dict):
                yield " ".join(value), _IN_KEY
                yield from _texts(list(value.values()))
            elif keyword in ("description", "enum"):
                yield str(value), _IN_NOTES
            else:
                yield from _texts(value)
