"""Rules that propose values for a field. None of them decides anything."""

import re
from typing import Any

from rawcall.extraction.fields import FormField

_WORD = re.compile(r"\w+")
_YEAR_LAST = re.compile(r"(\d\d?)\D(\d\d?)\D(\d{4})")
_MOST_WORDS = 12


def candidates(field: FormField, drafted: Any, read: Any, text: str) -> list[Any]:
    """The draft comes first. `read` is what the model wrote in the form. They are not yet validated."""
    found = [drafted, read]
    if field.format == "date" and (date := _YEAR_LAST.fullmatch(str(read))):
        first, second, year = date.groups()
        found[1:] = [f"{year}-{second:0>2}-{first:0>2}", f"{year}-{first:0>2}-{second:0>2}"]
    elif field.format is None and isinstance(drafted, str):
        found.append(_longest_span(drafted, text))
    return [value for value in dict.fromkeys(found) if value is not None]


def _longest_span(value: str, text: str) -> str | None:
    """The most of the value that stands in the text as whole words, spelled as it is there."""
    words = list(_WORD.finditer(value))[:_MOST_WORDS]
    parts = [value[first.start() : last.end()] for at, first in enumerate(words) for last in words[at:]]
    spans = (re.search(rf"\b{re.escape(part)}\b", text, re.IGNORECASE) for part in sorted(parts, key=len, reverse=True))
    return next((span[0] for span in spans if span), None)
