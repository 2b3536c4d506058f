"""A date as the request gives it, in the order and spelling that its parameter asks for."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from rawcall.aids.words import MONTHS

_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<year>\d{4})"
_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)})"
_GAP = r"(?:[ ,./-]{1,2}| of )"
# 03/04/2025 is not among them, since only its writer knows which is the month.
_SPELLINGS = [
    re.compile(rf"\b{_GAP.join(parts)}\b", re.IGNORECASE | re.ASCII)
    for parts in ((_YEAR, r"(?P<month>\d{1,2})", _DAY), (_MONTH, _DAY, _YEAR), (_DAY, _MONTH, _YEAR))
]
_IN_DIGITS = re.compile(r"(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})")
_FIELD = r"(y{3,4}|mm|dd|year|month|day)"
_PATTERN = re.compile(rf"\b{_FIELD}([-/.]){_FIELD}\2{_FIELD}\b", re.IGNORECASE | re.ASCII)
_OTHER_SPELLING = re.compile(r"format|yy|month|\d{4}", re.IGNORECASE)
_ISO = ("y", "-", "m", "d")


def restated_date(value: str, description: str, is_date: bool, request: str) -> str | None:
    """As the description's pattern has it. A parameter that `is_date` and names no spelling gets ISO 8601."""
    pattern = _PATTERN.search(description)
    is_plain = is_date and not _OTHER_SPELLING.search(description)
    if not (pattern or is_plain) or (day := _meant_by(value, request)) is None:
        return None
    first, separator, *rest = pattern.groups() if pattern else _ISO
    fields = {"y": f"{day.year:04}", "m": f"{day.month:02}", "d": f"{day.day:02}"}
    return separator.join(fields[name[0].lower()] for name in (first, *rest))


def _meant_by(value: str, request: str) -> date | None:
    """A model may swap the day and the month, leave out the year, or put in one that the request does not have."""
    written = next(_dates(spelling.fullmatch(value) for spelling in _SPELLINGS), None)
    if written and str(written.year) in request:
        return written
    asked = [found for spelling in _SPELLINGS for found in spelling.finditer(request)]
    if digits := _IN_DIGITS.fullmatch(value):
        alike = {day for day in _dates(asked) if {day.day, day.month} <= set(map(int, digits.groups()))}
    else:
        alike = set(_dates(found for found in asked if found[0].removesuffix(found["year"]).strip(" ,") == value))
    return alike.pop() if len(alike) == 1 else written


def _dates(matches: Iterable[re.Match[str] | None]) -> Iterator[date]:
    for found in filter(None, matches):
        named = (number for number, name in enumerate(MONTHS, 1) if name.startswith(found["month"].lower()))
        with suppress(ValueError):  # no such day
            yield date(int(found["year"]), next(named, 0) or int(found["month"]), int(found["day"]))
