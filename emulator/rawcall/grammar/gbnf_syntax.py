"""GBNF's terminals, in the spellings that both llama.cpp and llguidance read."""

import re
from collections.abc import Collection, Iterable

_UNSAFE_IN_STRING = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')
_SHORT_ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def quoted(text: str) -> str:
    escaped = _UNSAFE_IN_STRING.sub(lambda found: _SHORT_ESCAPES.get(found[0], f"\\u{ord(found[0]):04x}"), text)
    return f'"{escaped}"'


def none_of(members: Collection[str]) -> str:
    """Escapes come last, so that no digit can be read as part of one. NUL keeps the class from being empty."""
    plain = [member for member in members if member.isalnum() or not member.isascii()]
    escaped = [f"\\x{ord(member):02x}" for member in (*members, "\0") if member not in plain]
    return f"[^{''.join(plain + escaped)}]"


def group(options: Iterable[str]) -> str:
    return "(" + " | ".join(options) + ")"


def whole_numbers(low: int, high: int | None) -> list[str]:
    """Options that together spell the numbers from `low`, which is not negative, up to `high` if there is one."""
    digits = len(str(low))
    if high is None:
        return [*whole_numbers(low, 10**digits - 1), f"[1-9] [0-9]{{{digits},}}"]
    options = []
    while low <= high:
        # The largest block that starts here and in which the last `free` digits take every value.
        free = 0
        while low and low % 10 ** (free + 1) == 0 and low + 10 ** (free + 1) - 1 <= high:
            free += 1
        head, first = divmod(low // 10**free, 10)
        last = min(9, first + (high - low + 1) // 10**free - 1)
        options.append(" ".join([*([f'"{head}"'] if head else []), f"[{first}-{last}]", *["[0-9]"] * free]))
        low += (last - first + 1) * 10**free
    return options
