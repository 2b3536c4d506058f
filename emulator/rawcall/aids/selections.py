"""The entries of a list that a message seems to select: "the first two", "Emma and Ulysses", "all but the last".

The words are mostly English. What they select is only proposed.
"""

import re
from dataclasses import dataclass

from rawcall.aids.entries import EntryList, Matches
from rawcall.aids.records import places_named

_RULES_OUT = re.compile(
    r"(?i)\b(?:except(?: for)?|but(?: not)?(?! (?:I|we|only|just|please)\b)|other than|apart from|besides|not|don['’]?t"
    r"|keep|leave|skip|außer|sauf|excepto)\b"
)
_ENDS_IT = re.compile(r"(?i)[.;!?](?:\s|$)|(?:,| and)(?= [^,]*\b(?:rest|others?|just|only)\b)")
_THE_REST = re.compile(r"(?i)\b(?:them|those|these|the (?:lot|rest|others?|two|three|four))\b")
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5}
_RANGE = re.compile(rf"(?i)\b(?:(first|top)|last|bottom) ({'|'.join(_COUNTS)}|[2-5])\b")
_NUMBERED = re.compile(r"(?i)^\W*([1-8])\W*$|\b(?:numbers|options) ([1-8])\b")
_NEXT_ITEM = re.compile(r"(?i),? (?:and|und|et|y|&|plus) |, ")
_OR = re.compile(r"(?i),? n?or ")  # after a "not", it rules out both
_OF_A_PLACE = "first second third fourth fifth last top bottom 1st 2nd 3rd 4th 5th number one two three too also"


@dataclass(frozen=True)
class Selection:
    places: list[int]  # empty where the words do not tell
    rules_some_out: bool


def selection_in(request: str, listing: EntryList, accounted_for: str) -> Selection:
    """`accounted_for` has the words that name no entry, such as the tool's own."""
    wanted, unwanted = _split(request)
    places, left_out = (_places_in(it, listing, accounted_for) for it in (wanted, unwanted))
    if not places and (Matches(wanted, listing, accounted_for).wants_all or _THE_REST.search(wanted)):
        places = set(range(len(listing.entries))) if left_out or not unwanted else set()
        return Selection(sorted(places - left_out), bool(unwanted))
    return Selection(sorted(places - left_out), bool(left_out))


def _split(request: str) -> tuple[str, str]:
    """Into the words for what is wanted, and those for what is not."""
    if not (found := _RULES_OUT.search(request)):
        return request, ""
    unwanted, *after = _ENDS_IT.split(request[found.end() :], maxsplit=1)
    return " ".join([request[: found.start()], *after]), _OR.sub(", ", unwanted)


def _places_in(words: str, listing: EntryList, accounted_for: str) -> set[int]:
    """A further item counts only if it has no other words, as "and read the second" has."""
    found: set[int] = set()
    for item in _NEXT_ITEM.split(words):
        matches = Matches(item, listing, f"{accounted_for} {_OF_A_PLACE}")
        places = _by_place(item, len(listing.entries)) or matches.best
        if not (found and matches.says_more):
            found |= places
    return found


def _by_place(item: str, count: int) -> set[int]:
    if span := _RANGE.search(item):
        size = _COUNTS.get(span[2].lower()) or int(span[2])
        return set(range(count)[:size] if span[1] else range(count)[-size:])
    if number := _NUMBERED.search(item):
        return {int(number[1] or number[2]) - 1} & set(range(count))
    return places_named(item, count)
