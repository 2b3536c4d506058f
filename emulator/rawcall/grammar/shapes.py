"""A schema as a list of plain alternatives, with its references and combinators spelled out."""

from collections.abc import Iterator, Mapping
from typing import Any

from rawcall.grammar.subschemas import Schema, resolved
from rawcall_parsers.schemas.graph import FOR_THE_SAME_VALUE, under

NOTES = frozenset({"title", "description", "default", "examples", "$defs", "definitions"})

_COMBINERS = ("$ref", "allOf", "anyOf", "oneOf")
_CONDITIONALS = ("then", "else", "dependentSchemas", "dependencies")
_MOST_NESTED_BRANCHES = 12  # also what ends a union that refers to itself


class Shapes:
    """Unions within unions multiply, so there is a budget of steps. Past it, a part allows anything."""

    def __init__(self, root: Schema, steps: int) -> None:
        self._root = root
        self.steps_left = steps

    def of(self, part: Any, depth: int = 0) -> Iterator[Schema]:
        """Alternatives that together allow at least what the part does. An empty one allows anything."""
        self.steps_left -= 1
        if part is False:
            return
        if self.steps_left < 0 or depth > _MOST_NESTED_BRANCHES or not isinstance(part, Mapping):
            yield {}
            return
        part = self._unconditional(part)
        keyword = next((keyword for keyword in _COMBINERS if keyword in part), None)
        if keyword is None or "const" in part or "enum" in part:
            yield part
            return
        for branch in self._branches(part, keyword):
            if self.steps_left < 0:
                yield {}
                return
            yield from self.of(branch, depth + 1)

    def keys_within(self, parts: list[Any]) -> dict[str, Any]:
        """Every key that the parts name for one object, on whatever condition, with any value."""
        keys: dict[str, Any] = {}
        seen = set()
        for part in parts:
            if isinstance(part, Mapping) and (identity := part.get("$ref") or id(part)) not in seen:
                seen.add(identity)
                schema = dict(resolved(part, self._root))
                self.steps_left -= 1 + len(schema.get("properties", ()))
                keys |= dict.fromkeys(schema.get("properties", ()), True)
                parts += under(schema, FOR_THE_SAME_VALUE)
        return keys

    def _unconditional(self, schema: Schema) -> Schema:
        """Conditions are left to validation, but the keys that they bring must be possible."""
        if schema.keys().isdisjoint(_CONDITIONALS):
            return schema
        keys = self.keys_within(list(under(dict(schema), _CONDITIONALS)))
        rest = {keyword: value for keyword, value in schema.items() if keyword not in _CONDITIONALS}
        return {**rest, "properties": {**keys, **schema.get("properties", {})}}

    def _branches(self, schema: Schema, keyword: str) -> Iterator[Schema]:
        rest: Schema = {other: value for other, value in schema.items() if other != keyword}
        if keyword in ("$ref", "allOf"):
            for part in schema["allOf"] if keyword == "allOf" else [{"$ref": schema["$ref"]}]:
                target = {other: value for other, value in resolved(part, self._root).items() if other != "$ref"}
                rest = self._merged(rest, self._unconditional(target))
            yield rest
        else:
            yield from (self._merged(rest, part) for part in schema[keyword] if part is not False)

    def _merged(self, schema: Schema, other: Any) -> Schema:
        """At least what both allow."""
        if not isinstance(other, Mapping):
            return schema
        merged = {**schema, **other}
        if "properties" in schema and "properties" in other:
            ours, theirs = schema["properties"], other["properties"]
            shared = {key: _both(ours[key], theirs[key]) for key in ours.keys() & theirs.keys()}
            merged["properties"] = {**ours, **theirs, **shared}
            self.steps_left -= len(merged["properties"])
        for keyword in ("required", "allOf"):
            if keyword in schema and keyword in other:
                merged[keyword] = [*schema[keyword], *other[keyword]]
        # Two unions of one kind cannot both be kept, and the one that is lost may have listed keys.
        if lost := [keyword for keyword in ("anyOf", "oneOf") if keyword in schema and keyword in other]:
            keys = self.keys_within(list(under(dict(schema), lost)))
            merged["properties"] = {**keys, **merged.get("properties", {})}
        return merged


def _both(one: Any, other: Any) -> Any:
    return False if one is False or other is False else {"allOf": [one, other]}
