"""Lossless changes that bring a value to the type its schema asks for."""

import json
import re
from typing import Any

from rawcall_parsers.schemas.graph import ANY_TYPE, TYPE_NAMES, Node, SchemaGraph
from rawcall_parsers.syntax.reader import read_text
from rawcall_parsers.values import NOT_JSON, Untyped, field_name, flaw, read_json

_WORDS = {"true": True, "false": False, "null": None, "none": None}
_EXACT_WHOLE_FLOATS = 2**53
_NUMBER = re.compile(r"-?\d+\.?\d*")


def coerce(graph: SchemaGraph, value: Any, repairs: list[str]) -> Any:
    """A copy of `value` in which whatever has a type that the schema forbids is converted, if nothing is lost."""
    return _coerce(graph, value, [graph.root], (), repairs)


def member_types(graph: SchemaGraph, key: str) -> frozenset[str]:
    return _types(graph, _member_schemas(graph.expand([graph.root]), key))


def read_untyped(text: Untyped, types: frozenset[str] = ANY_TYPE) -> Any:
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
    if TYPE_NAMES[type(value)] not in types and (converted := _convert(value, types)) is not NOT_JSON:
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
