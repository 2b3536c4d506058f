"""Numbers, names, paths and other values as they stand in a text."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from rawcall.aids.numerals import spelled_numbers
from rawcall.aids.words import PLAIN_WORD, clipped, leaves

IN_DIGITS = re.compile(r"(?<![A-Za-z0-9.^_])(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,15})(?:\.\d{1,15})?")
_DECIMAL_COMMA = re.compile(r"(?<![A-Za-z0-9.,^(\[{])(\d{1,3}(?:\.\d{3}){1,4}|\d{1,12}),(\d{1,2})(?![.,]?\d)")
_COUNTS_ONE = re.compile(r"\b(?:a|for|need|want|just|only|with|has|have|book) one\b(?! (?:of|that|in|with|on|at|to)\b)")
_NUMBER_LIST = re.compile(r"\[-?\d[-\d., ]{0,76}\]")
MEASURE = re.compile(r"(?<![\d.])(\d{1,15}(?:\.\d{1,15})?)[ -]?([^\W\d_]{0,32})")
QUOTED = re.compile(r"""(?<!\w)['"‘“«]([^'"’”»\n]{1,60})['"’”»](?!\w)""")
NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-ÝА-Я][\w&-]+(?: [A-ZÀ-ÝА-Я][\w&-]+)*")
_UNBROKEN = r"""[^\s"'`<>()\[\]{},;\u3000-\u9fff\uff00-\uffef]"""
ADDRESS = re.compile(rf"(?<!{_UNBROKEN}){_UNBROKEN}{{0,40}}[/\\@]{_UNBROKEN}{{1,200}}(?<=[\w/\\])")  # or a path
FILE_NAME = re.compile(r"(?<![\w./\\@-])[\w-]{1,60}(?:\.[\w-]{1,20}){0,3}\.[a-z][a-z\d]{1,4}(?![\w/\\@])", re.ASCII)
# As `web-2` is.
JOINED = re.compile(r"(?<![\w./\\@-])[A-Za-z][A-Za-z0-9]{0,30}(?:[-_][A-Za-z0-9]{1,30}){1,6}(?![\w/\\@]|\.\w)")
IDENTIFIER = re.compile(r"\b[A-Za-z]{1,8}[-_]?\d[\w-]{1,30}", re.ASCII)
# A part of a path is another path.
_SPAN_WORD = re.compile(f"{ADDRESS.pattern}|(?a:{FILE_NAME.pattern})|{PLAIN_WORD.pattern}")
_CLAUSE_END = re.compile(r"(?<=[.?!])\s|[\n，。]|\", \"|\": ")
_FEW_LETTERS = re.compile("[A-Za-z]{1,3}")
_MOST_SPELLED = 40_000  # characters in which numbers are read from words
_LONGEST_SPAN = 7  # words


def unbroken_in(text: str) -> list[str]:
    """Its addresses, paths, names of files and words such as `web-2`."""
    return [it for kind in (ADDRESS, FILE_NAME, JOINED) for it in kind.findall(text)[:8]]


def spans_of(text: str) -> list[str]:
    """Every short run of words within a sentence."""
    found: dict[str, None] = {}
    for clause in _CLAUSE_END.split(text):
        words = list(_SPAN_WORD.finditer(clause))
        runs = ((first, last) for at, first in enumerate(words) for last in words[at : at + _LONGEST_SPAN])
        found |= dict.fromkeys(clause[first.start() : last.end()] for first, last in runs)
    return list(found)


def repeats(value: Any, others: Iterable[Any]) -> bool:
    """Whether a value is one of the others over again, or shares their words."""
    text, texts = str(value).casefold(), [str(it).casefold() for it in others if it not in (None, "")]
    if isinstance(value, str):
        return any(text in other or other in text for other in texts if len(other) > 1)
    return not isinstance(value, bool) and text in texts


def stands_in(text: str, value: Any) -> bool:
    """As it is. True, false and null never do."""
    return all(
        _has_words(text, leaf) if isinstance(leaf, str) else type(leaf) in (int, float) and leaf in numbers_in(text)
        for leaf in [*leaves(value)][:16] or [None]
    )


def _has_words(text: str, words: str) -> bool:
    """A few letters have to begin a word, as "sat" does "Saturday". The "on" of "front" is chance."""
    if _FEW_LETTERS.fullmatch(words):
        return bool(re.search(f"(?i)(?<![a-z]){words}", text))
    return bool(words.strip()) and words.casefold() in text.casefold()


def decimal_commas_in(text: str) -> list[float]:
    """The numbers such as "1.250,75". A row of three or one in brackets is a list."""
    return [float(f"{whole.replace('.', '')}.{fraction}") for whole, fraction in _DECIMAL_COMMA.findall(text)]


def number_lists_in(text: str) -> Iterator[list[float]]:
    for found in _NUMBER_LIST.findall(text):
        with suppress(ValueError):
            yield json.loads(found)


def numbers_in(text: str) -> Iterator[float]:
    """Since "3,4" may be one number or two, it gives all three."""
    yield from decimal_commas_in(text)
    yield from map(_value_of, IN_DIGITS.findall(text))
    if _COUNTS_ONE.search(text.lower()):  # elsewhere "one" is mostly a pronoun
        yield 1
    for message in clipped(text, _MOST_SPELLED).split(" \n"):  # each may be in another language
        yield from (it.value for it in spelled_numbers(message))


def numbers_by_words(text: str) -> dict[str, float]:
    in_digits = {digits: _value_of(digits) for digits in IN_DIGITS.findall(text)}
    return in_digits | {text[it.start : it.end].lower(): it.value for it in spelled_numbers(text)}


def _value_of(digits: str) -> float:
    return float(digits.replace(",", "")) if "." in digits else int(digits.replace(",", ""))
