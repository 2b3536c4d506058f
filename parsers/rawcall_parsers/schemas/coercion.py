"""Lossless changes that bring a value to the type its schema asks for."""

import json
import re
from collections.abc import Iterable
from typing import Any

from rawcall_parsers.schemas.graph import ANY_TYPE, TYPE_NAMES, Node, SchemaGraph
from rawcall_parsers.syntax.children import TAG_PREFIX, children_of
from rawcall_parsers.syntax.reader import read_text
from rawcall_parsers.values import NOT_JSON, Untyped, field_name, flaw, read_json

_WORDS = {"true": True, "false": False, "null": None, "none": None}
_EXACT_WHOLE_FLOATS = 2**53
_MOST_NESTED_ELEMENTS = 32
# Text that may be several items, a broken list or no value at all is not taken for one item.
_NOT_ONE_ITEM = re.compile(r"""[,;\n]|\A\s*(?:[\[{("'<]|(?i:null|none)?\s*\Z)""")
_NUMBER = re.compile(r"-?\d+\.?\d*")


def coerce(graph: SchemaGraph, value: Any, repairs: list[str]) -> Any:
    """A copy of `value` in which whatever has a type that the schema forbids is converted, if nothing is lost."""
    return _coerce(graph, value, [graph.root], (), repairs)


def member_types(graph: SchemaGraph, key: str) -> frozenset[str]:
    return _types(graph, _member_schemas(graph.expand([graph.root]), key))


def with_types(graph: SchemaGraph | None, children: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """An XML form's arguments, with each `Untyped` text read as the schema would have it."""
    return _members(graph, children, [graph.root] if graph else [], 0)


def _members(graph: SchemaGraph | None, children: Iterable[tuple[str, Any]], nodes: list[Any], depth: int) -> Node:
    texts: dict[str, list[Any]] = {}
    for key, text in children:
        texts.setdefault(key, []).append(text)
    nodes = graph.expand(nodes) if graph else []
    return {
        key: _typed(graph, held[0], schemas, depth) if len(held) == 1 else _items(graph, held, schemas, depth)
        for key, held in texts.items()
        for schemas in [_member_schemas(nodes, key)]
    }


def _items(graph: SchemaGraph | None, texts: list[Any], nodes: list[Any], depth: int) -> list[Any]:
    nodes = graph.expand(nodes) if graph else []
    return [_typed(graph, text, _item_schemas(nodes, index), depth) for index, text in enumerate(texts)]


def _typed(graph: SchemaGraph | None, text: Any, nodes: list[Any], depth: int) -> Any:
    if not isinstance(text, Untyped):
        return text
    types = _types(graph, nodes) if graph else ANY_TYPE
    may_nest = text.startswith(TAG_PREFIX) or ("string" not in types and not types.isdisjoint(("array", "object")))
    children = children_of(text) if may_nest and depth < _MOST_NESTED_ELEMENTS else None
    if children is None:
        return _read_untyped(text, types)
    keys = {key for key, _ in children}
    if "array" in types and (keys <= {"item"} or ("object" not in types and len(keys) == 1)):
        return _items(graph, [inner for _, inner in children], nodes, depth + 1)
    return _members(graph, children, nodes, depth + 1)


def _read_untyped(text: Untyped, types: frozenset[str]) -> Any:
    """The value that an XML form's bare text stands for. Where a string will do, only exact JSON is anything else."""
    if "string" not in types:
        value = _read_string(text)
    elif (value := read_json(text)) is not NOT_JSON and _NUMBER.fullmatch(text) and json.dumps(value) != text:
        value = NOT_JSON
    is_other = value is not NOT_JSON and not isinstance(value, str)
    return value if is_other and ("string" not in types or TYPE_NAMES[type(value)] in types) else str(text)


def _coerce(graph: SchemaGraph, value: Any, nodes: list[Any], path: tuple[str | int, ...], repairs: list[str]) -> Any:
    if not nodes:
        return value
    types = _types(graph, nodes)
    if TYPE_NAMES[type(value)] not in types:
        converted = _convert(value, types)
        if converted is NOT_JSON and "array" in types and not (path and isinstance(path[-1], int)) and _is_item(value):
            converted = [value]
        if converted is not NOT_JSON:
            repairs.append(f"{field_name(path)}: {TYPE_NAMES[type(value)]} read as {TYPE_NAMES[type(converted)]}")
            value = converted
    if not isinstance(value, dict | list):
        return value
    nodes = graph.expand(nodes)
    if isinstance(value, list):
        return [_coerce(graph, item, _item_schemas(nodes, at), (*path, at), repairs) for at, item in enumerate(value)]
    members = {}
    for key, member in value.items():
        schemas = _member_schemas(nodes, key)
        optional = not any(key in node.get("required", ()) for node in nodes)
        if member is None and optional and "null" not in _types(graph, schemas):
            repairs.append(f"{field_name((*path, key))}: null left out")
        else:
            members[key] = _coerce(graph, member, schemas, (*path, key), repairs)
    return members


def _is_item(value: Any) -> bool:
    if isinstance(value, str):
        return not _NOT_ONE_ITEM.search(value)
    return not (value is None or isinstance(value, bool) or value == {})  # `false` may as well mean no items.


def _convert(value: Any, types: frozenset[str]) -> Any:
    if isinstance(value, int | float) and "string" in types and not (isinstance(value, float) and "integer" in types):
        return json.dumps(value)
    if isinstance(value, str):
        value = _read_string(value)
        if value is NOT_JSON or TYPE_NAMES[type(value)] in types:
            return value
    if isinstance(value, float) and "integer" in types and value.is_integer() and abs(value) < _EXACT_WHOLE_FLOATS:
        return int(value)
    return NOT_JSON


def _read_string(text: str) -> Any:
    word = text.strip().lower()
    if '\\"' in word and word.startswith(("[", "{", '"[', '"{')) and type(read_json(text)) not in (list, dict):
        # JSON that was escaped for a string which the format does not have.
        unescaped = read_json(text if word[0] == '"' else f'"{text.strip()}"')
        if isinstance(unescaped, str) and (nested := read_json(unescaped)) is not NOT_JSON:
            return nested
    if word.startswith(("[", "{")):
        value = read_text(text)  # Chat templates print lists and dicts as Python does.
        return value.data if value and not flaw(value.data) else NOT_JSON
    return _WORDS[word] if word in _WORDS else read_json(text)


def _types(graph: SchemaGraph, nodes: list[Any]) -> frozenset[str]:
    return frozenset().union(*map(graph.types, nodes)) if nodes else ANY_TYPE


def _member_schemas(nodes: list[Node], key: str) -> list[Any]:
    named = [node["properties"][key] for node in nodes if key in node.get("properties", ())]
    others = (node.get("additionalProperties") for node in nodes if "patternProperties" not in node)
    return named or [schema for schema in others if isinstance(schema, dict)]


def _item_schemas(nodes: list[Node], index: int) -> list[Any]:
    leading = [node["prefixItems"][index] for node in nodes if index < len(node.get("prefixItems", ()))]
    return leading or [node["items"] for node in nodes if "items" in node]
