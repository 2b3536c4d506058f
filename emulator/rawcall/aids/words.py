"""Words and numbers in a text, in a form in which they can be compared."""

import re
from collections.abc import Iterator
from functools import lru_cache

LONGEST_TEXT = 4000  # characters; a request is at the start or the end of a long message

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]++(?![^\x00-\x7f])|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(ies|ied|ing|ed|es|ly|(?<![su])s|e|y)$")
_STEM_LENGTH = 6
NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30})(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2}\b)?|\.\d{1,30}")
_AFTERNOON = re.compile(r"\b(0?[1-9]|1[01])(?::\d\d)? ?p\.?m\b", re.IGNORECASE)

_FUNCTION_WORDS = frozenset(
    """
    a about after all also am an and any are as at be been before being between both but by can could d did do does
    each for from had has have he her here him his how i if in into is it its just let like ll m me much many my no not
    of on or our out over please re s she should so some t than that the their them then there these they this those to
    up us ve very was we were what when where which while who whose why will with within would you your
    """.split()  # noqa: SIM905
)
# The commonest words of German, French, Spanish, Italian, Portuguese and Dutch.
_FOREIGN_WORDS = frozenset(
    """
    ist das der die ein eine ich mein meine wie wo und bitte mit von auf le la les est il je un une des du et quel
    quelle pour sur dans el los las es una que en por para con mi del che di da ora sono qual como uma em het een van
    """.split()  # noqa: SIM905
)
SMALL_NUMBERS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen
    """.split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMBER_WORDS = {
    **{word: value for value, word in enumerate(SMALL_NUMBERS)},
    **{word: value for words in (_ORDINALS.split(), MONTHS) for value, word in enumerate(words, 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{"thousand": 1000, "million": 10**6, "half": 0.5, "quarter": 0.25, "single": 1, "once": 1, "twice": 2},
    **{"double": 2, "couple": 2, "pair": 2, "dozen": 12, "rest": 0, "annually": 1, "yearly": 1, "quarterly": 4},
    **{"every": 1, "monthly": 12, "week": 7, "month": 30, "decade": 10, "noon": 12, "midday": 12, "midnight": 0},
}


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT // 2]}\n{text[-LONGEST_TEXT // 2 :]}"


def words_of(text: str) -> list[str]:
    """In lower case, with snake_case and camelCase names taken apart."""
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM_LENGTH]


def stems_of(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word[:32]) for word in words_of(text) if word not in _FUNCTION_WORDS]


def looks_foreign(text: str) -> bool:
    """Tools are described in English, so shared words say nothing about a request that is not."""
    words = words_of(text)
    english = sum(word in _FUNCTION_WORDS and len(word) > 1 for word in words)
    return sum(word in _FOREIGN_WORDS or not word.isascii() for word in words) > english


def number_of(digits: str) -> float:
    return float(digits.replace(",", ""))


def numbers_in(text: str) -> Iterator[float]:
    """Written in digits or in words, without their signs."""
    for digits in NUMBER.findall(text):
        yield number_of(digits)
        if "," in digits:  # or it was a list without spaces
            yield from map(float, digits.split(","))
    yield from (int(hour) + 12 for hour in _AFTERNOON.findall(text))
    yield from (_NUMBER_WORDS[word] for word in words_of(text) if word in _NUMBER_WORDS)
