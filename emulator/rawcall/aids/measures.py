"""The amounts of a request in the unit that a parameter takes, as 90 minutes for "an hour and a half"."""

import re
from collections.abc import Sequence

from rawcall.aids.amounts import ANY_CASE, NUMBER, Masked, amounts_in, parts_of
from rawcall.aids.numerals import Numeral, hard_to_read, longest_apart, plain, rewritten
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
_MOST_PROPOSED = 3

_PERCENT = re.compile(rf"{NUMBER} ?(?:%|percent\b|per cent\b)", ANY_CASE)
_TERM = re.compile(
    rf"(?P<sign>[$€£])?(?:{NUMBER}|\b(?:an?|one)(?=[ -](?!second)))"
    r"(?(sign)|(?P<gap>[ -])?(?P<unit>[a-z]{1,12}+)(?!/))"
    rf"(?P<half> and a half\b)?(?P<rest> ?{NUMBER}(?= ?(?:[.,?!]|$|(?:for|to|on|please)\b)))?",
    ANY_CASE,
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
    unit = _UNITS.get(_unit_word(slot))
    scales = bool(unit) or not _IN_LARGE_UNITS.search(f"{slot.label} {slot.description}")
    amounts = amounts_in(text, scales, reads_digits=slot.key_endings.isdisjoint(("hour", "minute")))
    found = _measures(text, amounts, unit or _UNITS["dollar"], slot)
    if _TAKES_A_SHARE.search(slot.description):
        found += Masked(text, amounts).read(_PERCENT, lambda _, numbers: numbers[0] / 100)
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


def _measures(text: str, amounts: Sequence[Numeral], unit: tuple[str, float], slot: Slot) -> list[Numeral]:
    """Each run of terms in ever smaller units, as "2 hours and 10 minutes" is, unless it is one in this very unit."""
    (quantity, size), masked = unit, Masked(text, amounts)
    sizes = {word: it for word, (kind, it) in _UNITS.items() if kind == quantity}
    taken = {sizes[word] for word in slot.key_endings if word in _UNITS and word in sizes} - {size}
    runs = list[list[tuple[re.Match[str], float]]]()
    for term in _TERM.finditer(masked.text):
        known = sizes if term["gap"] else sizes | _SHORT_UNITS.get(quantity, {})
        if not (own := known.get("dollar" if term["sign"] else term["unit"].lower())):
            continue
        before = runs[-1][-1] if runs else None
        if not (before and before[1] > own and _JOINT.fullmatch(masked.text, before[0].end(), term.start())):
            runs.append([])
        runs[-1].append((term, own))

    found = []
    for run in (it for it in runs if taken.isdisjoint(own for _, own in it)):
        first, last = run[0][0], run[-1][0]
        inner = masked.numerals_in(first.start(), last.end())
        if not all(terms := [_size_of(masked, term, own) for term, own in run]):
            continue
        total = sum(terms)
        if len(inner) > 1 or plain(total / size) != [*(it.value for it in inner), 1][0]:
            found.append(Numeral(first.start(), last.end(), plain(total / size), parts_of(inner)))
    return found


def _size_of(masked: Masked, term: re.Match[str], size: float) -> float:
    """A bare number at its end is in the next smaller unit, as in "1h30". The size is 0 where that cannot be."""
    end = term.start("rest") if term["rest"] else term.end()
    count = [*(it.value for it in masked.numerals_in(term.start(), end)), 1][0]
    rest = sum(it.value for it in masked.numerals_in(end, term.end()))
    parts = {3600: 60, 60: 60, 1: 100}.get(int(size), 1)
    return size * (count + bool(term["half"]) / 2 + rest / parts) if rest < parts else 0
