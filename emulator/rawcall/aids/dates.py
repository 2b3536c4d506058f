"""The dates and times of day that a conversation speaks of. A weak model can pick one, but not convert it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from rawcall.aids.clock import CLOCK_TIME, times_meant
from rawcall.aids.slots import Slot
from rawcall.aids.weights import Features
from rawcall.aids.words import words_of

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_FROM_TODAY = {"day after tomorrow": 2, "tomorrow": 1, "today": 0, "yesterday": -1}
_MONTH, _TH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS)]), "(?:st|nd|rd|th)"
_DATE = re.compile(
    rf"""\b(?: (?P<iso>\d{{4}}[-/.]\d\d?[-/.]\d\d?) | (?P<figures>\d\d?(?:/\d\d?/|\.\d\d?\.)\d{{4}})
    | (?P<day>\d\d?){_TH}?\ (?:of\ )?(?P<month>{_MONTH}|this\ month|next\ month)(?:,?\ (?P<year>\d{{4}}))?
    | (?P<month_first>{_MONTH})\.?\ ?(?:the\ )?(?P<day_last>\d\d?){_TH}?(?:,?\ (?:of\ )?(?P<year_last>\d{{4}}))?
    | the\ (?P<day_alone>\d\d?){_TH}(?!\ (?:of\ )?(?:{_MONTH}|this\ month|next\ month)\b)
    | (?:(?P<which>this|next|last)\ )?(?P<weekday>{"|".join(_WEEKDAYS)})(?:\ (?P<week>this|next)\ week)?
    | (?P<near>{"|".join(map(re.escape, _FROM_TODAY))}) )\b""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_HOLDS_A_DAY = re.compile(rf"\d{{4}} | \d/\d | {_DATE.pattern}", _DATE.flags)
_ZONE = re.compile(r"(?<=:\d\d)(?:Z|[+-]\d\d:\d\d)$")
_SAYS_TODAY = re.compile(r"\b(?:today|current date)\b(?:[^.\n]|\.\d){0,60}", re.IGNORECASE)
_USER_SAYS_TODAY = re.compile(r"\btoday(?:['’]s date)? is (?:\w+day,? )?((?:[^.\n]|\.\d){0,24})", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(?:19|2\d)\d\d(?!\d)", re.ASCII)
_FINER = re.compile(r"[\d:.TZ+-]*| \d[\d:.Z+-]*")  # what may follow a date or a time, as seconds do and "PM" does not
_LEAP_YEAR = 2000
_COUNTS_DAYS = re.compile(
    r"(?i)\b(?:(?:day|night|week|weekend|fortnight|month|year)s?|after|before|eve|later|earlier"
    r"|(?:following|previous) (?:morning|afternoon|evening|one|<date>))(?!\w)"
)
_MOST_KEPT, _MOST_PROPOSED = 32, 4
_NEARBY = 60  # characters


def is_only_a_moment(value: object, request: str) -> bool:
    """Whether a value is a day or a time, or the request has it only inside one, as the 3 of "March 3rd"."""
    text, (rest, elsewhere) = str(value), (CLOCK_TIME.sub(" ", _DATE.sub(" ", it)) for it in (str(value), request))
    if rest != text:  # "MAY20" is a code
        return {*re.findall(r"\w+", rest)} <= {"s", "at", "on"} and not (text.isupper() and text[0].isalpha())
    return text.casefold() in request.casefold() and text.casefold() not in elsewhere.casefold()


@dataclass(frozen=True)
class _Said:
    text: str
    when: date | time | None  # None where that takes a year, today's date or a half of the day, which nobody gave
    others: Sequence[date | time]  # the words may mean these too, which only the model can tell
    before: set[str]  # the words that lead up to it
    place: int
    yearless: date | None = None  # in any leap year, where the year alone is unknown

    @property
    def meaning(self) -> date | time | str:
        return self.when or self.text.casefold()

    def in_year(self, year: int) -> "_Said":
        with suppress(ValueError):
            if self.yearless:
                return replace(self, when=(day := self.yearless.replace(year=year)), others=[day])
        return self


class Dates:
    def __init__(self, system: str, conversation: str) -> None:
        stated = [it for line in _SAYS_TODAY.findall(system) for it in _DATE.finditer(line)]
        stated += filter(None, map(_DATE.match, _USER_SAYS_TODAY.findall(conversation)))
        self._today = next(filter(None, (_day_of(it, None) for it in stated)), None)
        self._days, self._times = (  # the latest first
            [self._read(it) for it in [*pattern.finditer(conversation)][::-1][:_MOST_KEPT]]
            for pattern in (_DATE, CLOCK_TIME)
        )
        self._conversation = conversation
        self._moments: dict[int, list[_Said]] = {}  # by the year that is assumed

    def candidates(self, slot: Slot, drafted: Any = None) -> dict[str, str]:
        """From the words of each date to its value: the same words, or the day in the format that is asked for.

        Where the draft is another day that the words may mean, they stand for the draft. A year that nobody gave is
        the draft's too.
        """
        said = self._said_for(slot, drafted)
        has_no_place = not slot.takes_a_day and "date" not in slot.key_endings
        if has_no_place and _HOLDS_A_DAY.search(str(drafted)):  # a time alone would lose the day
            return {}
        distinct = {it.meaning: it for it in reversed(said)}
        latest = [distinct[meaning] for meaning in dict.fromkeys(it.meaning for it in said)][:_MOST_PROPOSED]
        zone = "".join(_ZONE.findall(str(drafted))[:1]) * slot.takes_a_zone  # only the model can know it
        values = {it.text: value + zone for it in latest for value in _values(slot, it)}
        stands_for = (it for it in latest if str(drafted).removesuffix(zone) in _other_values(slot, it))
        return values | {it.text: drafted for it in stands_for}

    def is_said(self, slot: Slot, value: Any) -> bool:
        return bool(self._mentions_of(slot, value))

    def is_said_in(self, message: str, slot: Slot, value: Any) -> bool:
        return any(it.text in message for it in self._mentions_of(slot, value))

    def is_respelled(self, slot: Slot, value: Any, drafted: Any) -> bool:
        """Whether the draft is this very day, in another format than the one that is asked for."""
        found = _DATE.fullmatch(drafted) if isinstance(drafted, str) and slot.date_format else None
        return found is not None and value != drafted and value in _values(slot, self._read(found))

    def is_in_another_year(self, slot: Slot, drafted: Any) -> bool:
        """Whether the draft is a day that was said, but for a year of which nobody spoke. A weak model has a habit."""
        day = self._day_in(drafted) if slot.takes_a_day else None
        if day is None or re.search(rf"(?i)\byears?\b|{day.year}", self._conversation):
            return False
        said = (it.when for it in self._days if isinstance(it.when, date))
        return any(it != day and (it.month, it.day) == (day.month, day.day) for it in said)

    def is_a_day(self, slot: Slot, drafted: Any) -> bool:
        """In the format that is asked for, or in one of the model's own."""
        return bool(drafted and slot.date_format) or self._day_in(drafted) is not None

    def _day_in(self, drafted: Any) -> date | None:
        found = _DATE.fullmatch(drafted) if isinstance(drafted, str) else None
        return _day_of(found, None) if found else None

    def are_all_named(self, slot: Slot) -> bool:
        """Whether the conversation names its days outright, so that there is none to be worked out from them."""
        are_known = bool(self._days) and all(it.when or it.yearless for it in self._days)
        return slot.takes_a_day and not slot.takes_a_time and are_known and not self._counts_days

    @cached_property
    def _counts_days(self) -> bool:
        return bool(_COUNTS_DAYS.search(_DATE.sub("<date>", self._conversation)))

    def days_lacking(self, slots: Sequence[Slot]) -> int:
        """How many more days a tool requires than were said, as a return trip does after one date."""
        required = sum(slot.is_required and slot.takes_a_day and not slot.takes_a_time for slot in slots)
        return max(required - len({it.meaning for it in self._days}), 0)

    def signs(self, slot: Slot, value: Any, above: Sequence[tuple[Slot, Any]], is_last: bool) -> Features:
        """`above` are the values of this kind on the lines above, and `is_last` tells that no such line follows."""
        if not self.candidates(slot, value):
            return {}
        if not (mentions := self._mentions_of(slot, value)):
            return {"date_unsaid": 1.0}
        it, others = mentions[0], [said for pair in above for said in self._mentions_of(*pair)]
        said, key = self._said_for(slot, value), set(words_of(slot.key)) - {"date", "time"}
        days = {each.when.isoformat() for each in said if each.when and slot.takes_a_day}
        day = it.when.isoformat() if it.when and days else ""
        return {
            "date_said": 1.0,
            "date_age": min(len({later.meaning for later in said[: said.index(it)]}), 3) * (not above),
            "date_taken": any(other.meaning == it.meaning for other in others),
            "date_too_early": any(day and other.when and day < other.when.isoformat() for other in others),
            "date_too_late": not is_last and len(days) > 1 and day == max(days),
            "date_beside_key": bool(key) and any(key <= each.before for each in mentions),
        }

    def _said_for(self, slot: Slot, value: Any) -> list[_Said]:
        """Those that lack a year are in that of the value."""
        if not slot.takes_a_day:
            return self._times if slot.takes_a_time else []
        year = int(found[0]) if (found := _YEAR.search(str(value))) else 0
        days = [it.in_year(year) for it in self._days]
        if slot.takes_a_time and year not in self._moments:
            self._moments[year] = self._moments_on(days)
        return self._moments[year] if slot.takes_a_time else days

    def _moments_on(self, days: Sequence[_Said]) -> list[_Said]:
        """Each time of day on the day that was said nearest to it, or today where none was."""
        moments = []
        for clock in self._times:
            today = _Said("today", self._today, [], set(), clock.place)
            day = min(days, key=lambda it: abs(it.place - clock.place), default=today)
            meant = [
                datetime.combine(on, at)
                for on in (day.when, *day.others)
                for at in clock.others
                if isinstance(on, date) and isinstance(at, time)
            ]
            when = meant[0] if day.when and clock.when else None
            moments.append(replace(clock, text=f"{day.text} at {clock.text}", when=when, others=meant))
        return moments

    def _read(self, found: re.Match[str]) -> _Said:
        before = set(words_of(found.string[max(found.start() - _NEARBY, 0) : found.start()]))
        if found.re is CLOCK_TIME:
            times = times_meant(found)
            when = times[0] if len(times) == 1 or found["minute"] else None  # figures can be taken as they stand
            return _Said(found[0], when, times, before, found.start())
        if found["figures"]:
            days = _days_in_figures(found["figures"])
            return _Said(found[0], days[0] if len(days) == 1 else None, days, before, found.start())
        day, others = _day_of(found, self._today), _other_days_of(found, self._today) if self._today else []
        return _Said(found[0], day, others, before, found.start(), None if day else _yearless(found))

    def _mentions_of(self, slot: Slot, value: Any) -> list[_Said]:
        if not (slot.is_date and isinstance(value, str)):
            return []
        whole = None if slot.date_format else (_DATE if slot.takes_a_day else CLOCK_TIME).fullmatch(value)
        meaning = whole and self._read(whole).meaning

        def is_spelled_by(said: _Said) -> bool:
            starts = (it for it in (*_values(slot, said), *_other_values(slot, said)) if value.startswith(it))
            return any(not slot.date_format or _FINER.fullmatch(value, len(it)) for it in starts)

        return [it for it in self._said_for(slot, value) if it.meaning == meaning or is_spelled_by(it)]


def _values(slot: Slot, said: _Said) -> Iterator[str]:
    if slot.date_format and said.when:
        yield said.when.strftime(slot.date_format)
    elif not slot.has_format:
        yield said.text


def _other_values(slot: Slot, said: _Said) -> list[str]:
    return [it.strftime(slot.date_format or ("%Y-%m-%d" if slot.takes_a_day else "%H:%M")) for it in said.others]


def _fields_of(found: re.Match[str]) -> tuple[dict[str, str], int | None]:
    """By the names of the pattern's groups, and the number of the month if one is named."""
    said = {name.partition("_")[0]: text.lower() for name, text in found.groupdict().items() if text}
    return said, next((at for at, name in enumerate(_MONTHS, 1) if name[:3] == said.get("month", "")[:3]), None)


def _other_days_of(found: re.Match[str], today: date) -> list[date]:
    """A weekday or a day without its year may be past, and "next Friday" may be that of the week after."""
    said, month = _fields_of(found)
    with suppress(OverflowError):
        if "weekday" in said and "week" not in said:
            ahead = {"next": range(1, 14), "last": range(-13, 0)}.get(said.get("which", ""), range(-7, 8))
            days = (today + timedelta(count) for count in ahead)
            return [it for it in days if _WEEKDAYS[it.weekday()] == said["weekday"]]
        if "day" in said and "year" not in said and (month or "month" not in said):
            days = (today - timedelta(count) for count in range(1, 367))
            return [it for it in days if it.day == int(said["day"]) and month in (None, it.month)][:1]
    return []


def _days_in_figures(text: str) -> list[date]:
    """With slashes, the month may come first."""
    first, second, year = map(int, re.split("[/.]", text))
    days = []
    for day, month in dict.fromkeys([(first, second), (second, first)][: 1 + ("/" in text)]):
        with suppress(ValueError):
            days.append(date(year, month, day))
    return days


def _yearless(found: re.Match[str]) -> date | None:
    said, month = _fields_of(found)
    with suppress(ValueError):
        return date(_LEAP_YEAR, month, int(said["day"])) if month and "year" not in said else None
    return None


def _day_of(found: re.Match[str], today: date | None) -> date | None:
    """A date that leaves something out is the first such day from today on."""
    said, month = _fields_of(found)
    with suppress(ValueError, OverflowError):  # there is no such day
        if "iso" in said:
            return date(*map(int, re.split("[-/.]", said["iso"])))
        if month and "year" in said:
            return date(int(said["year"]), month, int(said["day"]))
        if today is None or said.get("which") == "last":
            return None
        if "near" in said:
            return today + timedelta(_FROM_TODAY[said["near"]])
        if "weekday" in said:
            ahead = _WEEKDAYS.index(said["weekday"]) - today.weekday()
            if "week" in said:
                return today + timedelta(ahead + 7 * (said["week"] == "next"))
            return today + timedelta(ahead % 7 or 7 * (said.get("which") == "next"))
        if said.get("month") == "this month":
            return today.replace(day=int(said["day"]))
        start = (today.replace(day=1) + timedelta(31)).replace(day=1) if said.get("month") == "next month" else today
        days = (start + timedelta(count) for count in range(366))
        return next((it for it in days if it.day == int(said["day"]) and month in (None, it.month)), None)
    return None
