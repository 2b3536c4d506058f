"""Lengths and durations that a request gives in another unit than a parameter's name asks for."""

import re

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
_MOST_PROPOSED = 3


def conversions(request: str, slot: Slot) -> dict[str, tuple[float, float]]:
    """From the words of a measure to its number as said, and in the parameter's unit.

    A measure is left to another parameter that has its own unit.
    """
    *rest, last = ["", *words_of(slot.key)]
    is_no_unit = last == "min" or (last in ("day", "m") and rest == [""])  # a minimum, a date, a mass
    if slot.kind != "number" or is_no_unit or last not in _UNITS:
        return {}
    (quantity, size), taken = _UNITS[last], {_UNITS[word] for word in _UNITS if word in slot.key_endings}
    found: dict[str, tuple[float, float]] = {}
    for measure in _MEASURE.finditer(request):
        count, unit = measure[1].lower(), _UNITS[measure[2].lower()]
        count = _COUNTS.get(count) or as_digits(count)
        if unit[0] == quantity and unit not in taken and count[0].isdigit():
            value = round(float(count) * unit[1] / size, 6)
            found[measure[0]] = float(count), int(value) if value.is_integer() else value
    return dict([*found.items()][:_MOST_PROPOSED])
