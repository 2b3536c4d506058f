"""Numbers that are said in several pieces: "three fifty", "two and a half", "2k", "minus five"."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rawcall.aids.literals import IN_DIGITS
from rawcall.aids.numerals import Numeral, longest_apart, plain, rewritten, spelled_numbers

_FACTORS = {"dozen": 12, "hundred": 100, "k": 10**3, "grand": 10**3, "thousand": 10**3, "million": 10**6, "bn": 10**9}
_FRACTIONS = {"half": 2, "third": 3, "quarter": 4}
ANY_CASE = re.IGNORECASE | re.ASCII
_DIGITS = re.compile(rf"{IN_DIGITS.pattern}|(?<=\d[hm])\d\d?")  # the second is for "1h30"
# These are matched against a copy of the text in which each number stands as a # and padding.
NUMBER = "#~*+"
_A_FRACTION = r"(half|third|quarter)s?\b"
_DIGIT_BY_DIGIT = re.compile(rf"(?:{NUMBER}|\bone)(?: (?:oh )?{NUMBER}| oh one\b){{1,7}}+(?!-)", ANY_CASE)
_WITH_A_FRACTION = re.compile(
    rf"(?:{NUMBER}|\bone) and (?:a|{NUMBER})[ -]{_A_FRACTION}|(?:{NUMBER} ?)?([¼½¾⅓⅔])|{NUMBER} (#/#)(?![~/])",
    ANY_CASE,
)
_FRACTION = re.compile(
    rf"(?:\b(?:a|one)[ -]|{NUMBER}[ -])?\b{_A_FRACTION}"
    rf"(?: of {NUMBER}|(?: of)? an?\b|(?= (?:percent|hour|dozen|million)))",
    ANY_CASE,
)
_SCALED = re.compile(rf"(?:{NUMBER}|\b(?:a|one)(?= ))[ -]?({'|'.join(_FACTORS)})\b(?![ -](?:and )?#)")
_NEGATIVE = re.compile(
    rf"(?<![#~] )(?<!\b[al][lou] )(?<!pelo )\b(?:minus|negative|moins|menos) {NUMBER}"
    rf"|{NUMBER}(?: degrees?)? below(?: {NUMBER}| freezing|$|(?=[.,]))",
    ANY_CASE,
)

ValueOf = Callable[[re.Match[str], list[float]], float | None]  # a match, with the numbers in it


class Masked:
    """A text whose numbers are known, so that one pattern serves for digits, words and what was made of them."""

    def __init__(self, text: str, numerals: Sequence[Numeral]) -> None:
        self._by_start = {it.start: it for it in numerals}
        masks = ((it, "#".ljust(it.end - it.start, "~")) for it in numerals)
        self.text = rewritten(re.sub("[#~]", " ", text), masks)

    def numerals_in(self, start: int, end: int) -> list[Numeral]:
        return [self._by_start[at] for at in range(start, end) if at in self._by_start]

    def read(self, pattern: re.Pattern[str], value_of: ValueOf) -> list[Numeral]:
        found = []
        for match in pattern.finditer(self.text):
            inner = self.numerals_in(*match.span())
            if (value := value_of(match, [it.value for it in inner])) is not None:
                found.append(Numeral(*match.span(), plain(value), parts_of(inner)))
        return found


@lru_cache(maxsize=16)
def amounts_in(text: str, scales: bool, reads_digits: bool) -> list[Numeral]:
    """Every number, with the pieces joined that belong together. Without `scales`, "2k" stays 2."""
    digits = (Numeral(*it.span(), plain(float(it[0].replace(",", "")))) for it in _DIGITS.finditer(text))
    found = longest_apart([*digits, *spelled_numbers(text)])

    def digit_by_digit(match: re.Match[str], numbers: list[float]) -> float | None:
        """As "three fifty" and "one oh four" are read."""
        if not reads_digits or re.search(r"\d", text[match.start() : match.end()]) or max(numbers, default=0) >= 100:
            return None
        values = iter(numbers)
        pieces = [{"one": "1", "oh": "0"}.get(it.lower()) or str(next(values)) for it in match[0].split()]
        return float("".join(pieces)) if "".join(pieces[:-1]).isdigit() else None

    steps: dict[re.Pattern[str], ValueOf] = {
        _DIGIT_BY_DIGIT: digit_by_digit,
        _WITH_A_FRACTION: _with_a_fraction,
        _FRACTION: _fraction,
        **({_SCALED: _scaled} if scales else {}),
        _NEGATIVE: _negative,
    }
    for pattern, value_of in steps.items():
        found = longest_apart([*Masked(text, found).read(pattern, value_of), *found])
    return found


def _with_a_fraction(match: re.Match[str], numbers: list[float]) -> float | None:
    if match[3]:
        return numbers[0] + numbers[1] / numbers[2] if numbers[1] < numbers[2] else None
    if match[2]:
        return sum(numbers) + unicodedata.numeric(match[2])
    whole, count = _two_numbers(match, numbers)
    return whole + count / _FRACTIONS[match[1].lower()]


def _fraction(match: re.Match[str], numbers: list[float]) -> float | None:
    if match[0].lower().startswith(("third", "quarter a")):  # a place, or a part of the year
        return None
    count, whole = _two_numbers(match, numbers)
    return count * whole / _FRACTIONS[match[1].lower()]


def _two_numbers(match: re.Match[str], numbers: list[float]) -> list[float]:
    """The one that the match begins with, and the next. "A" or nothing in place of either is 1."""
    return [*([] if match[0].startswith("#") else [1]), *numbers, 1, 1][:2]


def _scaled(match: re.Match[str], numbers: list[float]) -> float:
    return [*numbers, 1][0] * _FACTORS[match[1]]


def _negative(_: re.Match[str], numbers: list[float]) -> float | None:
    return None if any(numbers[1:]) else -numbers[0]


def parts_of(numerals: Iterable[Numeral]) -> tuple[float, ...]:
    """A word such as "half" counts as 1."""
    return tuple(part for it in numerals for part in (it.value, *it.parts)) or (1,)
