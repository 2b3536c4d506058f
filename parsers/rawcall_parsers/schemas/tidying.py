"""Rewrites schemas as people really write them into JSON Schema 2020-12."""

from typing import Any

from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.limits import MAX_SCHEMA_DEPTH

_TYPE_NAMES = {
    spelling: name
    for name, spellings in {
        "string": "string str char",
        "integer": "integer int long",
        "number": "number float double",
        "boolean": "boolean bool",
        "array": "array list tuple set arraylist",
        "object": "object dict hashmap",
        "null": "null none nonetype",
    }.items()
    for spelling in spellings.split()
}
_ONE_SCHEMA = frozenset(
    {"items", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties"}
    | {"contains", "propertyNames", "not", "if", "then", "else"}
)
_SCHEMA_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems", "items"})
_SCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})
_OBJECTS = _SCHEMA_MAPS | {"items", "additionalProperties"}
# One draft and one base address apply throughout, so that every `$ref` is a pointer into the schema itself.
_DROPPED = frozenset({"$schema", "$id", "nullable"})
_PLAINEST = frozenset({"type", "description", "title", "enum", "format"})
_STANDARD_TYPES = tuple(dict.fromkeys(_TYPE_NAMES.values()))


def tidy(schema: Any, depth: int = 0) -> Any:
    """A copy in standard form, with its key order. What is not understood is left as it is."""
    if not isinstance(schema, dict):
        is_type_name = isinstance(schema, str) and schema.lower() in _TYPE_NAMES
        return {"type": _TYPE_NAMES[schema.lower()]} if is_type_name else {} if schema == [] else schema
    if depth > MAX_SCHEMA_DEPTH:
        raise ToolDefinitionError(f"the schema is nested more than {MAX_SCHEMA_DEPTH} levels deep")
    if schema.keys() <= _PLAINEST and schema.get("type") in _STANDARD_TYPES and None not in schema.values():
        return dict(schema)
    tidied: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _DROPPED or (value is None and key not in ("const", "default")):
            continue
        if value == [] and key in _OBJECTS:
            tidied[key] = {}  # PHP and Lua cannot tell an empty object from an empty list.
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            tidied[key] = [tidy(member, depth + 1) for member in value]
        elif key in _SCHEMA_MAPS and isinstance(value, dict):
            tidied[key] = {name: tidy(member, depth + 1) for name, member in value.items()}
        else:
            tidied[key] = tidy(value, depth + 1) if key in _ONE_SCHEMA else value
    _standardise_type(tidied)
    _gather_required(tidied, schema)
    _upgrade_old_drafts(tidied)
    return _or_null(tidied) if schema.get("nullable") is True else tidied


def _standardise_type(schema: dict[str, Any]) -> None:
    written = schema.get("type")
    spellings = written if isinstance(written, list) else [written]
    if not all(isinstance(spelling, str) for spelling in spellings):
        return
    names = [_TYPE_NAMES.get(str(spelling).lower(), spelling) for spelling in spellings]
    if any(str(name).lower() in ("any", "") for name in names):
        del schema["type"]
    else:
        schema["type"] = list(dict.fromkeys(names)) if isinstance(written, list) else names[0]


def _gather_required(schema: dict[str, Any], original: dict[str, Any]) -> None:
    """Moves a property's own `required: true` to its object's list."""
    if isinstance(schema.get("required"), bool) or schema.get("required") == {}:
        del schema["required"]
    properties, listed = original.get("properties"), schema.get("required", [])
    if isinstance(properties, dict) and isinstance(listed, list) and all(isinstance(name, str) for name in listed):
        flagged = [name for name, one in properties.items() if isinstance(one, dict) and one.get("required") is True]
        if listed or flagged:
            schema["required"] = list(dict.fromkeys(listed + flagged))


def _upgrade_old_drafts(schema: dict[str, Any]) -> None:
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        notes: dict[str, Any] = {
            key: schema.pop(key) for key in ("description", "default", "$defs", "definitions") if key in schema
        }
        return {"anyOf": [schema, {"type": "null"}], **notes}
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = types if "null" in types else [*types, "null"]
    if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
