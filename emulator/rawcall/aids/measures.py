"""Amounts that a request gives in several pieces or in another unit: "minus five", "2k", "an hour and a half"."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rawcall.aids.literals import IN_DIGITS
from rawcall.aids.numerals import Numeral, hard_to_read, longest_apart, plain, rewritten, spelled_numbers
from rawcall.aids.slots import Slot
from rawcall.aids.words import words_of

_SIZES = {
    "time": {"ms millisecond": 0.001, "sec second": 1, "min minute": 60, "hr hour": 3600, "day": 86400, "week": 604800},
    "length": {"mm": 0.001, "cm": 0.01, "m meter metre": 1, "km kilometer kilometre": 1000},
    "money": {"cent pence": 0.01, "dollar buck euro pound quid": 1},
}
_UNITS = {
    word: (quantity, float(size))
    for quantity, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for word in (name, name + "s" * (name != "m"))
}
_SHORT_UNITS = {"time": {"h": 3600.0, "m": 60.0, "s": 1.0}, "money": {"p": 0.01}}
_FACTORS = {"dozen": 12, "hundred": 100, "k": 10**3, "grand": 10**3, "thousand": 10**3, "million": 10**6, "bn": 10**9}
_FRACTIONS = {"half": 2, "third": 3, "quarter": 4}
_MOST_PROPOSED = 3

_DIGITS = re.compile(rf"{IN_DIGITS.pattern}|(?<=\d[hm])\d\d?")  # the second is for "1h30"
# These are matched against a copy of the text in which each number stands as a # and padding.
_N = "#~*+"
_A_FRACTION = r"(half|third|quarter)s?\b"
_DIGIT_BY_DIGIT = re.compile(rf"(?:{_N}|\bone)(?: (?:oh )?{_N}| oh one\b){{1,7}}+(?!-)", re.IGNORECASE)
_WITH_A_FRACTION = re.compile(
    rf"(?:{_N}|\bone) and (?:a|{_N})[ -]{_A_FRACTION}|(?:{_N} ?)?([¼½¾⅓⅔])|{_N} (#/#)(?![~/])", re.IGNORECASE
)
_FRACTION = re.compile(
    rf"(?:\b(?:a|one)[ -]|{_N}[ -])?\b{_A_FRACTION}(?: of {_N}|(?: of)? an?\b|(?= (?:percent|hour|dozen|million)))",
    re.IGNORECASE,
)
_SCALED = re.compile(rf"(?:{_N}|\b(?:a|one)(?= ))[ -]?({'|'.join(_FACTORS)})\b(?![ -](?:and )?#)")
_NEGATIVE = re.compile(
    rf"(?<![#~] )(?<!\b[al][lou] )(?<!pelo )\b(?:minus|negative|moins|menos) {_N}|{_N}(?: degrees?)? below(?: {_N}| freezing|$|(?=[.,]))",
    re.IGNORECASE,
)
_PERCENT = re.compile(rf"{_N} ?(?:%|percent\b|per cent\b)", re.IGNORECASE)
_TERM = re.compile(
    rf"(?P<sign>[$€£])?(?:{_N}|\b(?:an?|one)(?=[ -](?!second)))(?(sign)|(?P<gap>[ -])?(?P<unit>[a-z]{{1,12}}+)(?!/))"
    rf"(?P<half> and a half\b)?(?P<rest> ?{_N}(?= ?(?:[.,?!]|$|(?:for|to|on|please)\b)))?",
    re.IGNORECASE,
)
_JOINT = re.compile(r",? ?(?:and )?")
_IN_LARGE_UNITS = re.compile(r"(?i)\b(?:dozen|hundred|thousand|[mb]illion|kilo|kelvin|k[mg]?\b|distance)")
_NAMES_A_UNIT = re.compile(r"(?i)(?:\bin (?:whole )?|^)([a-z]{2,12})\b(?! or\b)")
_TAKES_A_SHARE = re.compile(r"(?i)\b0(?:\.0)? ?(?:to|and|-|–) ?1(?:\.0)?\b(?![.,]?\d)|\bfraction|as a decimal")


def conversions(text: str, slot: Slot) -> dict[str, Numeral]:
    """By their words, the amounts that are not simply a number as it stands, in the parameter's own unit.

    A measure is left to another parameter that has its own unit.
    """
    if slot.kind != "number":
        return {}
    unit = _unit_of(slot)
    scales = bool(unit) or not _IN_LARGE_UNITS.search(f"{slot.label} {slot.description}")
    amounts = _amounts(text, scales, reads_digits=slot.key_endings.isdisjoint(("hour", "minute")))
    found = _measures(text, amounts, unit or _UNITS["dollar"], slot)
    if _TAKES_A_SHARE.search(slot.description):
        found += _Masked(text, amounts).read(_PERCENT, lambda _, numbers: numbers[0] / 100)
    kept = longest_apart([*found, *(it for it in amounts if it.parts)])
    fitting = [it for it in kept if isinstance(it.value, int) or "number" in slot.types]
    return {text[it.start : it.end]: it for it in fitting[:_MOST_PROPOSED]}


def with_amounts_explained(text: str, slots: Sequence[Slot]) -> str:
    """With its value after each amount that a weak model would misread, as in "an hour and a half (90 minutes)"."""
    numbers = [slot for slot in slots if slot.kind == "number"]
    units = {it: _unit_word(slot) for slot in numbers for it in conversions(text, slot).values()}
    amounts = longest_apart([*sorted(units, key=lambda it: not units[it]), *(hard_to_read(text) if numbers else ())])

    def explained(amount: Numeral) -> str:
        words = text[amount.start : amount.end]
        unit = units.get(amount, "") if not _UNITS.keys().isdisjoint(words_of(words)) else ""
        return f"{words} ({f'{amount.value} {unit}'.strip()})"

    return rewritten(text, ((it, explained(it)) for it in amounts))


def _unit_word(slot: Slot) -> str:
    *rest, last = ["", *words_of(slot.key)]
    is_no_unit = last == "min" or (last in ("day", "m") and rest == [""])  # a minimum, a date, a mass
    named = [it.lower() for it in _NAMES_A_UNIT.findall(slot.description) if it.endswith("s")]
    return next((it for it in ([] if is_no_unit else [last, *named]) if it in _UNITS), "")


def _unit_of(slot: Slot) -> tuple[str, float] | None:
    return _UNITS.get(_unit_word(slot))


class _Masked:
    """A text whose numbers are known, so that one pattern serves for digits, words and what was made of them."""

    def __init__(self, text: str, numerals: Sequence[Numeral]) -> None:
        self._by_start = {it.start: it for it in numerals}
        masks = ((it, "#".ljust(it.end - it.start, "~")) for it in numerals)
        self.text = rewritten(re.sub("[#~]", " ", text), masks)

    def numerals_in(self, start: int, end: int) -> list[Numeral]:
        return [self._by_start[at] for at in range(start, end) if at in self._by_start]

    def read(
        self, pattern: re.Pattern[str], value_of: Callable[[re.Match[str], list[float]], float | None]
    ) -> list[Numeral]:
        found = []
        for match in pattern.finditer(self.text):
            inner = self.numerals_in(*match.span())
            if (value := value_of(match, [it.value for it in inner])) is not None:
                found.append(Numeral(*match.span(), plain(value), _parts_of(inner)))
        return found


@lru_cache(maxsize=16)
def _amounts(text: str, scales: bool, reads_digits: bool) -> list[Numeral]:
    """Every number, with the pieces joined that belong together."""
    digits = (Numeral(*it.span(), plain(float(it[0].replace(",", "")))) for it in _DIGITS.finditer(text))
    found = longest_apart([*digits, *spelled_numbers(text)])

    def digit_by_digit(match: re.Match[str], numbers: list[float]) -> float | None:
        """As "three fifty" and "one oh four" are read."""
        if not reads_digits or re.search(r"\d", text[match.start() : match.end()]) or max(numbers, default=0) >= 100:
            return None
        values = iter(numbers)
        pieces = [{"one": "1", "oh": "0"}.get(it.lower()) or str(next(values)) for it in match[0].split()]
        return None if "." in "".join(pieces[:-1]) else float("".join(pieces))

    steps = [(_DIGIT_BY_DIGIT, digit_by_digit), (_WITH_A_FRACTION, _with_a_fraction), (_FRACTION, _fraction)]
    steps += [(_SCALED, _scaled)] * scales + [(_NEGATIVE, _negative)]
    for pattern, value_of in steps:
        found = longest_apart([*_Masked(text, found).read(pattern, value_of), *found])
    return found


def _with_a_fraction(match: re.Match[str], numbers: list[float]) -> float | None:
    if match[3]:
        return numbers[0] + numbers[1] / numbers[2] if numbers[1] < numbers[2] else None
    if match[2]:
        return sum(numbers) + unicodedata.numeric(match[2])
    whole, count, *_ = *[1] * (match[0][0] != "#"), *numbers, 1
    return whole + count / _FRACTIONS[match[1].lower()]


def _fraction(match: re.Match[str], numbers: list[float]) -> float | None:
    if match[0].lower().startswith(("third", "quarter a")):  # a place, or a part of the year
        return None
    count, whole, *_ = *[1] * (match[0][0] != "#"), *numbers, 1
    return count * whole / _FRACTIONS[match[1].lower()]


def _scaled(match: re.Match[str], numbers: list[float]) -> float:
    return [*numbers, 1][0] * _FACTORS[match[1]]


def _negative(_: re.Match[str], numbers: list[float]) -> float | None:
    return None if any(numbers[1:]) else -numbers[0]


def _measures(text: str, amounts: Sequence[Numeral], unit: tuple[str, float], slot: Slot) -> list[Numeral]:
    """Each run of terms in ever smaller units, as "2 hours and 10 minutes" is, unless it is one in this very unit."""
    (quantity, size), masked = unit, _Masked(text, amounts)
    sizes = {word: it for word, (kind, it) in _UNITS.items() if kind == quantity}
    taken = {sizes[word] for word in slot.key_endings if word in _UNITS and word in sizes} - {size}
    runs = list[list[tuple[re.Match[str], float]]]()
    for term in _TERM.finditer(masked.text):
        known = sizes if term["gap"] else sizes | _SHORT_UNITS.get(quantity, {})
        if not (own := known.get("dollar" if term["sign"] else term["unit"].lower())):
            continue
        last = runs[-1][-1] if runs else None
        if not (last and last[1] > own and _JOINT.fullmatch(masked.text, last[0].end(), term.start())):
            runs.append([])
        runs[-1].append((term, own))

    found = []
    for run in (it for it in runs if taken.isdisjoint(own for _, own in it)):
        (first, own), last = run[0], run[-1][0]
        inner = masked.numerals_in(first.start(), last.end())
        total = sum(_size_of(masked, term, own, quantity) for term, own in run)
        if len(inner) > 1 or plain(total / size) != [*(it.value for it in inner), 1][0]:
            found.append(Numeral(first.start(), last.end(), plain(total / size), _parts_of(inner)))
    return found


def _size_of(masked: _Masked, term: re.Match[str], size: float, quantity: str) -> float:
    """A bare number at its end is in the next smaller unit, as in "1h30" and "four pounds twenty"."""
    end = term.start("rest") if term["rest"] else term.end()
    count = [*(it.value for it in masked.numerals_in(term.start(), end)), 1][0]
    rest = sum(it.value for it in masked.numerals_in(end, term.end()))
    return size * (count + bool(term["half"]) / 2 + rest / (60 if quantity == "time" else 100))


def _parts_of(numerals: Iterable[Numeral]) -> tuple[float, ...]:
    """A word such as "half" counts as 1."""
    return tuple(part for it in numerals for part in (it.value, *it.parts)) or (1,)
