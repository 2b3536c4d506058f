"""The values that a conversation holds, and where. These rules propose and describe, and decide nothing."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rawcall.aids.lists import Lists
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.weights import Features
from rawcall.aids.words import PLAIN_WORD, WORD_START, clipped, leaves, stems_of, words_of
from rawcall_parsers.toolset import Toolset, ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.messages import Message

_NUMBER = re.compile(r"(?<![A-Za-z0-9.^])(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,15})(?:\.\d{1,15})?")
_MEASURE = re.compile(r"(?<![\d.])(\d{1,15}(?:\.\d{1,15})?)[ -]?([^\W\d_]{0,32})")
_QUOTED = re.compile(r"""(?<!\w)['"‘“«]([^'"’”»\n]{1,60})['"’”»](?!\w)""")
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-ÝА-Я][\w&-]+(?: [A-ZÀ-ÝА-Я][\w&-]+)*")
_UNBROKEN = r"""[^\s"'`<>()\[\]{},;\u3000-\u9fff\uff00-\uffef]"""
_ADDRESS = re.compile(rf"(?<!{_UNBROKEN}){_UNBROKEN}{{0,40}}[/\\@]{_UNBROKEN}{{1,200}}(?<=[\w/\\])")  # or a path
_IDENTIFIER = re.compile(r"\b[A-Za-z]{1,8}[-_]?\d[\w-]{1,30}", re.ASCII)
_SPAN_WORD = re.compile(f"{_ADDRESS.pattern}|{PLAIN_WORD.pattern}")  # a part of a path is another path
_CLAUSE_END = re.compile(r"(?<=[.?!])\s|[\n，。]|\", \"|\": ")
_LONGEST_SPAN, _NEARBY = 7, 3  # words
_SCALES = (-1, 0.01, 1e3, 1e6, 1e9)
_BRIEF = 48  # bytes, which say about as much in any script
_MOST_MENTIONS, _MOST_CHOICES = 3, 6


class Mentions:
    def __init__(self, request: str, messages: Sequence[Message], start: int) -> None:
        """`start` is the place of the user's latest request among the messages."""

        def text_of(among: Sequence[Message], *roles: str) -> str:
            return " \n".join(clipped(message.text) for message in among if message.role in roles)

        self._request, self._proposal = clipped(request), text_of(messages[:start][-1:], "assistant")
        self._system = text_of(messages[:4], "system")
        self._said = text_of(messages[-24:], "user", "assistant", "tool")
        self._stems, self._user_stems = stems_of(self._request), stems_of(text_of(messages[-24:], "user"))
        self._user_words = {word[:WORD_START] for word in words_of(text_of(messages[-24:], "user"))}
        self._words = set(PLAIN_WORD.findall(f"{self._system} {self._said}".casefold()))
        self._earlier = {key: it for past in messages for call in past.tool_calls for key, it in call.arguments.items()}
        self.lists = Lists("\n".join(it.text for it in messages[:4] if it.role == "system"), self._request)
        found = dict.fromkeys([*self.lists.named, *_QUOTED.findall(self._request), *_NAME.findall(self._request)][:32])
        texts = {text.casefold(): text for text in reversed(found)}
        self._texts = [text for key, text in reversed(texts.items()) if not any(key in it != key for it in texts)]
        self._identifiers = [*_ADDRESS.findall(self._request)[:2], *_IDENTIFIER.findall(self._system)[:2]]
        self._numbers = list(dict.fromkeys(_numbers_in(self._request)))
        before = text_of(messages[:start][-24:], "user", "assistant", "tool")
        self.is_brief = len(self._request.encode(errors="replace")) < _BRIEF
        self.was_asked = self._proposal.rstrip().endswith(("?", "？"))
        self.has_new_value = any(not _stands_in(before, it) for it in (*self._numbers[:16], *self._texts))

    def left_by(self, calls: Sequence[CallLike], tools: Toolset) -> bool:
        """Whether the request has a value that these calls leave unused, or another choice for one of their keys."""
        used = " ".join(str(leaf) for call in calls for leaf in leaves(dict(call.arguments)))
        numbers = {number * scale for number in _numbers_in(used) for scale in (1, 100)}
        slots = (
            it for call in calls if call.name in tools for it in slots_of(tools[call.name]) if it.key in call.arguments
        )
        spare = self._stems - stems_of(used)
        return (
            any(number not in numbers for number in self._numbers)
            or any(text.casefold() not in used.casefold() for text in self._texts)
            or any(stems_of(str(choice)) & spare for slot in slots for choice in slot.choices)
        )

    def are_copied(self, arguments: Mapping[str, Any], tool: ToolSpec) -> bool:
        """Whether every parameter has a value of its own from the request, which is no word of the tool's name."""
        values = [arguments.get(key) for key in tool.parameters["properties"]]
        own = [it for at, it in enumerate(values) if _stands_in(self._request, it) and not repeats(it, values[:at])]
        return bool(own) and own == values and not stems_of(str(own)) & stems_of(tool.name) and not self.lists.named

    def stands_out(self, value: Any) -> bool:
        """As a number, a name or a quotation does, and "the old one" does not."""
        return value in self._texts or any(map(str.isdigit, str(value)))

    def candidates(self, slot: Slot) -> list[Any]:
        """They are not yet validated. A flag's opposite is not among them: a weak model overlooks a "not"."""
        by_kind: dict[str, Sequence[Any]] = {
            "choice": sorted(slot.choices, key=lambda it: not stems_of(str(it)) & self._user_stems)[:_MOST_CHOICES],
            "number": self._numbers[:_MOST_MENTIONS],
            "text": [] if slot.has_format else [*self._texts[:_MOST_MENTIONS], *self._identifiers],
        }
        return [self._earlier.get(slot.key), *by_kind.get(slot.kind, ())]

    def by_units(self, arguments: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
        """The arguments with each number under the key that its unit names, as "5 minutes" does `minutes`."""
        named = {_starts_of(key): key for key in keys if stems_of(key)}
        places = defaultdict[str, set[str | None]](set)
        for digits, word in _MEASURE.findall(self._request):
            places[digits].add(named.get(_starts_of(word)))
        kept, moved = {}, {}
        for key, value in arguments.items():
            place, *others = places.get(str(value)) or [None]
            if place is None or others:
                kept[key] = value
            else:
                moved[place] = value
        return kept | moved

    def is_said(self, value: Any) -> bool:
        return _stands_in(self._said, value) or self.lists.is_named(value)

    def share_of(self, name: str) -> float:
        """How much of a tool's name the request has."""
        stems = stems_of(name)
        return len(stems & self._stems) / max(len(stems), 1)

    def is_asked_for(self, value: Any, results: Sequence[str]) -> bool:
        """Whether the request has the value, if not in this spelling, or one of these results does."""
        stems = stems_of(value) if isinstance(value, str) else set()
        as_it_is = _stands_in(" \n".join([self._request, *map(clipped, results[-8:])]), value)
        return as_it_is or self._is_scaled(value) or (bool(stems) and stems <= self._stems)

    def signs(self, slot: Slot, value: Any) -> Features:
        """Where a value stands in the conversation."""
        stems = stems_of(slot.key if isinstance(value, bool) else str(value) if slot.choices else "")
        words = PLAIN_WORD.findall(str(value).casefold())[:16]
        return {
            "said": self.is_said(value) or self._is_scaled(value),
            "fresh": _stands_in(self._request, value) or self.lists.is_named(value) or bool(stems & self._stems),
            "proposed": _stands_in(self._proposal, value) or bool(stems & stems_of(self._proposal)),
            "in_system": _stands_in(self._system, value),
            "grounded": sum(word in self._words for word in words) / max(len(words), 1),
            "named": len(stems & self._user_stems) / max(len(stems), 1),
            "earlier": value == self._earlier.get(slot.key),
            "listed_unsaid": self.lists.has(value) and not slot.choices and not self.is_said(value),
            **self.lists.signs(slot, value),
            "flag_said": isinstance(value, bool)
            and any(it[:WORD_START] in self._user_words for it in words_of(slot.key) if len(it) > 3),
            "beside_key": bool(self._stems_beside(words) & stems_of(slot.key)),
        }

    def _is_scaled(self, value: Any) -> bool:
        """As 0.08 is from "8%", 2000000 from "$2M", or -5 from "a loss of 5"."""
        scaled = (number * scale for number in self._numbers[:16] if number for scale in _SCALES)
        return type(value) in (int, float) and abs(value) < 1e30 and any(math.isclose(it, value) for it in scaled)

    def _stems_beside(self, words: list[str]) -> set[str]:
        """Of what the request says just before and after these words, as in "directed by Agnès Varda"."""
        said, size = PLAIN_WORD.findall(self._request.casefold()), len(words)
        places = [at for at in range(len(said)) if words and said[at : at + size] == words][:_MOST_MENTIONS]
        beside = (said[max(at - _NEARBY, 0) : at] + said[at + size : at + size + _NEARBY] for at in places)
        return stems_of(" ".join(word for run in beside for word in run))


def spans_of(text: str) -> list[str]:
    """Every short run of words within a sentence."""
    found: dict[str, None] = {}
    for clause in _CLAUSE_END.split(text):
        words = list(_SPAN_WORD.finditer(clause))
        runs = ((first, last) for at, first in enumerate(words) for last in words[at : at + _LONGEST_SPAN])
        found |= dict.fromkeys(clause[first.start() : last.end()] for first, last in runs)
    return list(found)


def repeats(value: Any, others: Iterable[Any]) -> bool:
    """Whether a value is one of the others over again, or shares their words."""
    text, texts = str(value).casefold(), [str(it).casefold() for it in others if it not in (None, "")]
    if isinstance(value, str):
        return any(text in other or other in text for other in texts if len(other) > 1)
    return not isinstance(value, bool) and text in texts


def _starts_of(text: str) -> frozenset[str]:
    return frozenset(stem[:WORD_START] for stem in stems_of(text))


def _stands_in(text: str, value: Any) -> bool:
    """As it is. True, false and null never do."""
    return all(
        bool(leaf.strip()) and leaf.casefold() in text.casefold()
        if isinstance(leaf, str)
        else type(leaf) in (int, float) and leaf in _numbers_in(text)
        for leaf in [*leaves(value)][:16] or [None]
    )


def _numbers_in(text: str) -> Iterator[float]:
    for digits in _NUMBER.findall(text):
        yield (float if "." in digits else int)(digits.replace(",", ""))
