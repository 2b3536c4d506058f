"""The values that a request names: each should end up in some call."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.grounding import Source, leaves
from rawcall.aids.words import MONTHS, NUMBER, number_of, numbers_in, stems_of
from rawcall.grammar.subschemas import choices_of
from rawcall_parsers import Tool

_QUOTED = re.compile(r"""(?<!\w)(['"‘“])(?P<it>[^'"’”\n]{1,60})['"’”](?!\w)""")
_CODE = re.compile(r"\b[\w.+-]{1,64}@[\w.-]{1,64}\w|\b[A-Za-z]{1,8}-?\d{2,}\w*")
_NAME = re.compile(r"(?<![.?!:\n\"] )(?<=[^\n][ (])[A-ZÀ-Ý][\w&-]+(?:(?: (?:of|the|de|van))* [A-ZÀ-Ý][\w&-]+)*")
_QUANTITY = re.compile(rf"(?<![\w^.])(?<!\n)(?:{NUMBER.pattern})")
_MONTH_OF_A_DATE = re.compile(rf"\b(?:{'|'.join(map(str.title, MONTHS))})(?=,? \d)")
_OFFER = re.compile(r"""(?:\b(?:in|at|near|to|from|for|of|by|on|about|is|'s) (?:the )?|['"‘“])$""")
_FILLER = r"(?:the|an?|another|for|in|of|\d+) "
_NEXT_IN_LIST = re.compile(rf"(?:, (?:and |or )?| and | or )(?:{_FILLER}){{0,2}}(?P<it>[^\W\d]\w+)")


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    text: str
    number: float | None = None

    def is_offered_by(self, request: str) -> bool:
        """As a value, which the name in "I am Oskar" or "my Gmail password" is not."""
        return self.number is not None or bool(_OFFER.search(request, max(0, self.start - 16), self.start))

    def is_in(self, value: Any) -> bool:
        source = Source(" ".join(str(leaf) for leaf in leaves(value) if leaf is not None))
        if self.number is not None:
            return source.has_number(self.number)
        if source.support(self.text) > 0.5:
            return True
        own = Source(self.text)
        return any(isinstance(leaf, str) and own.support(leaf) == 1 for leaf in leaves(value))


def mentions_in(request: str, tools: Sequence[Tool], used: Sequence[Mapping[str, Any]]) -> list[Mention]:
    """Quotations, codes, names, listed choices, numbers, and words in a list with a value that is `used` already."""
    about_tools = Source(" ".join(f"{tool.name} {tool.description}" for tool in tools))
    found: list[Mention] = []
    taken = bytearray(len(request))

    def add(start: int, end: int, number: float | None = None) -> None:
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            found.append(Mention(start, end, request[start:end], number))

    for start, end in _choices(request, tools):
        add(start, end)
    for match in _MONTH_OF_A_DATE.finditer(request):  # a call may well give it as a number
        add(*match.span(), next(numbers_in(match[0])))
    spans = [match.span("it") for match in _QUOTED.finditer(request)]
    spans += [match.span() for pattern in (_CODE, _NAME) for match in pattern.finditer(request)]
    for start, end in [*spans, *_listed_with(request, used)]:
        if stems_of(request[start:end]) and about_tools.support(request[start:end]) < 1:
            add(start, end)
    for match in _QUANTITY.finditer(request):
        add(*match.span(), number_of(match[0]))
    return sorted(found, key=lambda mention: mention.start)


def quotations_in(text: str) -> list[str]:
    return [match["it"] for match in _QUOTED.finditer(text)]


def _choices(request: str, tools: Sequence[Tool]) -> Iterator[tuple[int, int]]:
    lowered = request.lower() if len(request.lower()) == len(request) else request
    for tool in tools:
        for schema in tool.parameters["properties"].values():
            for value in choices_of(schema, tool.parameters):
                if isinstance(value, str) and len(value) > 2:
                    yield from _whole_words(lowered, value.lower().replace("_", " "))


def _listed_with(request: str, used: Sequence[Mapping[str, Any]]) -> Iterator[tuple[int, int]]:
    for value in {value for arguments in used for value in arguments.values() if isinstance(value, str) and value}:
        for _, end in _whole_words(request.lower(), value.lower()):
            while listed := _NEXT_IN_LIST.match(request, end):
                yield listed.span("it")
                end = listed.end()


def _whole_words(text: str, words: str) -> Iterator[tuple[int, int]]:
    if words in text:
        yield from (match.span() for match in re.finditer(rf"(?<!\w){re.escape(words)}s?(?!\w)", text))
