"""The grammar of a call in each dialect: an offered name, and arguments that fit its schema."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from rawcall.grammar.nodes import NOTHING, Exact, Json, Marker, Node, Repeat, choice, optional, series
from rawcall.grammar.subschemas import Schema, resolved, standalone, variants
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import Dialect

_ANY_ORDER_KEYS = 5  # every order of n keys takes 2**n rules
_ANY_ORDER_DEPTH = 3
_LONGEST_CHAIN = 64  # grammar compilers recurse along a chain of rules, and a long one overflows their stack
_ANNOTATIONS = {"type", "description", "title", "default", "examples"}
_MARKER = re.compile(r"(</?\w+>|\[[A-Z_]+\])")
_LEADING_SPACE = choice(NOTHING, " ", "\n")


def step_grammar(dialect: Dialect, tools: Iterable[ToolSpec], prefix: str, endings: Sequence[str]) -> Node:
    """One call between `prefix` and one of `endings`, so that the turn can look at it before the next is written."""
    calls = tuple(_call(dialect.name, dialect.spell_key, *_identity(tool)) for tool in tools)
    return _step(calls, prefix, tuple(endings))


def answer_grammar(schema: Schema) -> Node:
    return _answer(json.dumps(schema or {"type": "object"}))


# A backend keeps its compiled grammars by node, so equal requests must get the very same nodes.
@lru_cache(maxsize=256)
def _step(calls: tuple[Node, ...], prefix: str, endings: tuple[str, ...]) -> Node:
    return series(_marked(prefix), choice(*calls), choice(*map(_marked, endings)))


@lru_cache(maxsize=64)
def _answer(schema_json: str) -> Node:
    return series(_LEADING_SPACE, Json(json.loads(schema_json)))


def _identity(tool: ToolSpec) -> tuple[str, str]:
    return tool.name, json.dumps(tool.parameters)


@lru_cache(maxsize=512)
def _call(dialect: str, spell_key: Callable[[str], str], name: str, schema_json: str) -> Node:
    schema = json.loads(schema_json)
    if dialect == "python":
        return series(f"{name}(", _members(schema, schema, spell_key, "=", depth=1), ")")
    arguments = _members(schema, schema, _json_key, ": ", depth=1)
    return series(f'{{"name": {_json_key(name)}, "arguments": {{', arguments, "}}")


def _members(schema: Schema, root: Schema, spell_key: Callable[[str], str], sign: str, depth: int) -> Node:
    """The keys and values of an object, without its brackets."""
    properties: dict[str, Any] = {}
    for part in (schema, *variants(schema, root), *(resolved(part, root) for part in schema.get("allOf", ()))):
        properties = {**part.get("properties", {}), **properties}
    required = set(schema.get("required", ()))
    properties |= {key: {} for key in schema.get("required", ()) if key not in properties}
    pairs = {
        key: series(spell_key(key) + sign, _value(value, root, depth))
        for key, value in properties.items()
        if value is not False
    }
    required &= pairs.keys()  # a key that may have no value is left for validation to refuse
    first = sorted(pairs, key=lambda key: key not in required)
    if len(pairs) <= _ANY_ORDER_KEYS:
        listed = _in_any_order(pairs, required)
    elif first == list(pairs):
        listed = _in_order(pairs, required)
    else:
        listed = choice(_in_order(pairs, required), _in_order({key: pairs[key] for key in first}, required))

    others = schema.get("additionalProperties", bool(schema.get("patternProperties")))
    if others is False:
        return listed if required else optional(listed) if pairs else NOTHING
    other = series(Json({"type": "string"}), sign, _value(others, root, depth))
    starts = [listed] if required else [listed, other] if pairs else [other]
    members = series(choice(*starts), Repeat(series(", ", other)))
    return members if required else optional(members)


def _in_any_order(pairs: Mapping[str, Node], required: set[str]) -> Node:
    """At least one pair, each at most once. A model that is made to follow the schema's order puts values astray."""

    @cache
    def one_of(left: frozenset[str]) -> Node:
        return choice(*(series(pair, after(left - {key})) for key, pair in pairs.items() if key in left))

    @cache
    def after(left: frozenset[str]) -> Node:
        if not left:
            return NOTHING
        more = series(", ", one_of(left))
        return more if left & required else optional(more)

    return one_of(frozenset(pairs))


def _in_order(pairs: Mapping[str, Node], required: set[str]) -> Node:
    """At least one pair."""
    if len(pairs) > _LONGEST_CHAIN:
        return _in_halves(pairs, required)
    start: Node | None = None
    rest: Node = NOTHING
    for key, pair in reversed(list(pairs.items())):
        here, later = series(pair, rest), series(", ", pair)
        start = here if key in required or start is None else choice(here, start)
        rest = series(later if key in required else optional(later), rest)
    assert start is not None
    return start


def _in_halves(pairs: Mapping[str, Node], required: set[str]) -> Node:
    items = list(pairs.items())
    first, second = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
    later = _in_order(second, required)
    more = series(", ", later)
    both = series(_in_order(first, required), optional(more) if required.isdisjoint(second) else more)
    return choice(both, later) if required.isdisjoint(first) else both


def _value(part: Any, root: Schema, depth: int) -> Node:
    schema = part if isinstance(part, Mapping) else {}
    keywords = schema.keys() - _ANNOTATIONS
    if depth < _ANY_ORDER_DEPTH:
        plain_object = keywords <= {"properties", "required", "additionalProperties"} and schema.get("properties")
        if schema.get("type") == "object" and plain_object:
            return series("{", _members(schema, root, _json_key, ": ", depth + 1), "}")
        if schema.get("type") == "array" and keywords == {"items"} and "properties" in resolved(schema["items"], root):
            item = _value(schema["items"], root, depth)
            return series("[", optional(series(item, Repeat(series(", ", item)))), "]")
    # Without its notes, one kind of value is the same schema in every tool, and is compiled once.
    bare = {keyword: value for keyword, value in schema.items() if keyword in keywords or keyword == "type"}
    return Json(standalone(bare, root))


def _json_key(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)


def _marked(text: str) -> Node:
    parts = _MARKER.split(text)
    return series(*(Marker(part) if index % 2 else Exact(part) for index, part in enumerate(parts) if part))
