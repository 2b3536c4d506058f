"""What a tool may be called."""

import re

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
