"""JSON numbers that every client can read back, in the syntax that regexes and GBNF share.

JSON itself allows 1e999 and a thousand digits, which are infinite as doubles. None of these numbers is.
"""

import math
from collections.abc import Iterable

from rawcall.grammar.subschemas import Schema

LARGEST_BOUND = 9 * 10**18  # llguidance reckons in 64 bits
_MOST_DIGITS = 100
_MINUS = r"[\x2d]"
_FRACTION = "([.][0-9]+)?"
_EXPONENT = r"[eE][+\x2d]?[0-2]?[0-9]?[0-9]"
_UNSIGNED = (
    f"([0]|[1-9][0-9]{{0,8}}){_FRACTION}({_EXPONENT})?|[1-9][0-9]{{9,{_MOST_DIGITS - 1}}}{_FRACTION}"  # below 1e308
)


def number_syntax(schema: Schema) -> str:
    """An integer's bounds are kept exactly. Of another number's, only the sign is."""
    if schema["type"] == "integer" and (options := _integers(schema)):
        return _group(options)
    is_signed = bound(schema, "minimum", -1) < 0 and bound(schema, "exclusiveMinimum", -1) < 0
    return f"{_MINUS}?({_UNSIGNED})" if is_signed else f"({_UNSIGNED})"


def bound(schema: Schema, keyword: str, otherwise: float) -> float:
    value = schema.get(keyword)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < LARGEST_BOUND:
        return value
    return otherwise


def _integers(schema: Schema) -> list[str]:
    low = max(bound(schema, "minimum", -math.inf), _nudged(bound(schema, "exclusiveMinimum", -math.inf), 1))
    high = min(bound(schema, "maximum", math.inf), _nudged(bound(schema, "exclusiveMaximum", math.inf), -1))
    positive = _whole_numbers(math.ceil(max(low, 0)), None if high == math.inf else math.floor(high))
    negative = _whole_numbers(math.ceil(max(-high, 1)), None if low == -math.inf else math.floor(-low))
    return [*positive, _MINUS + _group(negative)] if negative else positive


def _nudged(limit: float, step: int) -> float:
    return int(limit) + step if limit % 1 == 0 else limit


def _whole_numbers(low: int, high: int | None) -> list[str]:
    """Options that together spell the numbers from `low`, which is not negative, up to `high` if there is one."""
    digits = len(str(low))
    if high is None:
        return [*_whole_numbers(low, 10**digits - 1), f"[1-9][0-9]{{{digits},{_MOST_DIGITS - 1}}}"]
    options = []
    while low <= high:
        # The largest block that starts here and in which the last `free` digits take every value.
        free = 0
        while low and low % 10 ** (free + 1) == 0 and low + 10 ** (free + 1) - 1 <= high:
            free += 1
        head, first = divmod(low // 10**free, 10)
        last = min(9, first + (high - low + 1) // 10**free - 1)
        options.append("".join(f"[{digit}]" for digit in str(head or "")) + f"[{first}-{last}]" + "[0-9]" * free)
        low += (last - first + 1) * 10**free
    return options


def _group(options: Iterable[str]) -> str:
    return f"({'|'.join(options)})"
