"""The grammar of a call in each dialect: an offered name, and arguments that fit its schema."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from rawcall.grammar.native import native_step
from rawcall.grammar.nodes import NOTHING, Exact, Json, Marker, Node, choice, series
from rawcall.grammar.subschemas import Schema
from rawcall.grammar.values import arguments_grammar, json_pair
from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import Dialect, spell_name
from rawcall_templates.native.dialect import NativeDialect

_MARKER = re.compile(r"(</?\w+>|\[[A-Z_]+\])")
_LEADING_SPACE = choice(NOTHING, " ", "\n")
_QUOTED_KEY = Json({"type": "string"})


def step_grammar(dialect: Dialect, tools: Iterable[ToolSpec], prefix: str, endings: Sequence[str]) -> Node:
    """One call between `prefix` and one of `endings`, so that the turn can look at it before the next is written."""
    if isinstance(dialect, NativeDialect):
        return native_step(dialect, tools, prefix, endings)
    calls = tuple(_call(dialect.format == "python", tool.name, json.dumps(tool.parameters)) for tool in tools)
    return _step(calls, prefix, tuple(endings))


def answer_grammar(schema: Schema) -> Node:
    return _answer(json.dumps(schema or {"type": "object"}))


# A backend keeps its compiled grammars by node, so equal requests must get the very same nodes.
@bounded_cache(megabytes=16)
def _step(calls: tuple[Node, ...], prefix: str, endings: tuple[str, ...]) -> Node:
    # Mistral's SentencePiece models write a space after their marker, and the later ones do not.
    starts = dict.fromkeys([prefix, prefix.replace("] [", "][")])
    return series(choice(*map(_marked, starts)), choice(*calls), choice(*map(_marked, endings)))


@bounded_cache(megabytes=4)
def _answer(schema_json: str) -> Node:
    return series(_LEADING_SPACE, Json(json.loads(schema_json)))


@bounded_cache(megabytes=16)
def _call(is_python: bool, name: str, schema_json: str) -> Node:
    schema = json.loads(schema_json)
    if is_python:
        return series(f"{name}(", arguments_grammar(schema, _keyword_argument, ", "), ")")
    arguments = arguments_grammar(schema, json_pair, ", ")
    return series(f'{{"name": {json.dumps(name, ensure_ascii=False)}, "arguments": {{', arguments, "}}")


def _keyword_argument(key: str | None, schema: Any, value: Node) -> Node:
    return series(_QUOTED_KEY, "=", value) if key is None else series(spell_name(key) + "=", value)


def _marked(text: str) -> Node:
    parts = _MARKER.split(text)
    return series(*(Marker(part) if index % 2 else Exact(part) for index, part in enumerate(parts) if part))
