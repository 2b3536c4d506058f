"""What a tool may be called."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from rawcall_parsers.limits import MAX_NAME_CHARACTERS

# Brackets and quotes would end the name within one format or another, or spell a control token.
NAME_CHARACTER = r'[^\x00-\x1f<>\[\]{}"\\`]'
NAME_RULE = f'up to {MAX_NAME_CHARACTERS} printable characters, without <>[]{{}}"\\` or spaces at its ends'

_NAME = re.compile(rf"(?![ (']){NAME_CHARACTER}{{1,{MAX_NAME_CHARACTERS}}}(?<! )")
_PLAIN = re.compile(r"\w[\w.\-]*")
_NOT_PLAIN = re.compile(r"[^\w.\-]+")


def is_tool_name(name: object) -> bool:
    return isinstance(name, str) and _NAME.fullmatch(name) is not None and name.isprintable()


def is_plain(name: str) -> bool:
    """Whether a reader can find the end of this name without knowing it."""
    return _PLAIN.fullmatch(name) is not None


def as_identifier(name: str) -> str:
    """How a model that expects identifiers is apt to write a name such as `github/create_issue`."""
    return _NOT_PLAIN.sub("_", name).strip("_")


class NameIndex:
    """Finds an offered name at the start of a text, in a time that does not grow with the number of names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._sorted = sorted(names)
        self._names = frozenset(self._sorted)
        self._lengths = sorted(set(map(len, self._sorted)), reverse=True)

    def longest_in(self, text: str) -> str:
        return next((text[:length] for length in self._lengths if text[:length] in self._names), "")

    def may_go_on(self, text: str) -> bool:
        """Whether the text is a name or the start of one, so that what follows it matters."""
        after = bisect_left(self._sorted, text)
        return after < len(self._sorted) and self._sorted[after].startswith(text)
