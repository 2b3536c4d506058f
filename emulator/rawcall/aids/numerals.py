"""Numbers that a text spells in words, in English, six other European languages and Chinese characters."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from text_to_num import alpha2digit, find_numbers  # type: ignore[import-untyped]

_OTHER_LANGUAGES = ("de", "fr", "es", "pt", "it", "nl")
_PIECE = re.compile(r"[^\W\d_]{1,60}|[^\s-]|(?<!\w)-|-(?!\w)")
# A text with one of these is read in English alone.
_ENGLISH = re.compile(r"(?i)\b(?:the|and|my|to|for|with|please|what|how|you|it|this|at|from|of)\b")
# In a text with one of these, "dos" and "sei" are Portuguese words and no numbers.
_PORTUGUESE = re.compile(r"(?i)[ãõ]|\b(?:os|as|do|das|na|uma|meu|minha)\b")
# The library drops a word's ending, so it reads "non" as nine and "Milo" as a thousand.
_MOSTLY_NO_NUMBER = frozenset(
    "o oh os oss once due cent cents miles million millions elf non second tens thousands "  # noqa: SIM905
    "quart quint sest tercer milo mila".split()
)
_SCALE = re.compile(r"hundred|thousand|billion")
_AFTER_A_COUNT = re.compile(r"(?i)(?:\d|\b(?:half|quarters?)(?: of)?(?: a)?) ?$")
_HAN_DIGIT = "[零〇一二两兩三四五六七八九]"
_HAN = re.compile(
    f"(?!.分之)(?=十|{_HAN_DIGIT})(?:{_HAN_DIGIT}|[十百千万萬]){{1,16}}(?:点{_HAN_DIGIT}{{1,6}}(?![十分刻]))?"
)
_LARGEST = 1e15


@dataclass(frozen=True)
class Numeral:
    start: int
    end: int
    value: float
    parts: tuple[float, ...] = ()  # the numbers that it is made of, as 90 minutes are of 1 hour and 30


@lru_cache(maxsize=64)
def spelled_numbers(text: str) -> tuple[Numeral, ...]:
    """In their order. A lone "one" is left out, since in most languages it is also a pronoun or an article."""
    pieces = [_WordOrMark(it) for it in _PIECE.finditer(text)]
    ruled_out = _OTHER_LANGUAGES if _ENGLISH.search(text) else ("es", "it") if _PORTUGUESE.search(text) else ()
    languages = [it for it in ("en", *_OTHER_LANGUAGES) if it not in ruled_out]
    found = [it for language in languages for it in _found_in(pieces, language) if _is_a_number(it, text)]
    found += (Numeral(*it.span(), _han_value(it[0])) for it in _HAN.finditer(text))
    return tuple(it for it in longest_apart(found) if it.value != 1 and it.value < _LARGEST)


def in_digits(text: str) -> str:
    """With those numbers as digits that a weak model misreads in words."""
    return rewritten(text, ((it, str(it.value)) for it in hard_to_read(text)))


def hard_to_read(text: str) -> list[Numeral]:
    """All but the English words up to ninety-nine, and a title's."""
    said = ((it, text[it.start : it.end]) for it in spelled_numbers(text))
    return [it for it, words in said if not _is_easy(words, it.value) and not (it.start and words[0].isupper())]


def rewritten(text: str, changes: Iterable[tuple[Numeral, str]]) -> str:
    pieces, done = [], 0
    for numeral, words in changes:
        pieces += [text[done : numeral.start], words]
        done = numeral.end
    return "".join([*pieces, text[done:]])


def longest_apart(numerals: Iterable[Numeral]) -> list[Numeral]:
    """Of those that overlap, the first to begin, and of those the longest."""
    kept = list[Numeral]()
    for numeral in sorted(numerals, key=lambda it: (it.start, -it.end)):
        if not kept or numeral.start >= kept[-1].end:
            kept.append(numeral)
    return kept


def plain(number: float) -> float:
    """A whole number as an integer."""
    rounded = round(float(number), 6)
    return int(rounded) if rounded.is_integer() else rounded


class _WordOrMark:
    """In the form that `find_numbers` takes."""

    def __init__(self, match: re.Match[str]) -> None:
        self.start, self.end = match.span()
        self._text = match[0].lower() if match[0][0].isalpha() else ","

    def text(self) -> str:
        return self._text

    def nt_separated(self, previous: "_WordOrMark") -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return False


def _found_in(pieces: list[_WordOrMark], language: str) -> Iterator[Numeral]:
    for it in find_numbers(pieces, language, 0):
        if not it.is_ordinal and "/" not in it.text:
            yield Numeral(pieces[it.start].start, pieces[it.end - 1].end, plain(it.value))


def _is_a_number(numeral: Numeral, text: str) -> bool:
    """The "thousand" of "2 thousand" is none by itself."""
    before, words = text[max(numeral.start - 16, 0) : numeral.start], text[numeral.start : numeral.end].lower()
    return words not in _MOSTLY_NO_NUMBER and not (_SCALE.fullmatch(words) and _AFTER_A_COUNT.search(before))


def _is_easy(words: str, value: float) -> bool:
    return isinstance(value, int) and value < 100 and alpha2digit(words, "en", 0) == str(value)


def _han_value(characters: str) -> float:
    whole, _, fraction = characters.replace("两", "二").partition("点")
    total = group = digits = 0
    for number in (int(unicodedata.numeric(it)) for it in whole):
        if number < 10:
            digits = 10 * digits + number
        elif number < 10_000:
            group, digits = group + (digits or 1) * number, 0
        else:
            total, group, digits = (total + group + digits) * number, 0, 0
    decimals = sum(unicodedata.numeric(it) / 10**place for place, it in enumerate(fraction, 1))
    return plain(total + group + digits + decimals)
