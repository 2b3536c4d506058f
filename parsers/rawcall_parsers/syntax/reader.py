"""Reads one value or Python-style call: by the standard library if it is plain JSON, else by the grammar."""

import json

from rawcall_parsers.limits import MAX_NESTING
from rawcall_parsers.markers import Markers
from rawcall_parsers.source import Reading, Source
from rawcall_parsers.syntax.trees import Value
from rawcall_parsers.values import flaw

_NO_CLOSERS = Markers([])
_DECODE = json.JSONDecoder().raw_decode
_FIRST_SLICE = 2048
_LONGEST_JSON_TOKEN = len(r"\ud83c\udf89")


def read_value(source: Source, closers: Markers, bare_words: bool = False, name: str = "") -> Reading[Value]:
    """Reads from here. Brackets left open are forgiven only before one of `closers`, which is not consumed.

    `name` is that of a Python-style call, if it has been read already.
    """
    if value := read_plain_json(source):
        return value
    from rawcall_parsers.syntax.tokens import GrammarReader  # Lark takes longer to import than all the rest.

    return (yield from GrammarReader(source, closers, bare_words).read(name))


def read_text(text: str) -> Value | None:
    """The one value that makes up the whole of `text`."""
    source = Source()
    source.append(text.strip())
    source.closed = True
    try:
        next(read_value(source, _NO_CLOSERS))
    except StopIteration as finished:
        value: Value = finished.value
    return value if source.exhausted and not value.failure else None


def read_plain_json(source: Source) -> Value | None:
    window, at, size = source.window, source.at, _FIRST_SLICE
    while window.startswith(("{", "["), at):
        # In slices, since an error costs the decoder time in proportion to all the text before it.
        text = window[at : at + size]
        try:
            data, length = _DECODE(text)
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or error.pos >= size - _LONGEST_JSON_TOKEN
            if not is_cut or len(text) < size:
                return None
            size *= 8
        except (ValueError, RecursionError):
            return None
        else:
            if length > 2 * MAX_NESTING and flaw(data):
                return None
            source.at += length
            return Value(data, [], source.base + at, source.base + source.at)
    return None
