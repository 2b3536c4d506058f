"""JSON values that are safe to hand on: finite, encodable, and of bounded depth."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any, Final

from rawcall_parsers.limits import MAX_INTEGER_DIGITS, MAX_NESTING

NOT_JSON: Final = object()

_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_INTEGER = 10**MAX_INTEGER_DIGITS


class Untyped(str):
    """An argument as the XML forms write it: only its schema can say whether `5` is a number or a string."""


def read_json(text: str) -> Any:
    """The safe value that `text` spells, or NOT_JSON."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return NOT_JSON
    return NOT_JSON if flaw(value) else value


def flaw(value: Any, depth: int = 0) -> str | None:
    """Why `value` could not be sent on as JSON, if there is a reason."""
    kind = type(value)
    if kind is str:
        return None if value.isascii() or not _SURROGATE.search(value) else "holds half of a surrogate pair"
    if kind is dict or kind is list:
        if depth >= MAX_NESTING:
            return f"is nested more than {MAX_NESTING} levels deep"
        try:
            members = ("".join(value), *value.values()) if kind is dict else value
        except TypeError:
            return "has a key that is not a string"
        for member in members:
            if not (type(member) is str and member.isascii()) and (reason := flaw(member, depth + 1)):
                return reason
        return None
    if kind is int:
        return None if abs(value) < _LARGEST_INTEGER else f"has a number of more than {MAX_INTEGER_DIGITS} digits"
    if kind is float:
        return None if math.isfinite(value) else "holds NaN or an infinite number"
    return None if kind is bool or value is None else f"holds a {kind.__name__}, which JSON cannot express"


def field_name(path: Iterable[str | int]) -> str:
    """A path as a model would write it: `edits[0].find`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def one_line(text: str, width: int = 200) -> str:
    """Someone else's text, made fit for a message: short, and with nothing that a terminal would act on."""
    if len(text) > width:
        text = f"{text[: width // 2]}...{text[-width // 2 :]}"
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
