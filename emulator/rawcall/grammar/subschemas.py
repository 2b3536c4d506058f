"""Finding one's way in a JSON schema."""

from collections.abc import Mapping
from typing import Any

from rawcall_parsers.schemas.references import target_of

Schema = Mapping[str, Any]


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
