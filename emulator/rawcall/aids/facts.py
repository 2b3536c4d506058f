"""What a lookup has found out about one thing, whether its result is JSON or plain text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rawcall.aids.literals import IN_DIGITS, stands_in
from rawcall.aids.records import record_meant
from rawcall.aids.words import words_of
from rawcall_templates.phrasing import constant

Fact = tuple[str, str]  # a label and its value

_LONGEST = 400  # characters
_AMOUNT = re.compile(r"[$€£]?(-?\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,15})?) ?[^\d]{0,12}")
_PIECE_END = re.compile(r"[,;](?!\d{3})|[\n()]|\. |  +")


def facts_in(result: str, sought: Mapping[str, Any]) -> Iterator[Fact]:
    """Without those that only say what was `sought`. In plain text, the words around a number are its label."""
    if record := record_meant([result], []):
        values = [str(it).casefold() for it in sought.values()]
        yield from ((label, it[:_LONGEST]) for label, it in record.items() if it.casefold() not in values)
        return
    for piece in _PIECE_END.split(result[:_LONGEST]):
        text = " ".join(it for it in piece.split() if it.isalpha() or not stands_in(str(sought), it.strip(":#")))
        if number := IN_DIGITS.search(text):
            yield " ".join(words_of(text)), "-" * text[: number.start()].endswith("-") + number[0]
        elif text:
            yield "", text


def number_of(value: str) -> float | None:
    """With its sign, and whatever currency or unit it has."""
    found = _AMOUNT.fullmatch(value)
    return float(found[1].replace(",", "")) if found else None


def in_a_line(facts: Sequence[Fact]) -> str:
    """A weak model overlooks a `false`."""
    words = constant("report", "words")
    flags = {"true": "{}", "false": f"{words['not']} {{}}"}
    lines = (flags[it].format(label) if it in flags else f"{label}: {it}" if label else it for label, it in facts)
    return ", ".join(lines)[:_LONGEST]
