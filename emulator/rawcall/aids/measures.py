"""Lengths and durations that a request gives in another unit than a parameter's name asks for."""

import re
from collections.abc import Iterable

from rawcall.aids.literals import as_digits
from rawcall.aids.words import words_of

_SECONDS: dict[str, float] = {
    **dict.fromkeys(("ms", "millisecond"), 0.001), **dict.fromkeys(("sec", "second"), 1),
    **dict.fromkeys(("min", "minute"), 60), **dict.fromkeys(("hr", "hour"), 3600), "day": 86400, "week": 604800,
}  # fmt: skip
_METRES: dict[str, float] = {
    "mm": 0.001, "cm": 0.01, **dict.fromkeys(("m", "meter", "metre"), 1),
    **dict.fromkeys(("km", "kilometer", "kilometre"), 1000),
}  # fmt: skip
_UNIT = "|".join(sorted([*_SECONDS, *_METRES], key=len, reverse=True))
_MEASURE = re.compile(rf"(?<![\w.,])(\d{{1,9}}(?:\.\d{{1,6}})?|half an?|[a-z]{{1,9}}(?=[ -]))[ -]?({_UNIT})s?\b", re.I)
_COUNTS = {"a": "1", "an": "1", "half a": "0.5", "half an": "0.5"}
_MOST_PROPOSED = 3


def conversions(request: str, key: str, keys: Iterable[str]) -> dict[str, tuple[float, float]]:
    """From the words of a measure to its number as said, and in the key's unit. A key of its own unit goes first."""
    is_other = words_of(key) in (["day"], ["m"]) or words_of(key)[-1:] == ["min"]  # a date, a mass, a minimum
    wanted, taken = None if is_other else _unit_of(key), [_unit_of(it) for it in keys]
    found: dict[str, tuple[float, float]] = {}
    for measure in _MEASURE.finditer(request) if wanted else ():
        count, unit = as_digits(_COUNTS.get(measure[1].lower(), measure[1].lower())), _unit_of(measure[2])
        if wanted and unit and unit[0] is wanted[0] and unit not in taken and count[0].isdigit():
            value = round(float(count) * unit[1] / wanted[1], 6)
            found[measure[0]] = float(count), int(value) if value.is_integer() else value
    return dict([*found.items()][:_MOST_PROPOSED])


def _unit_of(name: str) -> tuple[dict[str, float], float] | None:
    """What the name's last word measures, and its size."""
    word = "".join(words_of(name)[-1:])
    spellings = (word, word.removesuffix("s"))
    return next(((sizes, sizes[it]) for it in spellings for sizes in (_SECONDS, _METRES) if it in sizes), None)
