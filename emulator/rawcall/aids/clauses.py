"""A request's clauses, as far as marks and the commonest joining words of a few languages tell."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.particles import PARTICLE, has_a_particle, with_its_particle
from rawcall.aids.rivals import SECOND_THOUGHT
from rawcall.aids.slots import slots_of
from rawcall.aids.stances import past_lead_in
from rawcall.aids.words import PLAIN_WORD, first_words, leaves, stems_of, words_of
from rawcall_parsers.toolset import ToolSpec

_JOINERS = "and|but|then|so|also|after that|und|aber|dann|et|mais|puis|y|pero|luego|e|ma|poi|&"
_BREAK = re.compile(rf"(?i)(?:[,;:.?!](?:\s+|$)|\n|[。，；]| (?=(?:{_JOINERS}) ))(?:(?:{_JOINERS}),? )*")
_ADDS = re.compile(r"(?i)\b(?:and|then|also|after that|und|dann|et|puis|y|luego|e|poi)\b|&")
_OPENS_WITH_NO_VERB = re.compile(rf"(?i)(?:the|an?|my|our|{PARTICLE}|\S*[\d_]\S*) ")
OPENS_AS_A_QUESTION = re.compile(r"(?i)¿|(?:wh(?:at|o|ere|en|ich|y|ether)|how|is|are|does|did|will)\b")
_ASKS_TO_BE_TOLD = re.compile(
    r"(?i)(?:(?:can|could|would|may) (?:you|I) (?:also )?)?(?:please )?"
    r"(?:(?:tell|give) me|let me know|(?:have|get) (?:their|his|her)|do they)\b"
)
_MAY_CHANGE = re.compile(r"(?i)\b(?:about|possible|ok|okay|if|make|change|add|switch|move|set)\b")
_A_MEASURE = re.compile(rf"(?i)\d[\d.,]* (?!(?:{PARTICLE})$)\w+")
_MAY_QUOTE = re.compile(r"""[\n"“„«「：]|:\s|(?<!\w)'[^']* """)
_MOST_VALUES = 64
_LONGEST_REQUEST, _MOST_ORDERS, _SHORTEST_UNSPACED = 200, 4, 4  # the first and the last are in characters


def clause_around(text: str, start: int, end: int) -> slice:
    """Without the words that join it to the one before."""
    opening = max((it.end() for it in _BREAK.finditer(text, 0, start)), default=0)
    closing = _BREAK.search(text, end)
    return slice(opening, closing.start() if closing else len(text))


def possible_orders(request: str) -> list[slice]:
    """The clauses of more than one word, where a short request has a few. A word or a measure is taken for a value.

    There are none where a clause may be quoted, or may take another back.
    """
    if len(request) > _LONGEST_REQUEST or _MAY_QUOTE.search(request.strip()) or SECOND_THOUGHT.search(request):
        return []
    clauses = [
        it for it in _clauses_of(request) if _has_several_words(request[it]) and not _A_MEASURE.fullmatch(request[it])
    ]
    return clauses if 1 < len(clauses) <= _MOST_ORDERS else []


def _has_several_words(clause: str) -> bool:
    is_unspaced = not clause.isascii() and len(PLAIN_WORD.findall(clause)) >= _SHORTEST_UNSPACED
    return (" " in clause.strip() or is_unspaced) and bool(past_lead_in(clause))


def _clauses_of(request: str) -> list[slice]:
    breaks = [*_BREAK.finditer(request)]
    starts, ends = [0, *(it.end() for it in breaks)], [*(it.start() for it in breaks), len(request)]
    return [slice(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def may_lack_a_verb(request: str, clause: slice) -> bool:
    """After an "and", or between a comma and an "and"."""
    joint = _joint_before(request, clause)
    is_listed = joint == ", " and _ADDS.match(request[clause.stop :].lstrip(", "))
    return bool((is_listed or _ADDS.search(joint)) and _OPENS_WITH_NO_VERB.match(request[clause]))


def _joint_before(request: str, clause: slice) -> str:
    return next((it[0] for it in _BREAK.finditer(request) if it.end() == clause.start), "")


def opening_word(clause: str) -> str:
    """Past a "please" and the like, so that it is mostly the verb of an order. It is in lower case."""
    return next((it.lower() for it in clause.split()[:-1] if past_lead_in(it)), "")


def verb_to_lend(order: str, to: str) -> str:
    """The verb of an order, as a clause that has none would take it over."""
    verb = opening_word(order)
    return verb if not verb or has_a_particle(to) else with_its_particle(verb, order)


def order_for(value: str, request: str) -> str:
    """The clause that has the value, with the verb of an earlier one if it seems to lack its own."""
    order = ""
    for clause in _clauses_of(request):
        words = request[clause]
        leans = bool(order) and (" " not in words or bool(_OPENS_WITH_NO_VERB.match(words)) or words == value)
        order = order if leans else words
        if stands_in(words, value):
            return f"{verb_to_lend(order, words)} {words}" if leans else words
    return ""


def up_to(request: str, start: int, end: int) -> str:
    """Without the words that join it to the clause at the `end`."""
    joint = _joint_before(request, slice(end, None))
    return request[start : end - len(joint)] + joint[:1] * joint.startswith((*".?!。",))


def before_its_question(message: str) -> str:
    """Empty unless it goes on to ask for facts, and for nothing else. "How about Friday?" is no such question."""
    later = _clauses_of(message)[1:]
    asking = [it for it in later if OPENS_AS_A_QUESTION.match(message[it]) or _ASKS_TO_BE_TOLD.match(message[it])]
    if not asking or _MAY_CHANGE.search(message, asking[0].start):
        return ""
    return up_to(message, 0, asking[0].start)


def unused_clauses(request: str, calls: Sequence[tuple[ToolSpec, Mapping[str, Any]]]) -> list[slice]:
    """Those with no verb, value or flag of these calls.

    Unless another clause names their tool, one may be the very order that they served. Then it has to be joined on.
    """
    clauses = _clauses_of(request)
    verbs = first_words(*(text for tool, _ in calls for text in (tool.name, tool.description)))
    ordering = [it for it in clauses if not verbs.isdisjoint(words_of(request[it]))]
    of_flags = _stems_of_flags(calls)
    used = [*ordering, *(it for it in clauses if stems_of(request[it]) & of_flags)]
    for value in islice(leaves([dict(arguments) for _, arguments in calls]), _MOST_VALUES):
        holding = [it for it in clauses if _has_a_part_of(request[it], value)]
        is_ordered = len(calls) == 1 and any(it in ordering and stands_in(request[it], value) for it in holding)
        used += [] if is_ordered else holding  # "Copy a.txt, then delete a.txt" has its value twice
    names = stems_of(" ".join(tool.name for tool, _ in calls))
    unused = [it for it in clauses if it not in used and " " in request[it] and past_lead_in(request[it])]
    is_named = ordering or any(stems_of(request[it]) & names for it in used)
    return unused if is_named else [it for it in unused if used and is_joined(request, it)]


def is_joined(request: str, clause: slice) -> bool:
    """By a word such as "and", and not by a mark alone."""
    return any(
        _ADDS.search(it[0]) for it in _BREAK.finditer(request) if it.end() == clause.start or it.start() == clause.stop
    )


def without(request: str, clauses: Sequence[slice]) -> str:
    """The other clauses keep their marks and joining words, but for those at the very start or end."""
    for clause in sorted(clauses, key=lambda it: -it.start):
        before, after = request[: clause.start], request[clause.stop :]
        if ends := [it.start() for it in _BREAK.finditer(before) if it.end() == len(before)]:
            request = before[: ends[0]] + after
        else:
            request = before + _BREAK.sub("", after, count=1)
    return request


def _has_a_part_of(clause: str, value: Any) -> bool:
    """A text may run over several clauses, and a choice be said in another form."""
    if stands_in(clause, value):
        return True
    own, said = stems_of(str(value).replace("_", " ")), stems_of(clause)
    return isinstance(value, str) and bool(own and said) and (own <= said or 2 * len(said & own) > len(said))


def _stems_of_flags(calls: Sequence[tuple[ToolSpec, Mapping[str, Any]]]) -> set[str]:
    """The words that only a flag of these calls has, as "and pin it" has those of `pinned`."""
    flags = ((tool, it) for tool, given in calls for it in slots_of(tool) if it.kind == "flag" and it.key in given)
    return {stem for tool, it in flags for stem in stems_of(f"{it.key} {it.description}") - stems_of(tool.name)}
