"""Whether a value comes from somewhere, or was made up."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from rawcall.aids.quantities import Quantities
from rawcall.aids.words import NUMBER, clipped, number_of, numbers_in, stem, stems_of, words_of
from rawcall_templates.messages import Message

# A value may be the same quantity in another unit: per cent, centi-, kilo-, millions, minutes.
_SCALES = (1, 100, 1e3, 1e6, 1e9, 60, 0.01, 1e-3, 1e-6, 1e-9, 1 / 60)
_RECENT_MESSAGES = 24
_CODE = re.compile(r"[A-Z]{3,5}")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,128}")
# Standard codes that cannot be read off the names that people use.
_CURRENCIES = "USD dollar $, GBP pound sterling £, JPY yen ¥, EUR €, CNY yuan, INR rupee ₹, CHF franc, MXN peso"
_LANGUAGES = "de german, es spanish, zh chinese, nl dutch, pt portuguese, sv swedish, pl polish, tr turkish, el greek"
_NAMES_OF_CODES = {code: names for code, *names in map(str.split, f"{_CURRENCIES}, {_LANGUAGES}".split(","))}


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Source:
    """A text that values may come from."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Source":
        recent = [message for message in messages[:-_RECENT_MESSAGES] if message.role == "system"]
        recent += messages[-_RECENT_MESSAGES:]
        texts = [clipped(message.text) for message in recent]
        texts += [clipped(call.arguments_json) for message in recent for call in message.tool_calls]
        return cls("\n".join(texts))

    @classmethod
    def of_values(cls, arguments: Mapping[str, Any]) -> "Source":
        return cls(" ".join(map(str, leaves(dict(arguments)))))

    @cached_property
    def stems(self) -> set[str]:
        return {stem(word[:32]) for word in words_of(self.text)}

    @cached_property
    def _addresses(self) -> set[str]:
        return {address.rstrip(".") for address in _ADDRESS.findall(self.text.lower())}

    @cached_property
    def _numbers(self) -> set[float]:
        return {_rounded(number) for number in numbers_in(self.text)}

    @cached_property
    def _durations(self) -> set[float]:
        return set(Quantities(self.text).durations())

    @cached_property
    def _initials(self) -> str:
        return "".join(word[0] if word[0].isupper() else "" if len(word) < 4 else " " for word in self.text.split())

    def has_number(self, value: float) -> bool:
        return abs(value) < 1e300 and any(_rounded(abs(value) * scale) in self._numbers for scale in _SCALES)

    def support(self, value: Any) -> float:
        """The share of a value that is found here, from 0 to 1. True, false, null and empty values have none."""
        shares = [self._leaf_support(leaf) for leaf in leaves(value)]
        return sum(shares) / len(shares) if shares else 0.0

    def _leaf_support(self, value: Any) -> float:
        if is_number(value):
            return float(self.has_number(value) or value in self._durations)
        if not isinstance(value, str) or not value.strip():
            return 0.0
        if _CODE.fullmatch(value) and self._abbreviates(value):
            return 1.0
        names = _NAMES_OF_CODES.get(value.partition("-")[0], ())
        if any(stem(name) in self.stems if name.isalpha() else name in self.text for name in names):
            return 1.0
        if _ADDRESS.fullmatch(value):  # one that is nearly right reaches somebody else
            return float(value.lower() in self._addresses)
        value = clipped(value)
        found = [self._has_word(word) for word in stems_of(value) or words_of(value)]
        found += [_rounded(number_of(digits)) in self._numbers for digits in NUMBER.findall(value)]
        return sum(found) / len(found) if found else float(value in self.text)

    def _abbreviates(self, code: str) -> bool:
        """Such as NOK for Norwegian kroner: its letters stand in order in a name, or start the next word."""
        letters = "".join(rf"[^\W{letter}]*+(?: (?={letter}))?{letter}" for letter in code[1:])
        return bool(re.search(rf"\b{code[0]}(?i:{letters})", self.text))

    def _has_word(self, word: str) -> bool:
        """Also a short form: `en` for English, `NYC` for New York City."""
        if word in self.stems:
            return True
        return len(word) > 1 and (word.upper() in self._initials or any(known.startswith(word) for known in self.stems))


def _rounded(number: float) -> float:
    return float(f"{number:.9g}") if math.isfinite(number) else 0.0
