"""Finding one's way in a JSON schema."""

from collections.abc import Callable, Mapping
from typing import Any

from rawcall_parsers.schemas.references import target_of

Schema = Mapping[str, Any]

_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DIRECT = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else")
_DEFINITIONS = ("$defs", "definitions")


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


def subschemas(schema: Schema) -> list[Schema]:
    """The schema and each one inside it."""
    found: list[Schema] = []

    def collect(part: dict[str, Any]) -> dict[str, Any]:
        found.append(part)
        return part

    map_subschemas(schema, collect)
    return found


def standalone(part: Schema, root: Schema) -> Schema:
    """A part of `root` that brings along whatever it refers to, and no more."""
    names: dict[str, str] = {}
    waiting: list[str] = []

    def move(schema: dict[str, Any]) -> dict[str, Any]:
        schema = _without_definitions(schema)
        if isinstance(reference := schema.get("$ref"), str):
            if reference not in names:
                names[reference] = f"d{len(names)}"
                waiting.append(reference)
            schema["$ref"] = f"#/$defs/{names[reference]}"
        return schema

    moved: dict[str, Any] = map_subschemas(part, move)
    definitions = {}
    while waiting:
        reference = waiting.pop()
        target = target_of(reference, root)
        definitions[names[reference]] = map_subschemas(target, move) if isinstance(target, Mapping) else {}
    return {**moved, "$defs": definitions} if definitions else moved


def _without_definitions(schema: Schema) -> dict[str, Any]:
    return {keyword: value for keyword, value in schema.items() if keyword not in _DEFINITIONS}


def resolved(part: Any, root: Schema) -> Schema:
    """What a `$ref` stands for, with the keywords beside it. `true` and a dangling reference allow anything."""
    followed = set()
    while isinstance(part, Mapping) and isinstance(reference := part.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        if not isinstance(target := target_of(reference, root), Mapping):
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
