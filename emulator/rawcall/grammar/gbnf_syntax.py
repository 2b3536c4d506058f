"""GBNF's terminals, in the spellings that both llama.cpp and llguidance read."""

import re
from collections.abc import Collection

_MOST_REPEATS = 256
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


def times(least: float, most: float | None) -> str:
    """The suffix that repeats an item. Counts that llama.cpp would refuse to expand are loosened."""
    least = int(min(max(least, 0), _MOST_REPEATS))
    if most is None or not least <= most <= _MOST_REPEATS:
        return f"{{{least},}}" if least else "*"
    return f"{{{least},{int(most)}}}"
