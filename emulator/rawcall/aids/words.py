"""Words in a text, in a form in which they can be compared. They only ever propose; see `turn/` for choosing."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import snowballstemmer  # type: ignore[import-untyped]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]++(?![^\x00-\x7f])|[^\W\d_]+")
PLAIN_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # in a script without spaces, each character
_STEM_LENGTH = 6  # so that "temperature" meets "temperatura", and "calculate" meets "calculation"
WORD_START = 5  # letters, by which words are compared where no stemmer is known
_LONGEST_WORD = 32
_STEMMERS = {"LATIN": "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_UNSPACED = {"CJK", "HIRAGANA", "KATAKANA", "THAI"}
# Tools are mostly described in English, where these would match any request.
_COMMON = frozenset(
    """
    a about after all also am an and any are as at be been before being between both but by can could d did do does
    each for from had has have he her here him his how i if in into is it its just let like ll m me much many my no not
    of or our out over please re s she should so some t than that the their them then there these they this those to
    up us ve very was we were what when where which while who whose why will with within would you your
    get find fetch retrieve retrieves look search show tell give provide return returns check calculate calculates
    compute determine help need want know use using given based specific specified certain particular function tool
    information info details data value result name number type optional default current new make set
    """.split()  # noqa: SIM905
)


def clipped(text: str, most: int = 4000) -> str:
    """A request is at the start or the end of a long message."""
    return text if len(text) <= most else f"{text[: most // 2]} {text[-most // 2 :]}"


def words_of(text: str) -> list[str]:
    """In lower case, with snake_case and camelCase names taken apart."""
    return [word.lower() for word in _WORD.findall(text)]


def first_words(*texts: str) -> set[str]:
    """Those of a tool's name and description are mostly its verb."""
    return {word for text in texts for word in words_of(text)[:1]}


def stems_of(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem for word in words_of(clipped(text)) if word not in _COMMON for stem in _stems(word[:_LONGEST_WORD])}


def spaced(text: str) -> str:
    """Every word between spaces, so that one such text can be looked for in another."""
    return "".join(f" {word} " for word in PLAIN_WORD.findall(text.casefold().replace("_", " ")))


def uninflected(text: str) -> str:
    """The same, without the words' endings."""
    return "".join(f" {_stem(word[:_LONGEST_WORD])} " for word in spaced(text).split())


def is_within(words: str, text: str) -> bool:
    return (uninflected(words) or "?") in uninflected(text)


def _stems(word: str) -> tuple[str, ...]:
    """A script without spaces is taken two characters at a time."""
    if _script(word) in _UNSPACED:
        return tuple(word[at : at + 2] for at in range(max(len(word) - 1, 1)))
    return (_stem(word)[:_STEM_LENGTH],)


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    """A word's script chooses its stemmer. A stemmer keeps state, so threads cannot share one."""
    language = _STEMMERS.get(_script(word))
    return str(snowballstemmer.stemmer(language).stemWord(word)) if language else word


def _script(word: str) -> str:
    return unicodedata.name(word[-1], "").partition(" ")[0]


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def share_among(name: str, stems: Collection[str]) -> float:
    """How many of a name's stems are among these, from 0 to 1."""
    own = stems_of(name)
    return sum(stem in stems for stem in own) / max(len(own), 1)
