"""How a message may refer to what earlier calls have used or returned: "lock it", "the gym one", "another branch".

The words are mostly English, and are only weighed beside the model's likelihoods.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from rawcall.aids.literals import stands_in, unbroken_in
from rawcall.aids.records import parsed
from rawcall.aids.slots import Slot
from rawcall.aids.weights import Features
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall_templates.messages import Message

_POINTERS = frozenset("it its that those this these them they their there him his her he she one ones".split())  # noqa: SIM905
_SAMENESS = re.compile(r"(?i)\b(?:same|again|ditto|likewise|instead|actually|(?<!one )more)\b")
_ADDITION = re.compile(r"(?i)\b(?:too|also|as well)\b")
_OTHERNESS = re.compile(r"(?i)\b(?:another|others?|else|different|new|one more|some(?:body|one|thing)?)\b")
_GOES_ON = re.compile(r"(?i)\W*(?:(?:oh|ok|okay|so)\W+)?(?:and|or|what about|how about|what if|und|et|y|e|а)\b|.*呢")
_LATEST_MESSAGES, _MOST_VALUES, _DEEPEST = 24, 64, 4
_LONGEST_VALUE, _LONGEST_REQUEST = 80, 400  # characters
_MOST_CANDIDATES = 3


@dataclass(frozen=True)
class _Known:
    value: str | int | float
    key: str
    stems: frozenset[str]  # of itself or, for an entry of a list, of all its facts
    is_latest: bool  # it is from the last request that led to a call
    tool: str = ""  # of which it was an argument


class References:
    def __init__(self, request: str, earlier: Sequence[Message]) -> None:
        self._request, self._earlier = clipped(request, _LONGEST_REQUEST), earlier[-_LATEST_MESSAGES:]
        words, self._stems = set(words_of(self._request)), stems_of(self._request)
        self.points_back = not _POINTERS.isdisjoint(words)
        self.goes_on = bool(_GOES_ON.match(self._request))  # as "and Friday?" does
        self._wants_the_same = self.goes_on or bool(_SAMENESS.search(self._request))
        self.wants_the_like = self._wants_the_same or bool(_ADDITION.search(self._request))
        self.wants_another = bool(_OTHERNESS.search(self._request))

    @cached_property
    def has_new_words(self) -> bool:
        return bool(self._stems - {stem for it in self._earlier for stem in stems_of(it.text)})

    @cached_property
    def touches_a_result(self) -> bool:
        return any(it.is_latest and not it.tool and self._is_touched(it) for it in self._known)

    def can_fill(self, slot: Slot) -> bool:
        """Whether the latest calls have a value under a key like this parameter's."""
        return any(it.is_latest and _is_for(it, slot) for it in self._known)

    def candidates(self, slot: Slot) -> list[Any]:
        """The values that the message has a word of, and then the latest that it may point to."""
        if slot.kind not in ("text", "number") or slot.is_date or not slot.is_required:
            return []
        kinds = (str,) if slot.kind == "text" else (int, float)
        alike = [it for it in self._known if type(it.value) in kinds]
        touched = [it for it in alike if (it.stems if _is_for(it, slot) else _own_stems(it)) & self._stems]
        latest = [it for it in alike if it.is_latest and self.points_back]
        pointed_to = [it for it in latest if _is_for(it, slot)] or (latest if slot.kind == "text" else [])
        return [*dict.fromkeys(it.value for it in (*touched, *pointed_to))][:_MOST_CANDIDATES]

    def completes(self, value: Any, drafted: Any) -> bool:
        """Whether the draft only describes this value, as "the beta" does "1.5.0-beta"."""
        if not isinstance(drafted, str) or not self._places_of(value) or self._places_of(drafted):
            return False
        return bool(stems_of(str(value)) & stems_of(drafted) & self._stems)

    def signs(self, value: Any) -> Features:
        """For a value that the message does not hold."""
        if not (places := self._places_of(value)) or stands_in(self._request, value):
            return {}
        is_latest = any(it.is_latest for it in places)
        return {
            "carried": 1.0,
            "latest": is_latest,
            "touched": any(map(self._is_touched, places)),
            "pointed_to": self.points_back and is_latest,
            "passed_over": self.points_back and not is_latest,
            "wanted_too": self.wants_the_like,
            "wanted_again": self._wants_the_same,
            "unwanted": self.wants_another,
        }

    def was_an_argument(self, value: Any, tool: str) -> bool:
        return any(it.tool == tool for it in self._places_of(value))

    def _places_of(self, value: Any) -> list[_Known]:
        return [it for it in self._known if str(it.value).casefold() == str(value).casefold()]

    def _is_touched(self, known: _Known) -> bool:
        """To name `b.pdf` is not to speak of `a.pdf`."""
        is_a_name = isinstance(known.value, str) and known.value in unbroken_in(known.value)
        return bool(known.stems & (self._stems_beside_names if is_a_name else self._stems))

    @cached_property
    def _stems_beside_names(self) -> set[str]:
        return self._stems - stems_of(" ".join(unbroken_in(self._request)))

    @cached_property
    def _known(self) -> list[_Known]:
        """The latest first."""
        known, is_latest = list[_Known](), True
        for message in reversed(self._earlier):
            if message.role == "user":
                is_latest = not known
            sources = [(it.name, dict(it.arguments)) for it in message.tool_calls]
            for tool, source in [("", parsed(message.text))] if message.role == "tool" else sources:
                found = islice(_values_in(source, "", frozenset(), 0), _MOST_VALUES)
                known += (_Known(value, key, stems, is_latest, tool) for value, key, stems in found)
        return known


def is_a_pointer(value: Any) -> bool:
    """As "the gym one" and "another town" are, where a name is wanted."""
    words = words_of(value[:_LONGEST_VALUE]) if isinstance(value, str) else []
    return not _POINTERS.isdisjoint(words) or bool(_OTHERNESS.search(" ".join(words)))


def _own_stems(known: _Known) -> set[str]:
    return stems_of(str(known.value))


def _is_for(known: _Known, slot: Slot) -> bool:
    """As `id` is for `task_id`, and `doors` for `door`."""
    own, other = words_of(slot.key), words_of(known.key)
    return bool(own and other) and own[-1].removesuffix("s") == other[-1].removesuffix("s")


def _values_in(source: Any, key: str, around: frozenset[str], depth: int) -> Iterator[tuple[Any, str, frozenset[str]]]:
    """Each with its key and its stems. `around` are those of the list's entry that it is in."""
    if isinstance(source, dict) and depth < _DEEPEST:
        for name, item in source.items():
            yield from _values_in(item, name, around, depth + 1)
    elif isinstance(source, list) and depth < _DEEPEST:
        for item in source:
            facts = " ".join(it for it in item.values() if isinstance(it, str)) if isinstance(item, dict) else ""
            yield from _values_in(item, key, frozenset(stems_of(facts[:_LONGEST_REQUEST])), depth + 1)
    elif type(source) in (str, int, float) and 0 < len(str(source)) <= _LONGEST_VALUE:
        yield source, key, around | stems_of(str(source))
