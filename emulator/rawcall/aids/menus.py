"""The numbered entries that a user is asked to choose from, and the one that a reply names."""

import re
from collections.abc import Sequence

from rawcall.aids.records import places_named
from rawcall.aids.stances import is_a_yes, may_object
from rawcall.aids.words import spaced, stems_of

_LINE = re.compile(r"^\d\. (.+)$", re.MULTILINE)
_LONGEST_REPLY = 160  # characters
_ONLY_POINTS = stems_of(
    "first second third fourth fifth last latter former st nd rd th one two three four five option mean meant "
    "yes yeah yep ok okay sure right correct go ahead take thanks thank pls sorry oh ah"
)


def menu_of(question: str, entries: Sequence[str]) -> str:
    return "\n".join([question, *(f"{at}. {it}" for at, it in enumerate(entries, 1))])


def entry_chosen(menu: str, reply: str) -> str:
    """Empty unless the reply names exactly one entry, by its number or its words, and says nothing else."""
    entries, question = _LINE.findall(menu), menu.partition("\n")[0]
    if not entries or len(reply) > _LONGEST_REPLY or may_object(reply):
        return ""
    words, numbers = stems_of(reply) - _ONLY_POINTS - stems_of(question), re.findall(r"\d+", reply)
    places = places_named(reply, len(entries))
    if len(numbers) == 1 and not words and 0 < int(numbers[0]) <= len(entries):
        places, numbers = {int(numbers[0]) - 1}, []
    if not (places or words or numbers):
        return entries[0] if len(entries) == 1 and is_a_yes(reply) else ""
    fitting = [
        entry
        for at, entry in enumerate(entries)
        if at in (places or [at]) and words <= stems_of(entry) and set(numbers) <= {*re.findall(r"\d+", entry)}
    ]
    named_in_full = [it for it in fitting if spaced(it.partition(",")[0]) == spaced(reply)]
    return next((it[0] for it in (fitting, named_in_full) if len(it) == 1), "")
