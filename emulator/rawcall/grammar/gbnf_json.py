"""A JSON schema as GBNF rules. What GBNF cannot say, or only at great length, is left to validation."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from rawcall.grammar.gbnf_syntax import group, quoted, whole_numbers
from rawcall.grammar.subschemas import Schema, resolved

_MOST_STEPS = 4000  # alternatives and keys spelled out for one schema
_MOST_NESTED_BRANCHES = 12  # also what ends a union that refers to itself
_MOST_ORDERED_KEYS = 100  # llama.cpp limits how deep rules may chain
_MOST_REPEATS = 256  # and how far a repetition may expand
_LARGEST_BOUND = 10**18

_TYPES = ("string", "number", "boolean", "null", "array", "object")
_NOTES = {"title", "description", "default", "examples", "$defs", "definitions"}
_BRINGS_KEYS = {"patternProperties", "if", "dependentSchemas", "dependencies", "unevaluatedProperties"}
_FORMATS = {
    "date": "json-date",
    "time": "json-time",
    "date-time": 'json-date "T" json-time',
    "uuid": 'json-hex{8} "-" json-hex{4} "-" json-hex{4} "-" json-hex{4} "-" json-hex{12}',
}
_COMMON = {
    "json-value": 'json-string | "-"? json-unsigned | "true" | "false" | "null" | json-array | json-object',
    "json-array": '"[" (json-value (", " json-value)*)? "]"',
    "json-object": '"{" (json-string ": " json-value (", " json-string ": " json-value)*)? "}"',
    "json-string": r'"\"" json-character* "\""',
    "json-character": r'[^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" json-hex{4})',
    "json-hex": "[0-9a-fA-F]",
    "json-unsigned": '("0" | [1-9] [0-9]*) ("." [0-9]+)? ([eE] ("+" | "-")? [0-9]+)?',
    "json-date": '[0-9]{4} "-" ("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | [12] [0-9] | "3" [01])',
    "json-time": 'json-clock ":" ([0-5] [0-9] | "60") ("." [0-9]+)? ("Z" | ("+" | "-") json-clock)',
    "json-clock": '([01] [0-9] | "2" [0-3]) ":" [0-5] [0-9]',
}
_COMMON_NAME = re.compile("|".join(_COMMON))


@lru_cache(maxsize=2048)
def json_rules(schema_json: str) -> dict[str, str]:
    """Rules by name, the value's own first. Those of several schemas can share one grammar."""
    prefix = "j" + hashlib.blake2b(schema_json.encode(), digest_size=5).hexdigest()
    rules = _Translation(json.loads(schema_json), prefix).rules()
    unread = list(rules.values())
    while unread:
        for name in _COMMON_NAME.findall(unread.pop()):
            if name not in rules:
                rules[name] = _COMMON[name]
                unread.append(rules[name])
    return rules


class _Translation:
    def __init__(self, root: Schema, prefix: str) -> None:
        self._root = root
        self._prefix = prefix
        self._rules: dict[str, str] = {}
        self._names: dict[str | int, str] = {}
        self._parts: list[tuple[str, Any]] = []
        self._steps = 0

    def rules(self) -> dict[str, str]:
        self._value(self._root)
        for name, part in self._parts:  # the list grows meanwhile, so depth costs no recursion
            self._rules[name] = " | ".join(dict.fromkeys(self._options(part))) or "json-value"
        return self._rules

    def _rule(self, body: str) -> str:
        name = f"{self._prefix}-{len(self._rules)}"
        self._rules[name] = body
        return name

    def _value(self, part: Any) -> str:
        """The name of a part's rule. A part that is met again keeps its name, which is what closes a recursion."""
        only_refers = isinstance(part, Mapping) and part.keys() - _NOTES == {"$ref"}
        key = str(part["$ref"]) if only_refers else id(part)
        if key not in self._names:
            self._names[key] = self._rule("")
            self._parts.append((self._names[key], part))
        return self._names[key]

    def _options(self, part: Any, depth: int = 0) -> Iterator[str]:
        self._steps += 1
        if part is False:
            return
        exhausted = self._steps > _MOST_STEPS or depth > _MOST_NESTED_BRANCHES
        if exhausted or not isinstance(part, Mapping) or part.keys() <= _NOTES:
            yield "json-value"
        elif "const" in part or "enum" in part:
            for value in [part["const"]] if "const" in part else part["enum"]:
                yield quoted(json.dumps(value, ensure_ascii=False))
        elif branches := self._branches(part):
            for branch in branches:
                yield from self._options(branch, depth + 1)
        else:
            kinds = part.get("type", _TYPES)
            for kind in [kinds] if isinstance(kinds, str) else kinds:
                yield self._typed(kind, part)

    def _branches(self, schema: Schema) -> list[Schema]:
        """The schema with one reference or combinator spelled out. Empty where it has none."""
        keyword = next((keyword for keyword in ("$ref", "allOf", "anyOf", "oneOf") if keyword in schema), None)
        if keyword is None:
            return []
        rest: Schema = {other: value for other, value in schema.items() if other != keyword}
        if keyword == "$ref":
            points_inside = str(schema[keyword]).split("/")[0] == "#"
            target = resolved({keyword: schema[keyword]}, self._root) if points_inside else {}
            return [_merged(rest, {other: value for other, value in target.items() if other != keyword})]
        if keyword == "allOf":
            for part in schema[keyword]:
                rest = _merged(rest, resolved(part, self._root))
            return [rest]
        return [_merged(rest, part) for part in schema[keyword] if part is not False]

    def _typed(self, kind: str, schema: Schema) -> str:
        match kind:
            case "null":
                return '"null"'
            case "boolean":
                return '"true" | "false"'
            case "integer":
                return _integer(schema)
            case "number":
                signed = _bound(schema, "minimum", -1) < 0 and _bound(schema, "exclusiveMinimum", -1) < 0
                return '"-"? json-unsigned' if signed else "json-unsigned"
            case "string" if schema.get("maxLength") == 0:
                return quoted('""')
            case "string":
                length = _times(schema.get("minLength", 0), schema.get("maxLength"))
                return rf'"\"" {_FORMATS.get(schema.get("format", ""), "json-character" + length)} "\""'
            case "array":
                return self._array(schema)
            case "object":
                return self._object(schema)
        return "json-value"

    def _array(self, schema: Schema) -> str:
        least, most = schema.get("minItems", 0), schema.get("maxItems")
        first, others = schema.get("prefixItems", []), schema.get("items", True)
        if isinstance(others, list):  # a tuple as older drafts spell it
            first, others = others, schema.get("additionalItems", True)
        if len(first) > _MOST_ORDERED_KEYS:
            return "json-array"
        if others is False:
            most = len(first) if most is None else min(most, len(first))
        if most == 0:
            return '"[]"'
        first = first[: most and int(most)] or [others]
        room = None if most is None else most - len(first)
        rest = '""' if room == 0 else f'(", " {self._value(others)}){_times(least - len(first), room)}'
        for index, part in reversed(list(enumerate(first))):
            items = f'", " {self._value(part)} {rest}' if index else f"{self._value(part)} {rest}"
            rest = self._rule(items if index < least else f'{items} | ""')
        return f'"[" {rest} "]"'

    def _object(self, schema: Schema) -> str:
        """Keys come in the schema's order, as they do in process."""
        properties = schema.get("properties", {})
        required = schema.get("required", ())
        others = True if schema.keys() & _BRINGS_KEYS else schema.get("additionalProperties", not properties)
        parts = {**properties, **{key: True for key in required if key not in properties}}
        self._steps += len(parts)
        pairs = {
            key: f"{quoted(json.dumps(key, ensure_ascii=False) + ': ')} {self._value(part)}"
            for key, part in parts.items()
            if part is not False
        }
        unlisted = [] if others is False else [f'json-string ": " {self._value(others)}']
        if len(pairs) > _MOST_ORDERED_KEYS:
            pair = self._rule(" | ".join([*pairs.values(), *unlisted]))
            return f'"{{" ({pair} (", " {pair})*)? "}}"'

        rest = f'(", " {unlisted[0]})*' if unlisted else '""'
        starts = [*(f"{pair} {rest}" for pair in unlisted), '""']
        for key, pair in reversed(pairs.items()):
            starts = [f"{pair} {rest}"] if key in required else [f"{pair} {rest}", *starts]
            rest = self._rule(f'", " {pair} {rest}' if key in required else f'(", " {pair})? {rest}')
        return f'"{{" {group(starts)} "}}"'


def _merged(schema: Schema, other: Any) -> Schema:
    """At least what both allow."""
    if not isinstance(other, Mapping):
        return schema
    merged = {**schema, **other}
    merged["properties"] = {**schema.get("properties", {}), **other.get("properties", {})}
    merged["required"] = [*schema.get("required", ()), *other.get("required", ())]
    # Two unions cannot both be kept, and the one that is lost may have listed keys.
    if schema.keys() & other.keys() & {"$ref", "allOf", "anyOf", "oneOf"}:
        merged["additionalProperties"] = True
    return merged


def _integer(schema: Schema) -> str:
    low = max(_bound(schema, "minimum", -math.inf), _nudged(_bound(schema, "exclusiveMinimum", -math.inf), 1))
    high = min(_bound(schema, "maximum", math.inf), _nudged(_bound(schema, "exclusiveMaximum", math.inf), -1))
    positive = whole_numbers(math.ceil(max(low, 0)), None if high == math.inf else math.floor(high))
    negative = whole_numbers(math.ceil(max(-high, 1)), None if low == -math.inf else math.floor(-low))
    return " | ".join([*positive, *(f'"-" {digits}' for digits in negative)]) or "json-value"


def _nudged(bound: float, step: int) -> float:
    return bound + step if bound % 1 == 0 else bound


def _bound(schema: Schema, keyword: str, otherwise: float) -> float:
    value = schema.get(keyword)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _LARGEST_BOUND:
        return value
    return otherwise


def _times(least: float, most: float | None) -> str:
    least = int(min(max(least, 0), _MOST_REPEATS))
    if most is None or not least <= most <= _MOST_REPEATS:
        return f"{{{least},}}" if least else "*"
    return f"{{{least},{int(most)}}}"
