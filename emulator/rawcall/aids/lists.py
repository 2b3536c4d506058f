"""The names that a system text lists, such as devices or accounts, and which of them a request speaks of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rawcall.aids.slots import Slot
from rawcall.aids.weights import Features
from rawcall.aids.words import clipped, spaced, stems_of, uninflected

_ITEM = re.compile(r"[^\W_][^\n,:：;，、]{0,40}")
_REMARK = re.compile(r"[(（][^()（）\n]{0,80}[)）]")
_HEADING = re.compile(r"[^:：\n]{0,200}[:：]")
_LONGEST_SYSTEM = 40_000  # characters
_LONGEST_HEADING = 4  # words; a longer one is a sentence


class Lists:
    def __init__(self, system: str, request: str) -> None:
        items = dict(_items(system := clipped(system, _LONGEST_SYSTEM)))
        self._headings = {item.casefold(): heading for item, heading in items.items()}
        sizes = Counter(items.values())
        self._whole = [it for it, size in sizes.items() if size > 1 and len(it.split()) <= _LONGEST_HEADING]
        as_written, plain = request.casefold(), uninflected(request)
        found = [item for item in items if item.casefold() in as_written or uninflected(item) in plain][:32]
        self._found = {item.casefold() for item in found}
        self.named = list(_named(found, request))
        remarks = (it for item in self.named for it in re.findall(rf"{re.escape(item)} ?({_REMARK.pattern})", system))
        self._kinds = {remark[1:-1].casefold() for remark in remarks}  # as in "Ceiling Fan (fan)"

    def has(self, value: Any) -> bool:
        return isinstance(value, str) and value.casefold() in self._headings

    def is_named(self, value: Any) -> bool:
        return self.has(value) and any(value.casefold() == item.casefold() for item in self.named)

    def is_named_for(self, slot: Slot, value: Any) -> bool:
        return self.is_named(value) and _is_about(self._headings[value.casefold()], slot)

    def lacks(self, slot: Slot, value: Any) -> bool:
        """Whether there is a list for this parameter, and the value is in none."""
        is_text = isinstance(value, str) and not slot.choices
        return is_text and not self.has(value) and any(_is_about(heading, slot) for heading in self._whole)

    def contradicts(self, slot: Slot, value: Any) -> bool:
        """Whether a named item is listed with one of the parameter's choices, and not with this one."""
        listed = self._kinds & {str(choice).casefold() for choice in slot.choices}
        return bool(listed) and str(value).casefold() not in listed

    def signs(self, slot: Slot, value: Any) -> Features:
        if slot.choices or not self.has(value):
            return {"contradicted": self.contradicts(slot, value)}
        named, fits = self.is_named(value), self.is_named_for(slot, value)
        is_part = not named and value.casefold() in self._found
        return {
            "listed_for_it": fits,
            "listed_otherwise": named and not fits,
            "part_of_listed": is_part,
            **({"said": False, "fresh": False} if is_part else {}),
        }


def _named(found: Sequence[str], request: str) -> Iterator[str]:
    """A word belongs to one item only: to the longest that is said as listed, or else to one in another form.

    So "bedroom lamp" names no "Bedroom", and "kitchen lights" names the "Kitchen" and not the "Kitchen Light".
    """
    rest, left = request, sorted(found, key=len, reverse=True)
    for spelling in (spaced, _within_words, uninflected):
        rest = spelling(rest)
        for item in [*left]:
            if spelling(item) in rest:
                rest = rest.replace(spelling(item), " 0 ")  # so that the words on both sides do not meet
                left.remove(item)
                yield item


def _within_words(text: str) -> str:
    """With no spaces at the ends, a name is also found as a part of a compound word."""
    return " ".join(spaced(text).split())


def _items(system: str) -> Iterator[tuple[str, str]]:
    """Each with its heading, which is what stands before the latest colon."""
    heading = ""
    for line in _REMARK.sub(",", system).splitlines():
        if found := _HEADING.match(line):
            heading, line = found[0], line[found.end() :]
        yield from ((item, heading) for it in _ITEM.findall(line) if len(item := it.strip().rstrip(".")) > 1)


def _is_about(heading: str, slot: Slot) -> bool:
    shares_a_word = stems_of(heading) & stems_of(f"{slot.key} {slot.description}")
    return bool(shares_a_word) or uninflected(slot.label) in uninflected(heading)
