"""The values that a conversation holds, and where. These rules propose and describe, and decide nothing."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

from rawcall.aids.dates import Dates
from rawcall.aids.exclusions import rules_out
from rawcall.aids.lists import Lists
from rawcall.aids.literals import (
    ADDRESS,
    FILE_NAME,
    IDENTIFIER,
    JOINED,
    MEASURE,
    NAME,
    QUOTED,
    decimal_commas_in,
    number_lists_in,
    numbers_in,
    repeats,
    stands_in,
    unbroken_in,
)
from rawcall.aids.measures import conversions
from rawcall.aids.numerals import rewritten, spelled_numbers
from rawcall.aids.records import Record, records_meant
from rawcall.aids.references import References
from rawcall.aids.run_ons import own_part_of
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.thread import Thread
from rawcall.aids.weights import Features
from rawcall.aids.words import PLAIN_WORD, WORD_START, clipped, is_within, leaves, share_among, stems_of, words_of
from rawcall_parsers.toolset import Toolset, ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.messages import Message

_CAPITALISED = re.compile(r"[A-ZÀ-ÝА-Я][\w&-]*(?: [A-ZÀ-ÝА-Я][\w&-]+)*")
_WHOLE_NAME = re.compile(f"{_CAPITALISED.pattern}(?:, {_CAPITALISED.pattern})?")
_ASKS_FOR_REGION = re.compile(r"[A-Z]\w{1,30}, [A-Z]|\b(?:[Ss]tate|[Cc]ountry)\b")
# As in "copper and tin". What follows tells the second word from a verb that begins a new clause.
_PAIR = re.compile(r"\b(\w{1,32})(?=,? and (?:the )?(\w{1,32})(?:[.,?!]|$| (?:in|for|on|at|to|off)\b))")
_DENIALS = frozenset("no not t never without avoid except exclude excluding skip off".split())  # noqa: SIM905
_CODE = re.compile("[A-Z]{2,5}")
_NEARLY, _LONGEST_COMPARED = 0.9, 80  # the share of characters in common, and their number
_NEARBY = 3  # words
_SCALES, _LOST_COMMA = (-1, 1e-6, 1e-3, 0.01, 1e3, 1e6, 1e9), (10, 100, 1000)
_BRIEF = 48  # bytes, which say about as much in any script
_MOST_MENTIONS, _MOST_CHOICES, _MOST_COMPARED = 3, 8, 32
_LATEST_MESSAGES = 12


class Mentions:
    def __init__(self, request: str, messages: Sequence[Message], start: int, thread: Thread) -> None:
        """`start` is the place of the user's latest request among the messages."""

        def text_of(among: Sequence[Message], *roles: str) -> str:
            return " \n".join(clipped(message.text) for message in among if message.role in roles)

        self.request, self._proposal = clipped(request), text_of(messages[:start][-1:], "assistant")
        self._thread, self._messages = thread, messages[:start]
        self._measured = f"{self.request} \n{thread.text}" if thread.is_open else self.request
        self.system = text_of(messages[:4], "system")
        self._said = text_of(messages[-24:], "user", "assistant", "tool")
        self._stems, self._user_stems = stems_of(self.request), stems_of(text_of(messages[-24:], "user"))
        self._user_words = {word[:WORD_START] for word in words_of(text_of(messages[-24:], "user"))}
        self._words = set(PLAIN_WORD.findall(f"{self.system} {self._said}".casefold()))
        self._earlier = {key: it for past in messages for call in past.tool_calls for key, it in call.arguments.items()}
        self.lists = Lists("\n".join(it.text for it in messages[:4] if it.role == "system"), self.request)
        self.references = References(request, messages[:start])
        self.dates = Dates(self.system, text_of(messages[-24:], "user", "assistant"))
        self._first_words = [] if thread.was_asked_back else PLAIN_WORD.findall(self.request.casefold())[:16]
        found = dict.fromkeys([*self.lists.named, *QUOTED.findall(self.request), *NAME.findall(self.request)][:32])
        texts = {text.casefold(): text for text in reversed(found)}
        self._texts = [text for key, text in reversed(texts.items()) if not any(key in it != key for it in texts)]
        self._unbroken = unbroken_in(self.request)
        self._identifiers = [*self._unbroken[:3], *IDENTIFIER.findall(self.system)[:2]]
        self._counts = Counter(numbers_in(self.request))
        self._numbers = [*self._counts]
        self._pairs = _PAIR.findall(self.request.casefold())[:8]
        self._comma_numbers = decimal_commas_in(self._said)[-16:]
        before = text_of(messages[:start][-24:], "user", "assistant", "tool")
        self.has_a_number = bool(self._numbers)
        self.has_rivals = len(self._numbers) > 1 or len(self._texts) > 1  # so a "no" may only correct a value
        self.count_of_values = len(self._numbers) + sum(not any(map(str.isdigit, it)) for it in self._texts)
        self.is_brief = len(self.request.encode(errors="replace")) < _BRIEF
        self.was_asked = self._proposal.rstrip().endswith(("?", "？"))
        self._addresses = [it for it in self._unbroken if not it.replace("-", "").isalpha()]  # "well-known" is none
        self.has_new_value = any(
            not stands_in(before, it) for it in (*self._numbers[:16], *self._texts, *self._addresses)
        )

    def left_by(self, calls: Sequence[CallLike], tools: Toolset) -> bool:
        """Whether the request has a value that these calls leave unused, or another choice for one of their keys."""
        used = " ".join(str(leaf) for call in calls for leaf in leaves(dict(call.arguments)))
        numbers = {number * scale for number in numbers_in(used) for scale in (1, 100)}
        slots = [
            it for call in calls if call.name in tools for it in slots_of(tools[call.name]) if it.key in call.arguments
        ]
        amounts = (it for slot in slots[:_MOST_COMPARED] for it in conversions(self.request, slot).values())
        numbers |= {part for it in amounts if abs(it.value) in numbers for part in it.parts}
        spare, words = self._stems - stems_of(used), set(PLAIN_WORD.findall(used.casefold()))
        return (
            any(number not in numbers for number in self._numbers)
            or any(text.casefold() not in used.casefold() for text in self._texts)
            or any(first in words and second not in words for first, second in self._pairs)
            or any(stems_of(str(choice)) & spare for slot in slots for choice in slot.choices)
        )

    def has_an_address_beside(self, call: CallLike) -> bool:
        """Whether the request has an address, a file's name or the like that this call does not use."""
        return any(not stands_in(str(call.arguments), it) for it in self._addresses)

    def are_copied(self, arguments: Mapping[str, Any], tool: ToolSpec) -> bool:
        """Whether every parameter has a value of its own from the request, which is no word of the tool's name."""
        if any(
            it.date_format or conversions(self.request, it) or it.lacks_region(arguments.get(it.key))
            for it in slots_of(tool)
        ):
            return False
        values = [arguments.get(key) for key in tool.parameters["properties"]]
        own = [it for at, it in enumerate(values) if stands_in(self.request, it) and not repeats(it, values[:at])]
        return bool(own) and own == values and not stems_of(str(own)) & stems_of(tool.name) and not self.lists.named

    def stands_out(self, value: Any) -> bool:
        """As a number, a name or a quotation does, and "the old one" does not."""
        return value in self._texts or any(map(str.isdigit, str(value)))

    def candidates(self, slot: Slot, drafted: Any) -> list[Any]:
        """They are not yet validated."""
        texts = [*self._texts[:_MOST_MENTIONS], *self._identifiers]
        texts += [it for it in self._thread_texts if it not in texts][:_MOST_MENTIONS] + self.from_results(slot)
        texts += [it for it in slot.examples if stands_in(self.request, it)][:_MOST_MENTIONS]
        numbers = [*dict.fromkeys(numbers_in(self._thread.text))]
        if "number" in slot.types and self.has_lost_its_comma(drafted) and not self.is_said(drafted):
            # The model took "12,50" for one number, so neither 12 nor 50 is meant.
            return [it for it in self._comma_numbers if _is_multiple(drafted, [it], _LOST_COMMA)][-1:]
        by_kind: dict[str, Sequence[Any]] = {
            "choice": sorted(slot.choices, key=lambda it: not stems_of(str(it)) & self._user_stems)[:_MOST_CHOICES],
            "number": [*self._numbers[:_MOST_MENTIONS], *numbers[: _MOST_MENTIONS + 1]],
            "text": texts if self.may_be_in_words(slot, drafted) else [],
        }
        earlier = [
            self._earlier.get(slot.key),
            *(() if self._thread.was_asked_back else self.references.candidates(slot)),
        ]
        return [*earlier, *by_kind.get(slot.kind, ()), *self._completions(slot, drafted), *self.run_on(slot, drafted)]

    def may_be_in_words(self, slot: Slot, drafted: Any) -> bool:
        """Whether the user's own words may be the value. Where a format is asked for, they beat only its example."""
        is_copied = slot.is_an_example(drafted) and not self.is_said(drafted) and not slot.date_format
        return (is_copied or not slot.has_format) and not self.dates.candidates(slot, drafted)

    def is_garbled(self, value: Any) -> bool:
        """Whether it is an address, a path or the like from the request, with a few characters wrong."""
        is_short = isinstance(value, str) and len(value) <= _LONGEST_COMPARED
        return is_short and not self.is_said(value) and bool(get_close_matches(value, self._unbroken, 1, _NEARLY))

    def run_on(self, slot: Slot, drafted: Any) -> list[Any]:
        """The request's value that the draft has run together with a neighbour, or put into a folder of its own."""
        known = f"{self.system} {self._said} {slot.description}"
        return [] if self.is_said(drafted) else own_part_of(drafted, self.request, self._unbroken, known)

    def abbreviates(self, value: Any) -> bool:
        """As "AAPL" may stand for "Apple"."""
        is_a_code = isinstance(value, str) and bool(_CODE.fullmatch(value)) and not self.is_said(value)
        return is_a_code and any(it.startswith(value[0]) for it in self._texts)

    def as_carried_over(self, value: Any) -> Features:
        """Empty unless the value is an earlier call's or result's, and nobody has brought it up for this request."""
        is_in_thread = self._thread.invites_a_reply and stands_in(self._thread.text, value)
        return {} if is_in_thread else self.references.signs(value)

    def misplaced(self, slot: Slot, drafted: Mapping[str, Any]) -> list[Any]:
        """Further candidates: what was said and is drafted under another key, and the word before the key's own."""
        kinds = {"text": (str,), "number": (int, float)}.get(slot.kind, ())
        if slot.has_format or slot.is_date:
            return []
        found = [it for it in drafted.values() if type(it) in kinds and self.is_said(it)][:_MOST_MENTIONS]
        if slot.kind == "text":
            found += re.findall(rf"(?i)\b(?:the|my|our) ([\w-]{{1,40}}) {re.escape(slot.label)}\b", self.request)[:1]
        if slot.is_list_of_texts and not drafted.get(slot.key):
            found += [[it] for it in self._unbroken[:_MOST_MENTIONS]]
        return found

    def from_results(self, slot: Slot) -> list[str]:
        """For an identifier that a tool requires: those of the latest result, which the assistant seldom reads out."""
        if not (slot.is_required and slot.label.endswith(" id")):
            return []
        found = (it.get(slot.label) or it.get("id") for it in self.records)
        return [*dict.fromkeys(filter(None, found))][:_MOST_MENTIONS]

    @cached_property
    def records(self) -> list[Record]:
        """Of the latest result before the request, those that the conversation is about."""
        recent = self._messages[-_LATEST_MESSAGES:]
        said = [clipped(it.text) for it in recent if it.role in ("user", "assistant")]
        return records_meant([it.text for it in recent if it.role == "tool"][-1:], [*said, self.request])

    @cached_property
    def _thread_texts(self) -> list[str]:
        kinds = (ADDRESS, FILE_NAME, JOINED, QUOTED, IDENTIFIER, NAME)
        found = [*dict.fromkeys(it for kind in kinds for it in kind.findall(self._thread.text))]
        return [text for text in found if not any(text in it != text for it in found)]

    def in_words(self, slot: Slot, drafted: Any) -> dict[str, Any]:
        """From the words of a date or a measure to the value that they stand for."""
        measures = {words: it.value for words, it in conversions(self._measured, slot).items()}
        return self.dates.candidates(slot, drafted) | measures

    def is_in_words(self, slot: Slot, value: Any) -> bool:
        return self.dates.is_said(slot, value) or value in [
            it.value for it in conversions(self._measured, slot).values()
        ]

    def is_begun_by(self, slot: Slot, value: Any, drafted: Any) -> bool:
        """Whether the draft is a piece of this date or has its words, or is this measure before it is converted."""
        words = [text for text, it in self.dates.candidates(slot, value).items() if it == value and slot.date_format]
        is_piece = isinstance(drafted, str) and (drafted in str(value) or any(repeats(drafted, [it]) for it in words))
        measures = conversions(self._measured, slot).values()
        is_unconverted = any(it.value == value and drafted in it.parts for it in measures)
        return is_piece or is_unconverted or self.dates.is_respelled(slot, value, drafted)

    def item_candidates(self, slot: Slot, drafted: Any) -> list[list[Any]]:
        """For a list: the drafted items that were touched on with the choices that were said, and the request's own."""
        kept = [it for it in drafted if self._touches_on(it)] if isinstance(drafted, list) else []
        kept += [it for it in slot.item_choices if it not in kept and self.is_asked_for(it, ())]
        return [items for items in (kept, *islice(number_lists_in(self.request), _MOST_MENTIONS)) if items]

    def _touches_on(self, item: Any) -> bool:
        return self.is_said(item) or self._is_scaled(item) or bool(stems_of(str(item)) & self._user_stems)

    def completes(self, value: Any, drafted: Any) -> bool:
        """Whether a name in the request begins with the drafted one, as "Lyon, France" does with "Lyon"."""
        is_longer = (
            isinstance(value, str) and isinstance(drafted, str) and value.startswith((f"{drafted} ", f"{drafted},"))
        )
        return is_longer and value in self.request and bool(_WHOLE_NAME.fullmatch(value))

    def adds_region(self, slot: Slot, value: Any) -> bool:
        """Whether the value is a place that was said, with the state or country that its parameter asks for."""
        if not (isinstance(value, str) and "," in value and slot.wants_region):
            return False
        return self.is_said(value.partition(",")[0]) and not self.is_said(value)

    def share_with(self, slot: Slot) -> int:
        """How many of a parameter's words the user has said. Those of its name and choices count thrice."""
        own, described = stems_of(f"{slot.key} {slot.choices}"), stems_of(slot.description)
        return 2 * len(own & self._user_stems) + len((own | described) & self._user_stems)

    def speaks_of(self, slot: Slot) -> bool:
        return any(word[:WORD_START] in self._user_words for word in words_of(slot.key) if len(word) > 3)

    def brings(self, slot: Slot, value: Any) -> bool:
        """Whether the latest message has the value, or a word of its parameter."""
        return self.share_of(slot.key) > 0 or (value is not None and bool(self.signs(slot, value)["fresh"]))

    def _completions(self, slot: Slot, drafted: Any) -> list[str]:
        start = self.request.find(drafted) if slot.kind == "text" and isinstance(drafted, str) else -1
        pattern = _WHOLE_NAME if _ASKS_FOR_REGION.search(slot.description) else _CAPITALISED
        found = pattern.match(self.request, start) if start >= 0 else None
        return [found[0]] if found and self.completes(found[0], drafted) else []

    def by_units(self, arguments: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
        """The arguments with each number under the key that its unit names, as "5 minutes" does `minutes`."""
        named = {_starts_of(key): key for key in keys if stems_of(key)}
        places = defaultdict[str, set[str | None]](set)
        for digits, word in MEASURE.findall(self.request):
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
        spellings = {value, value.replace("_", " ")} if isinstance(value, str) else [value]
        return any(stands_in(self._said, it) for it in spellings) or self.lists.is_named(value)

    def has_lost_its_comma(self, value: Any) -> bool:
        """As 1250 and 12500 have, where someone said "12,50"."""
        return _is_multiple(value, self._comma_numbers, _LOST_COMMA)

    def share_of(self, name: str) -> float:
        """How much of a tool's name the request has."""
        return share_among(name, self._stems)

    def is_asked_for(self, value: Any, results: Sequence[str]) -> bool:
        """Whether the request has the value, if not in this spelling or with this region, or a result does."""
        value = value.partition(",")[0] if isinstance(value, str) and _WHOLE_NAME.fullmatch(value) else value
        stems = stems_of(value) if isinstance(value, str) else set()
        as_it_is = stands_in(" \n".join([self.request, *map(clipped, results[-8:])]), value)
        return as_it_is or self._is_scaled(value) or (bool(stems) and stems <= self._stems)

    def signs(self, slot: Slot, value: Any) -> Features:
        """Where a value stands in the conversation."""
        if self.adds_region(slot, value):
            return {**self.signs(slot, value.partition(",")[0]), "lacks_region": 0.0, "adds_region": 1.0}
        flag = slot.as_a_flag(value)
        stems = slot.own_stems(value) if flag is None else stems_of(slot.key)
        words, measures = PLAIN_WORD.findall(str(value).casefold())[:16], conversions(self._measured, slot).values()
        is_in_request = stands_in(self.request, value) or self.dates.is_said_in(self.request, slot, value)
        return {
            "said": self.is_said(value) or self._is_scaled(value) or self.is_in_words(slot, value),
            "converted": any(value == it.value for it in measures),
            "unconverted": any(value in it.parts and value != it.value for it in measures),
            "opens_request": slot.kind == "text" and self._opens_request(value, words),
            "unbroken": any(value in (it, [it]) for it in self._unbroken),
            "outnamed": any(it != value and is_within(str(value), it) for it in self._named_choices(slot)),
            "cut_out": isinstance(value, str) and self._is_cut_out(value),
            "key_said": self.speaks_of(slot) and flag is None,
            "fresh": is_in_request or self.lists.is_named(value) or bool(stems & self._stems),
            "proposed": stands_in(self._proposal, value) or bool(stems & stems_of(self._proposal)),
            "in_system": stands_in(self.system, value),
            "grounded": sum(word in self._words for word in words) / max(len(words), 1),
            "named": len(stems & self._user_stems) / max(len(stems), 1),
            "earlier": value == self._earlier.get(slot.key),
            "renews": slot.key in self._earlier and value != self._earlier[slot.key] and is_in_request,
            "listed_unsaid": self.lists.has(value) and not slot.choices and not self.is_said(value),
            **self.lists.signs(slot, value),
            **self._thread.signs(slot, value),
            "of_result": value in self.from_results(slot),
            "flag_said": (flag_said := flag is not None and self.speaks_of(slot)),
            "flag_agrees": flag_said and (-1 if flag == self.denies(slot.key) else 1),
            "lacks_region": slot.lacks_region(value),
            "items_said": isinstance(value, list) and bool(value) and all(map(self._touches_on, value[:16])),
            "beside_key": bool(self._stems_beside(words) & stems_of(slot.key)),
        }

    def _opens_request(self, value: Any, words: list[str]) -> bool:
        """A weak model fills a gap with the first words of a message, such as its verb or an "ugh"."""
        is_in_words = bool(words) and "".join(words).isalpha() and value not in self._unbroken
        return is_in_words and self._first_words[: len(words)] == words

    def is_spent(self, value: Any, others: Sequence[Any]) -> bool:
        """Whether other arguments use this number as often as the request says it, if only within a name like "B-7"."""
        within = (number for it in others if it in self._unbroken for number in numbers_in(it))
        return type(value) in (int, float) and 0 < self._counts[value] <= [*others, *within].count(value)

    def _named_choices(self, slot: Slot) -> list[str]:
        return [it for it in slot.choices[:_MOST_COMPARED] if isinstance(it, str) and is_within(it, self.request)]

    def _is_cut_out(self, value: str) -> bool:
        """As "pdf" is from "plan.pdf"."""
        alone = rf"(?<![\w./@-]){re.escape(value)}(?![\w@/-]|\.\w)"
        return any(value in it != value for it in self._unbroken) and not re.search(alone, self.request)

    def rules_out(self, slot: Slot, value: Any) -> bool:
        is_one_value = type(value) in (str, int, float) and slot.as_a_flag(value) is None
        return (
            is_one_value
            and not slot.is_for_excluding
            and rules_out(self.request, value, slot.label, bool(slot.choices))
        )

    def asks_for_choice(self, slot: Slot, choice: Any) -> bool:
        return is_within(str(choice), self.request) and not self.rules_out(slot, choice)

    def denies(self, words: str) -> bool:
        """Whether a "not" stands shortly before one of the words, in its clause."""
        key = {word[:WORD_START] for word in words_of(words) if len(word) > 3}
        clauses = map(words_of, re.split("[,.;?!] ", self.request))
        places = ((said, at) for said in clauses for at, word in enumerate(said) if word[:WORD_START] in key)
        return any(_DENIALS.intersection(said[max(at - _NEARBY - 1, 0) : at]) for said, at in places)

    def _is_scaled(self, value: Any) -> bool:
        """As 0.08 is from "8%", 2000000 from "$2M", or -5 from "a loss of 5"."""
        return _is_multiple(value, self._numbers[:16], _SCALES) and not self.has_lost_its_comma(value)

    def _stems_beside(self, words: list[str]) -> set[str]:
        """Of what the request says just before and after these words, as in "directed by Agnès Varda"."""
        text = rewritten(self.request, ((it, f" {it.value} ") for it in spelled_numbers(self.request)))
        said, size = PLAIN_WORD.findall(text.casefold()), len(words)
        places = [at for at in range(len(said)) if words and said[at : at + size] == words][:_MOST_MENTIONS]
        beside = (said[max(at - _NEARBY, 0) : at] + said[at + size : at + size + _NEARBY] for at in places)
        return stems_of(" ".join(word for run in beside for word in run))


def _is_multiple(value: Any, numbers: Iterable[float], scales: Sequence[float]) -> bool:
    scaled = (number * scale for number in numbers if number for scale in scales)
    return type(value) in (int, float) and abs(value) < 1e30 and any(math.isclose(it, value) for it in scaled)


def _starts_of(text: str) -> frozenset[str]:
    return frozenset(stem[:WORD_START] for stem in stems_of(text))
