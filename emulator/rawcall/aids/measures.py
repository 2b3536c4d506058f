"""Lengths and durations that a request gives in another unit than a parameter asks for, and amounts such as "2k"."""

import re
from itertools import islice

from rawcall.aids.literals import as_digits
from rawcall.aids.slots import Slot
from rawcall.aids.words import words_of

_SIZES = {
    "time": {"ms millisecond": 0.001, "sec second": 1, "min minute": 60, "hr hour": 3600, "day": 86400, "week": 604800},
    "length": {"mm": 0.001, "cm": 0.01, "m meter metre": 1, "km kilometer kilometre": 1000},
}
_UNITS = {
    word: (quantity, float(size))
    for quantity, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for word in (name, name + "s" * (name != "m"))
}
_COUNT = r"\d{1,9}(?:\.\d{1,6})?|half an?|[a-z]{1,9}(?=[ -])"
_MEASURE = re.compile(rf"(?<![\w.,])({_COUNT})[ -]?({'|'.join(_UNITS)})\b", re.IGNORECASE | re.ASCII)
_COUNTS = {"a": "1", "an": "1", "half a": "0.5", "half an": "0.5"}
_FACTORS = {"dozen": 12, "hundred": 100, "k": 10**3, "grand": 10**3, "thousand": 10**3, "million": 10**6, "bn": 10**9}
_AMOUNT = re.compile(rf"(?<![\w.,])({_COUNT})[ -]?({'|'.join(_FACTORS)})\b(?![ -](?:and |\d|\w+(?:ty|teen|red)\b))")
_IN_LARGE_UNITS = re.compile(r"(?i)\b(?:dozen|hundred|thousand|[mb]illion|kilo|kelvin|k[mg]?\b|distance)")
_MOST_PROPOSED = 3


def conversions(request: str, slot: Slot) -> dict[str, tuple[float, float]]:
    """From the words of a measure to its number as said, and in the parameter's unit.

    A measure is left to another parameter that has its own unit.
    """
    *rest, last = ["", *words_of(slot.key)]
    is_no_unit = last == "min" or (last in ("day", "m") and rest == [""])  # a minimum, a date, a mass
    if slot.kind != "number":
        return {}
    if is_no_unit or last not in _UNITS:
        return _amounts(request, slot)
    (quantity, size), taken = _UNITS[last], {_UNITS[word] for word in _UNITS if word in slot.key_endings}
    found: dict[str, tuple[float, float]] = {}
    for measure in _MEASURE.finditer(request):
        count, unit = measure[1].lower(), _UNITS[measure[2].lower()]
        count = _COUNTS.get(count) or as_digits(count)
        if unit[0] == quantity and unit not in taken and count[0].isdigit():
            found[measure[0]] = _scaled(count, unit[1] / size)
    return dict([*found.items()][:_MOST_PROPOSED])


def _amounts(request: str, slot: Slot) -> dict[str, tuple[float, float]]:
    """There are none for a parameter that may itself count in thousands, or in kilos or kelvin."""
    if _IN_LARGE_UNITS.search(f"{slot.label} {slot.description}"):
        return {}
    counts = ((it, _COUNTS.get(it[1]) or as_digits(it[1])) for it in _AMOUNT.finditer(request))
    amounts = ((it[0], _scaled(count, _FACTORS[it[2]])) for it, count in counts if count[0].isdigit())
    return dict(islice(amounts, _MOST_PROPOSED))


def _scaled(count: str, factor: float) -> tuple[float, float]:
    value = round(float(count) * factor, 6)
    return float(count), int(value) if value.is_integer() else value
