"""Finding one's way in a JSON schema."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

Schema = Mapping[str, Any]

_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DIRECT = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else")


def map_subschemas(schema: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """A copy with `change` applied to the schema and each one inside it, but never to data such as an enum."""
    if isinstance(schema, list):
        return [map_subschemas(item, change) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _BY_NAME and isinstance(value, Mapping):
            copy[keyword] = {name: map_subschemas(inner, change) for name, inner in value.items()}
        elif keyword in _DIRECT:
            copy[keyword] = map_subschemas(value, change)
    return change(copy)


def standalone(part: Schema, root: Schema) -> Schema:
    """A part of `root` that brings along whatever it refers to."""
    refers = False

    def move(schema: dict[str, Any]) -> dict[str, Any]:
        nonlocal refers
        schema = {keyword: value for keyword, value in schema.items() if keyword not in ("$id", "$schema")}
        if str(schema.get("$ref")).startswith("#"):
            refers = True
            schema["$ref"] = "#/$defs/root" + schema["$ref"][1:]
        return schema

    moved: dict[str, Any] = map_subschemas(part, move)
    return {**moved, "$defs": {"root": map_subschemas(root, move)}} if refers else moved


def resolved(part: Any, root: Schema) -> Schema:
    """What a `$ref` stands for, with the keywords beside it. `true` and a dangling reference allow anything."""
    followed = set()
    while isinstance(part, Mapping) and isinstance(reference := part.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        target: Any = root
        for step in reference.split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, Mapping) else None
        if not isinstance(target, Mapping):
            break
        part = {**target, **{keyword: value for keyword, value in part.items() if keyword != "$ref"}}
    return part if isinstance(part, Mapping) else {}


def variants(part: Any, root: Schema) -> list[Schema]:
    """The alternatives of an `anyOf` or `oneOf`, or else the schema itself."""
    schema = resolved(part, root)
    return [resolved(option, root) for option in schema.get("anyOf") or schema.get("oneOf") or ()] or [schema]


def types_of(part: Any, root: Schema) -> set[str]:
    """The JSON types that a schema names. Empty where it names none."""
    named = (variant.get("type", []) for variant in variants(part, root))
    return {kind for kinds in named for kind in ([kinds] if isinstance(kinds, str) else kinds)}


def choices_of(part: Any, root: Schema) -> list[Any]:
    """The values that a schema lists. Empty where it lists none."""
    return [
        value
        for variant in variants(part, root)
        for value in ([variant["const"]] if "const" in variant else variant.get("enum", ()))
    ]
