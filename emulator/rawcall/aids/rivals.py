"""Values of one sort that a request holds side by side, as in "Send 40, sorry, 45" and "Close 12 and 15"."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rawcall.aids.literals import FILE_NAME, NAME, QUOTED, numbers_by_words
from rawcall.aids.particles import with_its_particle
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.weights import Features
from rawcall.aids.words import first_words, leaves, stems_of, words_of
from rawcall_parsers.toolset import ToolSpec

_LONGEST_REQUEST = 200  # characters
_MOST_RIVALS, _MOST_SLOTS, _MOST_CONTESTED, _NEARBY = 3, 12, 3, 3
# These words only propose a rival, or are weighed beside the likelihoods. `revision.py` bounds what they can do.
_TOKEN = re.compile(r"[\w/~+#][\w./\\@:+#~-]*(?<=[\w/])")
SECOND_THOUGHT = re.compile(
    r"(?i)\b(?:no(?! (?:hurry|rush|need|idea|problem|longer))|nope|nah|sorry|wait"
    r"|oops|whoops|actually|rather|means?|meant|typo|correction|scratch|(?:hold|hang) on(?! to)"
    r"|make (?:it|that)|er+m?|u[hm]+|a+h|oh|äh|euh|hm+|mistake|wrong|nein|non|não|pardon|perdón)\b|\*|\.\.\.|[…—–]| -+ "
)
_RULES_OUT = re.compile(
    r"(?i)(?:\b(?:not|instead of|rather than|in place of|opposed to|except|nicht|statt|pas|et non|vez de)|n['’]t)"
    r" (?:[^\W\d]+ ){0,2}[$€£#]?$"
)
_AS_WELL = re.compile(r"(?i)\b(?:also|too(?! \w)|as well|same for|likewise|both|each|auch|aussi|también|também)\b")
_ADDS = re.compile(rf"{_AS_WELL.pattern}|\b(?:and|plus|then|und|et|y|e)\b|[&+]")
_JOINT = re.compile(rf"{_ADDS.pattern}|{SECOND_THOUGHT.pattern.removeprefix('(?i)')}|,(?= \w+(?:,|$| and| &))")
_ONLY_JOINS = re.compile(r"(?i)\W*(?:(?:and|plus|as well as|und|et|y|e) (?:\w+ )?\W?)?")
_IN_A_ROW = re.compile(r"(?i)(?:['’]s?)?(?:,|,? (?:and|und|et|y|e|&)(?: the)?) ['\"]?")
_PLURAL = re.compile(r" ?([a-z]{3,20}s|[ap]m)\b")
_CLAUSE_END = re.compile(r"[.,;:?!](?:\s|$)|\n| (?:but|so) ")

InWords = Callable[[Slot, Any], Mapping[str, Any]]  # the dates and measures for a parameter, by their words


@dataclass(frozen=True)
class SaidValue:
    value: Any
    words: str
    start: int  # of the first time that it is said
    end: int


@dataclass(frozen=True)
class Rivals:
    request: str
    tool: ToolSpec
    slot: Slot
    said: Sequence[SaidValue]  # the call's own value comes first
    has_company: bool  # another argument has rivals too
    further: Sequence[SaidValue]  # the rest of a long list, which stands or falls with its first values

    @property
    def in_order(self) -> list[SaidValue]:
        return sorted(self.said, key=lambda it: it.start)

    @property
    def verb(self) -> str:
        """The first word of the tool's name, or of its description if the request has only that, with any particle."""
        words = [*words_of(self.tool.name)[:1], *words_of(self.tool.description)[:1]]
        return with_its_particle(max(words, key=words_of(self.request).__contains__, default="do"), self.request)

    def signs(self, said: SaidValue) -> Features:
        """That this value alone is meant."""
        place, own, gaps = self.in_order.index(said), self.said[0], self._gaps
        before, after = self.request[: said.start], self.request[said.end :]
        head, tail = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
        nearby = stems_of(" ".join([*words_of(head)[-2:], *words_of(tail)[:1]]))
        is_ruled_out, is_calm = self._is_ruled_out(said), not any(map(SECOND_THOUGHT.search, gaps))
        gap = gaps[place - 1] if place and not is_ruled_out else None
        return {
            "drafted": said is own,
            "last": place == len(gaps) and not is_calm,
            "last_if_calm": place == len(gaps) and is_calm,
            "taken_back": any(map(SECOND_THOUGHT.search, gaps[place : place + 1])),
            "second_thought": gap is not None and bool(SECOND_THOUGHT.search(gap)),
            "ruled_out": is_ruled_out,
            "after_the_name": bool(stems_of(head) & stems_of(self.tool.name)),
            "ordered_if_calm": self._has_verb(head) and is_calm and not is_ruled_out,
            "beside_key": bool(nearby & stems_of(f"{self.slot.key} {self.slot.description}")),
            "plain_word": said is not own and not self.slot.choices and sort_of(said.words) == "words",
            "unlike": _shape(said.words) != _shape(own.words),
            "counts_something_else": self._unit(said) not in ("", self._unit(own)),
        }

    def signs_of_several(self) -> Features:
        """That more than one of them is meant."""
        own, gaps, first = self.said[0], self._gaps, self.in_order[0]
        place = self.in_order.index(own)
        beside = gaps[max(place - 1, 0) : place + 1]
        is_listed = any(_ONLY_JOINS.fullmatch(it) and it.strip() and not SECOND_THOUGHT.search(it) for it in beside)
        is_alike = len({_shape(it.words) for it in self.said}) == 1 and max(map(len, gaps)) < 32
        is_ordered = self._has_verb(_CLAUSE_END.split(self.request[: first.start])[-1])
        return {
            "several": 1.0,
            "listed_in_order": is_listed and (is_ordered or not self._has_verb(self.request[first.end :])),
            "added": any(map(_ADDS.search, beside)),
            "added_later": bool(_ADDS.search(self.request, first.end)),
            "added_as_well": bool(_AS_WELL.search(self.request, first.end)),
            "in_a_row": len(gaps) > 1 and (is_alike or all(map(_IN_A_ROW.fullmatch, gaps))),
            "in_pairs": self.has_company and not any(map(SECOND_THOUGHT.search, beside)),
            "several_with_second_thought": any(map(SECOND_THOUGHT.search, beside)),
            "several_ruled_out": any(map(self._is_ruled_out, self.said)),
            "several_far_apart": min(len(words_of(it)) for it in beside) > 4,
            "several_ordered": is_ordered,
            "several_plain_words": not self.slot.choices and sort_of(own.words) == "words",
            "ordered_later": not is_ordered and self._has_verb(self.request[first.end :]),
        }

    def _is_ruled_out(self, said: SaidValue) -> bool:
        return any(_RULES_OUT.search(self.request[: it.start()]) for it in _places(said.words, self.request))

    def _unit(self, said: SaidValue) -> str:
        """What a number counts, as in "3 days", unless the tool speaks of that."""
        plural = _PLURAL.match(self.request, said.end) if said.words[-1].isdigit() else None
        own = stems_of(f"{self.tool.name} {self.slot.key} {self.slot.description}")
        return plural[1] if plural and not stems_of(plural[1]) <= own else ""

    def _has_verb(self, text: str) -> bool:
        return not first_words(self.tool.name, self.tool.description).isdisjoint(words_of(text))

    @property
    def _gaps(self) -> list[str]:
        ordered = self.in_order
        return [self.request[one.end : other.start] for one, other in zip(ordered, ordered[1:], strict=False)]


def rivals_in(request: str, tool: ToolSpec, arguments: Mapping[str, Any], in_words: InWords) -> list[Rivals]:
    """For each argument, the values of its sort that the call leaves unused."""
    if len(request) > _LONGEST_REQUEST:
        return []
    slots = [it for it in slots_of(tool) if type(arguments.get(it.key)) in (str, int, float)][:_MOST_SLOTS]
    found, further = dict[str, list[SaidValue]](), dict[str, list[SaidValue]]()
    for slot in slots:
        if every := _said(request, tool, slot, arguments, in_words):
            found[slot.key], further[slot.key] = _to_weigh(request, every)

    def distance(own: SaidValue, rival: SaidValue) -> tuple[bool, bool, int]:
        """In "from Lyon to Brest, no, to Calvi", Calvi is the rival of Brest alone."""
        words_before = (words_of(request[: it.start])[-1:] for it in (own, rival))
        return next(words_before) != next(words_before), own.start > rival.start, abs(rival.start - own.start)

    def is_nearest(own: SaidValue, rival: SaidValue) -> bool:
        owners = (said[0] for said in found.values() if any(it.start == rival.start for it in said[1:]))
        return min(owners, key=lambda it: distance(it, rival)) is own

    kept = {key: [own, *(it for it in rest if is_nearest(own, it))] for key, (own, *rest) in found.items()}
    contested = [it for it in slots if len(kept.get(it.key, ())) > 1]
    return [
        Rivals(request, tool, it, kept[it.key], len(contested) > 1, further[it.key])
        for it in contested[:_MOST_CONTESTED]
    ]


def _to_weigh(request: str, said: Sequence[SaidValue]) -> tuple[list[SaidValue], list[SaidValue]]:
    """The own value with the last rivals. Of a long list it is the first ones, and the rest comes apart."""
    own, *rest = said
    listed = [it for it in _row_around(request, own, said) if it is not own]
    if len(listed) > _MOST_RIVALS:
        return [own, *listed[:_MOST_RIVALS]], listed[_MOST_RIVALS:]
    return [own, *rest[-_MOST_RIVALS:]], []


def listed_with(
    request: str, tool: ToolSpec, slot: Slot, calls: Sequence[Mapping[str, Any]], in_words: InWords
) -> list[Any]:
    """The values of the plain list, such as "A, B and C", that holds the first call's own."""
    values = [it[slot.key] for it in calls if type(it.get(slot.key)) in (str, int, float)]
    if len(values) < len(calls):
        return []
    found = _said(request, tool, slot, calls[0], in_words)
    found += [SaidValue(it, place[0], *place.span()) for it in values for place in _places(str(it), request)]
    row = _row_around(request, found[0], [*{it.start: it for it in reversed(found)}.values()]) if found else []
    return [it.value for it in row]


def _row_around(request: str, own: SaidValue, found: Sequence[SaidValue]) -> list[SaidValue]:
    """Only commas and an "and" stand between its values."""
    rows: list[list[SaidValue]] = []
    for said in sorted(found, key=lambda it: it.start):
        if not (rows and _IN_A_ROW.fullmatch(request[rows[-1][-1].end : said.start])):
            rows.append([])
        rows[-1].append(said)
    return next(row for row in rows if own in row)


def said_alike(request: str, value: str, other: str) -> list[SaidValue]:
    """Both values, where they are of one sort and the request has each."""
    said = [
        SaidValue(it, place[0], *place.span()) for it in (value, other) for place in islice(_places(it, request), 1)
    ]
    return said if len(said) == 2 and said[0].start != said[1].start and sort_of(value) == sort_of(other) else []


def _said(request: str, tool: ToolSpec, slot: Slot, arguments: Mapping[str, Any], in_words: InWords) -> list[SaidValue]:
    """The argument's own value and then its rivals, or nothing where the request does not have it."""
    value, others = arguments[slot.key], [it for key, it in arguments.items() if key != slot.key]
    found = dict[str, SaidValue]()
    for words, it in {**_of_its_sort(request, tool, slot, value), **in_words(slot, value)}.items():
        for place in islice(_places(words, request), 1):
            same = value if is_same(it, value) else it
            found[str(same).casefold()] = SaidValue(same, place[0], *place.span())
    if (own := found.pop(str(value).casefold(), None)) is None:
        return []
    taken = " \n".join(map(str, leaves(others)))
    whole = (it for it in found.values() if not any(_is_inside(it, other) for other in found.values()))
    unused = (it for it in whole if not any(_places(it.words, taken)) and it.value not in others)
    return [own, *(it for it in unused if it.end <= own.start or it.start >= own.end)]


def _is_inside(said: SaidValue, other: SaidValue) -> bool:
    """As 50 is in "12 dollars and 50 cents"."""
    return said is not other and not isinstance(said.value, str) and other.start <= said.start < said.end <= other.end


def _of_its_sort(request: str, tool: ToolSpec, slot: Slot, value: Any) -> dict[str, Any]:
    """By the words in which they may have been said."""
    if slot.choices:
        return {str(it).replace("_", " "): it for it in slot.choices[:64]}
    if slot.is_date:
        return {}
    if not isinstance(value, str):
        return numbers_by_words(request)
    own = next(_places(value, request), None)
    if own is None:
        return {}
    sort, quoted = sort_of(own[0]), QUOTED.findall(request)
    if own[0] in quoted:
        found = quoted
    elif sort == "name":
        names = NAME.findall(re.sub(r"(?<=[*—–-]) ?(?=\w)", ", ", request))
        found = [_without_the_verb(it, tool) for it in names]
    elif sort == "words":
        found = [*_plain_words(request, tool, own)] if own[0].count(" ") < 2 else []
    else:
        found = [it for it in _TOKEN.findall(request) if sort_of(it) == sort and " " not in value]
    return {it: it for it in (own[0], *found)}


def _without_the_verb(name: str, tool: ToolSpec) -> str:
    """At the start of a sentence it has a capital too, as in "Mute Viper"."""
    first, _, rest = name.partition(" ")
    return rest if rest and first.casefold() in first_words(tool.name, tool.description) else name


def _plain_words(request: str, tool: ToolSpec, own: re.Match[str]) -> Iterator[str]:
    """Any word could be a rival, so only the first after a second thought or a joiner is, and the last of an order."""
    name, about = stems_of(tool.name), stems_of(f"{tool.name} {tool.description}")

    def values_in(text: str) -> list[str]:
        words = (it for it in _TOKEN.findall(text) if sort_of(it) == "words" and stems_of(it) - about)
        return [it for it in words if not SECOND_THOUGHT.match(it) and not _ADDS.match(it)]

    for joint in _JOINT.finditer(request, own.end()):
        yield from values_in(" ".join(_CLAUSE_END.split(request[joint.end() :])[0].split()[:_NEARBY]))[:1]
    orders = [it for it in _CLAUSE_END.split(request) if stems_of(it) & name]
    if not any(own[0] in it for it in orders):
        yield from (word for it in orders for word in values_in(it)[-1:])


def sort_of(words: str) -> str:
    sorts = {
        "address": "@" in words,
        "path": "/" in words or "\\" in words,
        "file": FILE_NAME.fullmatch(words),
        "digits": not any(map(str.isalpha, words)),
        "code": re.search(r"\d|\w_\w|[A-Z]-\w|[a-z]-[a-z]|^[A-Z]{5,}$", words),
        "name": words[:1].isupper(),
    }
    return next((name for name, fits in sorts.items() if fits), "words")


def _shape(words: str) -> str:
    return re.sub(r"\d", "0", re.sub(r"[^\W\d]+", "a", words))


def _places(words: str, text: str) -> Iterator[re.Match[str]]:
    end = r"(?![\d@]|[.,:/-]\d)" if words[-1:].isdigit() else r"(?![\w@]|[./-]\w)"
    return re.finditer(rf"(?i)(?<![\w@/])(?<!\w[.:-]){re.escape(words)}{end}", text) if words.strip() else iter(())


def is_same(value: Any, other: Any) -> bool:
    return bool(value == other) or str(value).casefold() == str(other).casefold()
