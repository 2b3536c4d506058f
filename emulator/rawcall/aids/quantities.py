"""The request's numbers with their units, and each in the unit that a parameter asks for."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from rawcall.aids.relevance import telling
from rawcall.aids.words import NUMBER, SMALL_NUMBERS, number_of, numbers_in, stems_of, words_of

_MAGNITUDES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_PREFIXES = {"n nano": 1e-9, "µ μ micro": 1e-6, "m milli": 1e-3, "c centi": 1e-2, "k kilo": 1e3, "M mega": 1e6}
_METRIC = "m meter metre, g gram, L liter litre, Hz hertz, W watt, J joule, V volt, A ampere, F farad, H henry henrie"
_CLOCK = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_CALENDAR = {"month": 1, "year": 12}
_DAYS = {"month": 30, "year": 365}
_PER_CENT = ("%", "percent")
_MOST_QUANTITIES = 48
_NEAR = 3  # words before a number that may say what it is

_SIMPLE = r"\b(?![/^]| per )"  # metres, and not metres per second
_IN_WORDS = rf"(?:{'|'.join(SMALL_NUMBERS[2:])})\b"  # "one" is more often no number
_QUANTITY = re.compile(
    rf"(?<![\w^./:])(?P<digits>{NUMBER.pattern}|(?<!-){_IN_WORDS})(?: (?P<magnitude>{'|'.join(_MAGNITUDES)}))?"
    rf"(?:[ -]?(?P<unit>%|[^\W\d_]+{_SIMPLE}))?"
)
_PERIOD = re.compile(r"\b(?:next|(?:up)?coming|last|past) (day|week|month|year)\b")
_IN_UNIT = re.compile(rf"\b(?:[Ii]n|[Nn]umber of) (\w+){_SIMPLE}(?! or )")
_AS_FRACTION = re.compile(r"decimal|fraction|\b0\.0*[1-9]|\b0 (?:and|to) 1\b", re.IGNORECASE)
_AS_PERCENTAGE = re.compile(r"percent|%", re.IGNORECASE)


def _units() -> Iterator[tuple[str, tuple[str, float]]]:
    """Each spelling, with what it measures and its size."""
    prefixes = [([""], "", 1.0), *((names.split()[:-1], names.split()[-1], size) for names, size in _PREFIXES.items())]
    for symbol, *names in map(str.split, _METRIC.split(",")):
        for letters, word, size in prefixes:
            yield from ((letter + symbol, (symbol, size)) for letter in letters)
            yield from ((word + name + plural, (symbol, size)) for name in names for plural in ("", "s"))
    for measure, sizes in (("clock", _CLOCK), ("calendar", _CALENDAR)):
        yield from ((name + plural, (measure, size)) for name, size in sizes.items() for plural in ("", "s"))


_UNITS = dict(_units())


@dataclass(frozen=True)
class _Quantity:
    number: float
    magnitude: str
    unit: str
    context: set[str]  # the stems of the words around it

    def has_the_digits_of(self, value: float) -> bool:
        return 0 < abs(value) < 1e300 and f"{abs(value):.9e}".split("e")[0] == f"{self.number:.9e}".split("e")[0]

    def stated_for(self, key: str, description: str) -> float | None:
        """None where the parameter does not say how."""
        notes = f"{key} {description}"
        if self.unit in _PER_CENT:
            if _AS_FRACTION.search(notes) and "100" not in notes:
                return self.number / 100
            return self.number if _AS_PERCENTAGE.search(notes) else None
        if self.magnitude:
            size = next((size for word, size in _MAGNITUDES.items() if word in notes.lower()), 1)
            return self.number * _MAGNITUDES[self.magnitude] / size
        # A key may end in its unit, as `delay_minutes` and `weight_kg` do, but not as `birth_year` does.
        named = [word for word in words_of(key)[-1:] if len(word) == 2 or word.endswith("s")]
        wanted = {_UNITS[word] for word in (*named, *_IN_UNIT.findall(description)) if word in _UNITS}
        if len(wanted) != 1 or self.unit not in _UNITS:
            return None
        (measure, size), (wanted_measure, wanted_size) = _UNITS[self.unit], wanted.pop()
        if (wanted_measure, wanted_size) == _UNITS["day"] and measure == "calendar":
            return self.number * _DAYS[self.unit.removesuffix("s")]
        return self.number * size / wanted_size if measure == wanted_measure else None


class Quantities:
    def __init__(self, request: str) -> None:
        self._request = request

    def hold(self, value: float) -> bool:
        """Whether the request has the value's digits, wherever the model put the point."""
        return any(quantity.has_the_digits_of(value) for quantity in self._all)

    def durations(self) -> Iterator[float]:
        """Each in its own unit and every smaller one, since these are not powers of ten apart."""
        for quantity in self._all:
            for sizes in (_CLOCK, _CALENDAR):
                if own := sizes.get(quantity.unit.removesuffix("s")):
                    yield from (quantity.number * own / size for size in sizes.values() if size <= own)
            if days := _DAYS.get(quantity.unit.removesuffix("s")):
                yield quantity.number * days

    def restated(self, value: float, key: str, description: str, others: Sequence[float]) -> float | None:
        """For a number that was copied without its "million", its "%" or its unit, unless it may be either of two."""
        alike = [quantity for quantity in self._all if quantity.has_the_digits_of(value)]
        # A "million" suits any parameter, so it is left alone where one of the `others` may be the one that means it.
        if any(quantity.magnitude and any(map(quantity.has_the_digits_of, others)) for quantity in alike):
            return None
        if times_given := list(numbers_in(self._request)).count(abs(value)):
            sources = [quantity for quantity in alike if quantity.number == abs(value)]
            stated = {it.stated_for(key, description) for it in sources if len(sources) == times_given}
        else:
            stated = {quantity.stated_for(key, description) for quantity in alike} - {None}
        number = stated.pop() if len(stated) == 1 else None
        return None if number is None else _tidy(math.copysign(number, value))

    def unused_for(self, key: str, description: str, is_used: Callable[[float], bool]) -> float | None:
        """The only number that no argument holds and that stands among the parameter's words or fits its unit."""
        words = set(stems_of(f"{key} {description}"))
        unused = [quantity for quantity in self._all if not is_used(quantity.number)]
        apt = [it for it in unused if it.context & words or (it.unit in _UNITS and it.stated_for(key, description))]
        if len(apt) != 1 or f"-{apt[0].number:g}" in self._request:  # a sign, or a range
            return None
        number = apt[0].stated_for(key, description)
        return None if number is None and apt[0].unit in _PER_CENT else _tidy(number or apt[0].number)

    @cached_property
    def _all(self) -> list[_Quantity]:
        found = []
        for match in islice(_QUANTITY.finditer(self._request), _MOST_QUANTITIES):
            before = re.split(r"[,;\d]| and ", self._request[max(0, match.start() - 80) : match.start()])[-1]
            digits, unit = match["digits"], match["unit"] or ""
            # A number in words is often part of the phrasing, as in "between two towns".
            near = before.rstrip().rpartition(" ")[2] if digits.isalpha() else before
            context = telling([*stems_of(near)[-_NEAR:], *stems_of(unit)])
            number = SMALL_NUMBERS.index(digits) if digits.isalpha() else number_of(digits)
            found.append(_Quantity(number, match["magnitude"] or "", unit, context))
        return found + [_Quantity(1, "", unit, set()) for unit in dict.fromkeys(_PERIOD.findall(self._request))]


def _tidy(number: float) -> float:
    number = float(f"{number:.15g}")
    return int(number) if number.is_integer() else number
