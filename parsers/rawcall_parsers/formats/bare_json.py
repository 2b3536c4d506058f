"""{"name": "f", "arguments": {"a": 1}}, alone, in a row or in an array; shapes.py has the other spellings."""

from rawcall_parsers.bodies.unmarked import read_in_prose
from rawcall_parsers.format import Format
from rawcall_parsers.shapes import NAME_KEYS, WRAPPER_KEYS

# Most braces in prose are turned away here, before a reader is started.
_KEYS = (*NAME_KEYS, *WRAPPER_KEYS, "arguments", "type", "id")
_BEGUN_KEYS = "|".join(sorted({key[:length] for key in _KEYS for length in range(len(key) + 1)}))
_UNQUOTED_KEY = rf"(?:{'|'.join(_KEYS)}) ?(?::|\Z)|(?=\w{{0,16}}+\Z)(?:{_BEGUN_KEYS})\Z"
_FIRST_KEY = rf"""\s{{0,200}}+(?:["'“”‘]|//|/\*|#\s|[/#]\Z|{_UNQUOTED_KEY})"""
# A list that starts with a string is read only if it spans lines: an object on a line of it would pass for a call.
_FIRST_ITEM = rf'\s{{0,200}}+(?:\{{{_FIRST_KEY}|\Z)|\r?\n\s{{0,200}}+"'

FORMATS = [Format("json", {"{": _FIRST_KEY, "[": _FIRST_ITEM}, read_in_prose, is_marked=False)]
