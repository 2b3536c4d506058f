"""The clause of a request that may make an action depend on a fact, and plain signs of whether a result bears it out.

They are mostly English words, and are only weighed beside the model's likelihoods.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rawcall.aids.facts import Fact, number_of
from rawcall.aids.literals import QUOTED, numbers_in, stands_in
from rawcall.aids.stances import has_a_denial
from rawcall.aids.words import is_within, stems_of, words_of

_LONGEST_REQUEST, _MOST_CONDITIONS = 600, 2  # the first is in characters
_UNLESS = (
    r"unless|(?:except|not) (?:if|when)|au(?:ß|ss)er(?: wenn)?|es sei denn,?|sauf si|à moins qu['e]"
    r"|a menos que|salvo que"
)
_MARKER = re.compile(
    rf"(?i)\b(?:(?P<unless>{_UNLESS})|if|provided(?: that)?|providing|(?:as|so) long as|in case|on condition"
    r"|only (?:when|once|after)|as soon as|next time|wenn|falls|sofern|sobald|si|s(?='il)"
    r"|à condition que|siempre que)\b|(?:^|(?<=[.,] ))(?:once|assuming|should(?= the| it| there))\b"
    r"|(?<=\? )(?=then\b)|如果"
)
_SENTENCE_END = re.compile(r"(?<!\b[DM]r)[.!?] |\n|[。？]|,? (?:and|also) (?=if|unless)")
_CLAUSE_END = re.compile(r"[,;:.!?](?: |$)|[，。]| then |$")
_OTHERWISE = re.compile(r"(?i)\b(?:otherwise|else|if (?:it is(?:n't| not)|not)|sonst|ansonsten|sinon|si no)\b")
_AS_ASKED = re.compile(
    r"(?i)(?:$|(?:so|yes|ja|oui|sí|then|not)\b|(?:I|it|he|she|they|there)(?: \w+(?:n't| not)?|'s not)$)"
)
_LESS = "less|fewer|lower|under|below|cheaper|colder|cooler|shorter|smaller|younger|drier|weniger|unter|moins|menos"
_MORE = r"more|over|above|past|beyond|exceeds?|\w+er(?= than)|higher|mehr|über|plus|dépasse|más|supera"
_COMPARISON = re.compile(
    rf"(?i)\b(?:(?P<least>at least|mindestens|au moins|al menos)|(?P<most>at most|within|höchstens)"
    rf"|(?P<less>{_LESS})|{_MORE})\b(?P<limit>(?: \w+){{0,2}}? \S?\d[\d.,]*|(?: \w+){{1,3}})"
)
_OR_BEYOND = re.compile(rf"(?i)(?P<limit>\S+(?: \w+)?) or (?:(?P<most>{_LESS})|(?P<least>{_MORE}))\b")


@dataclass(frozen=True)
class Condition:
    marker: str  # such as "if"
    clause: str  # which may run on into the order, where no comma ends it
    is_inverted: bool  # the order stands if the clause is false, as after "unless"
    before: str  # the words of its sentence that lead up to it
    governed: str  # the whole sentence, without what is wanted otherwise
    otherwise: str
    ungoverned: str

    def left_out_of(self, request: str, needed: Sequence[Any]) -> str:
        """The request without this condition or, where that holds a `needed` value or has no end, without its limit."""
        whole = f"{self.marker} {self.clause}"
        is_apart = bool(words_of(self.before)) or f"{whole}," in request
        if is_apart and not any(stands_in(self.clause, it) for it in needed):
            return request.replace(whole, "", 1).strip(" ,")
        found = _OR_BEYOND.search(self.clause) or _COMPARISON.search(self.clause)
        return request.replace(found[0], "…", 1) if found and any(numbers_in(found["limit"])) else request

    @property
    def is_denied(self) -> bool:
        return has_a_denial(self.clause)


def conditions_in(request: str) -> list[Condition]:
    if len(request) > _LONGEST_REQUEST:
        return []
    text = QUOTED.sub(lambda it: '"this"' if " " in it[1] else it[0], request)
    return [_condition_at(it, text) for it in islice(_MARKER.finditer(text), _MOST_CONDITIONS)]


def _condition_at(marker: re.Match[str], text: str) -> Condition:
    starts = [0, *(it.end() for it in _SENTENCE_END.finditer(text) if it.end() <= marker.start())]
    end = next((it.start() + 1 for it in _SENTENCE_END.finditer(text, marker.end())), len(text))
    clause = _CLAUSE_END.split(text[marker.end() :].lstrip(), maxsplit=1)[0]
    start, is_inverted = starts[-1], bool(marker["unless"])
    before = text[start : marker.start()]
    if len(starts) > 1 and _AS_ASKED.match(clause):  # "Is it locked? If not, lock it."
        is_inverted ^= has_a_denial(" ".join(clause.split()[:3]))
        clause, start = text[starts[-2] : start].strip(), starts[-2]
    if not (found := _OTHERWISE.search(text, marker.end())):
        return Condition(marker[0], clause, is_inverted, before, text[start:end], "", f"{text[:start]} {text[end:]}")
    cut = found.start() if words_of(text[found.end() :]) else max(text.rfind(",", 0, found.start()), marker.end())
    return Condition(marker[0], clause, is_inverted, before, text[start:cut], text[cut:], text[:start])


@dataclass(frozen=True)
class Bearing:
    """What the facts say of a clause, whatever "not" it has: 1 where they bear it out, and -1 where they do not."""

    facts: Sequence[Fact] = ()  # that it may be about
    by_number: float = 0.0
    by_nearest_number: float = 0.0  # where it is not clear which number is meant
    by_flag: float = 0.0
    by_word: float = 0.0


def bearing_of(facts: Sequence[Fact], clause: str) -> Bearing:
    """The facts are without those that only say what was looked up."""
    stems = stems_of(clause)
    shares = [len({it[:4] for it in stems_of(label)} & {it[:4] for it in stems}) for label, _ in facts]
    numbers = [(at, it) for at, (_, value) in enumerate(facts) if (it := number_of(value)) is not None]
    for limit, is_less, is_inclusive in islice(_comparisons(clause), bool(numbers)):
        most = max(shares[at] for at, _ in numbers)
        named = sorted((it for it in numbers if shares[it[0]] == most), key=lambda it: _distance(it[1], limit))
        verdicts = [1.0 if (is_inclusive if it == limit else (it < limit) == is_less) else -1.0 for _, it in named]
        is_clear = len(set(verdicts)) == 1
        about = [facts[at] for at, _ in named]
        return Bearing(about, by_number=verdicts[0] * is_clear, by_nearest_number=verdicts[0] * (not is_clear))
    said = [it for it in facts if stems_of(it[1]) and it[1] not in ("true", "false") and is_within(it[1], clause)]
    said += [facts[at] for at, it in numbers if it in numbers_in(clause)]
    named_facts = [it for it, share in zip(facts, shares, strict=True) if share == max(shares) > 0]
    flags = {value in ("true", "yes") for _, value in named_facts if value in ("true", "false", "yes", "no", "0")}
    if len(flags) == 1 and not said:
        return Bearing(named_facts, by_flag=1.0 if flags.pop() else -1.0)
    return Bearing(said or named_facts or facts, by_word=1.0 if said else -1.0)


def _comparisons(clause: str) -> Iterator[tuple[float, bool, bool]]:
    """Each limit, whether a number must be below it, and whether the limit itself will do."""
    for found in (*_OR_BEYOND.finditer(clause), *_COMPARISON.finditer(clause)):
        is_less = bool(found["most"] or found.groupdict().get("less"))
        yield from ((it, is_less, bool(found["least"] or found["most"])) for it in numbers_in(found["limit"]))


def _distance(number: float, other: float) -> float:
    return abs(math.log1p(abs(number)) - math.log1p(abs(other)))
