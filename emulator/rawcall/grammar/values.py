"""The grammar of the values that fit a JSON schema. What it cannot say, or only at great length, it allows."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from rawcall.grammar.nodes import NOTHING, AnyOrder, Exact, Node, Repeat, Rule, Scalar, choice, optional, series
from rawcall.grammar.shapes import NOTES, Shapes
from rawcall.grammar.subschemas import Schema
from rawcall.grammar.text_patterns import pattern_of
from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.values import flaw

# From a key (None for one that the schema does not list), its schema, and the grammar of its value as JSON:
# the grammar of one argument, or None if it cannot be written.
Pair: TypeAlias = Callable[[str | None, Any, Node], Node | None]

# Grammar compilers recurse along a chain of rules, and a long one overflows their stack.
_LONGEST_CHAIN = 64
_MOST_NESTING = 20
_MOST_DEFINITIONS = 200
_MOST_REPEATS = 256  # llama.cpp limits how far a repetition may expand
_FREE_STEPS = 300

_TYPES = ("string", "number", "boolean", "null", "array", "object")
_NUMBER_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_KEYWORDS = {
    "string": ("minLength", "maxLength", "format", "pattern"),
    "number": _NUMBER_KEYWORDS,
    "integer": _NUMBER_KEYWORDS,
}
_COMMA = Exact(", ")
_STRING = Scalar('{"type": "string"}')
_WORDS: dict[str, Node] = {"null": Exact("null"), "boolean": choice("true", "false")}


def arguments_grammar(parameters: Schema, pair: Pair, separator: Node | str) -> Node:
    """A tool's arguments without their brackets. They may come in any order, since a model that is made to follow
    the schema's order loses the arguments that it would have written later."""
    builder = _Builder(parameters, in_any_order=True)
    shapes = list(builder.shapes.of(parameters))
    if not shapes or {} in shapes:
        shapes = [{"properties": builder.shapes.keys_within([parameters]) | parameters.get("properties", {})}]
    between = Exact(separator) if isinstance(separator, str) else separator
    return _one_of([builder.members(shape, pair, between, is_open=False) for shape in shapes])


@bounded_cache(megabytes=4)
def json_grammar(schema_json: str) -> Node:
    """What a `Json` node stands for. Keys come in the schema's order, as in OpenAI's structured outputs."""
    schema = json.loads(schema_json)
    return _Builder(schema, in_any_order=False).value(schema)


def json_pair(key: str | None, schema: Any, value: Node) -> Node:
    return series(_STRING, ": ", value) if key is None else series(json.dumps(key, ensure_ascii=False) + ": ", value)


def _any_value() -> Rule:
    rule = Rule()
    items, pairs = (optional(_listed(item)) for item in (rule, json_pair(None, True, rule)))
    number = Scalar('{"type": "number"}')
    rule.body = choice(_STRING, number, *_WORDS.values(), series("[", items, "]"), series("{", pairs, "}"))
    return rule


def _listed(item: Node, separator: Node = _COMMA) -> Node:
    return series(item, Repeat(series(separator, item)))


_ANY_VALUE = _any_value()


class _Builder:
    def __init__(self, root: Schema, *, in_any_order: bool) -> None:
        self.shapes = Shapes(root, _FREE_STEPS + len(json.dumps(root)))
        self._in_any_order = in_any_order
        self._known: dict[str | int, tuple[Any, Node]] = {}  # A part is kept, so that its id is not used again.
        self._depth = self._definitions = 0

    def value(self, part: Any) -> Node:
        if not isinstance(part, Mapping) or not (keywords := part.keys() - NOTES):
            return _ANY_VALUE
        key = str(part["$ref"]) if keywords == {"$ref"} else id(part)
        if key in self._known:
            return self._known[key][1]
        if isinstance(kind := part.get("type"), str) and keywords == {"type"} and kind in (*_KEYWORDS, *_WORDS):
            return self._typed(kind, part)
        if self._depth >= _MOST_NESTING:
            return _ANY_VALUE
        rule = Rule()  # Known before its body is, which is what closes a recursion.
        self._known[key] = (part, rule)
        self._depth += 1
        options = [option for shape in self.shapes.of(part) for option in self._options(shape, "$ref" in part)]
        self._depth -= 1
        rule.body = _one_of(options) if options and _ANY_VALUE not in options else _ANY_VALUE
        return rule

    def members(self, schema: Schema, pair: Pair, separator: Node, *, is_open: bool) -> Node:
        """The keys and values of an object. One that lists its keys gets no others, unless it says so."""
        required = set(schema.get("required", ()))
        listed = schema.get("properties", {})
        others = schema.get("additionalProperties", schema.get("unevaluatedProperties", is_open and not listed))
        if schema.get("patternProperties"):
            others = True
        parts = {**listed, **{key: True for key in schema.get("required", ()) if key not in listed}}
        self.shapes.steps_left -= len(parts)
        spelled = {key: pair(key, part, self.value(part)) for key, part in parts.items() if part is not False}
        pairs = [(node, key in required) for key, node in spelled.items() if node is not None]
        other = None if others is False else pair(None, others, self.value(others))
        if not pairs:
            return NOTHING if other is None else optional(_listed(other, separator))
        needed = tuple(node for node, is_required in pairs if is_required)
        members: Node
        if self._in_any_order:
            members = AnyOrder(needed, tuple(node for node, is_required in pairs if not is_required), separator, other)
        else:
            members = _in_order(pairs)
            if other is not None:
                members = series(members if needed else choice(members, other), Repeat(series(separator, other)))
        return members if needed else optional(members)

    def _options(self, schema: Schema, is_definition: bool) -> Iterator[Node]:
        if "const" in schema or "enum" in schema:
            values = [schema["const"]] if "const" in schema else schema["enum"]
            self.shapes.steps_left -= len(values)
            if values := [value for value in values if not flaw(value)]:
                yield Scalar(json.dumps({"enum": values}))
            return
        if schema.keys() <= NOTES:
            yield _ANY_VALUE
            return
        kinds = schema.get("type", _TYPES)
        for kind in [kinds] if isinstance(kinds, str) else kinds:
            self._definitions += is_definition and kind in ("array", "object")
            is_too_many = is_definition and kind in ("array", "object") and self._definitions > _MOST_DEFINITIONS
            yield self._typed(kind, {} if is_too_many else schema)

    def _typed(self, kind: str, schema: Schema) -> Node:
        if kind == "object":
            return series("{", self.members(schema, json_pair, _COMMA, is_open=True), "}")
        if kind == "array":
            return series("[", self._items(schema), "]")
        if kind not in _KEYWORDS:
            return _WORDS.get(kind, _ANY_VALUE)
        own = {"type": kind, **{keyword: schema[keyword] for keyword in _KEYWORDS[kind] if keyword in schema}}
        if kind == "string" and (pattern := pattern_of(schema.get("x-grammar"))):
            own["pattern"] = pattern
        return Scalar(json.dumps(own))

    def _items(self, schema: Schema) -> Node:
        least = int(min(schema.get("minItems", 0), _MOST_REPEATS))
        most = int(schema["maxItems"]) if least <= schema.get("maxItems", -1) <= _MOST_REPEATS else None
        first, others = schema.get("prefixItems", []), schema.get("items", True)
        if len(first) > _LONGEST_CHAIN:
            first, others = [], True
        if others is False:
            most = len(first) if most is None else min(most, len(first))
        if most == 0:
            return NOTHING
        first = first[:most] or [others]
        room = None if most is None else most - len(first)
        rest: Node = NOTHING
        if room != 0:
            rest = Repeat(series(_COMMA, self.value(others)), max(least - len(first), 0), room)
        for index, part in reversed(list(enumerate(first))):
            items = series(_COMMA if index else "", self.value(part), rest)
            rest = items if index < least else optional(items)
        return rest


def _one_of(options: list[Node]) -> Node:
    distinct = dict.fromkeys(options)
    return choice(*distinct) if len(distinct) > 1 else options[0]


def _in_order(pairs: Sequence[tuple[Node, bool]]) -> Node:
    """At least one of the pairs, and each that is marked as required."""
    if len(pairs) > _LONGEST_CHAIN:
        return _in_halves(pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :])
    start: Node | None = None
    rest: Node = NOTHING
    for pair, is_required in reversed(pairs):
        here, later = series(pair, rest), series(_COMMA, pair)
        start = here if is_required or start is None else choice(here, start)
        rest = series(later if is_required else optional(later), rest)
    assert start is not None
    return start


def _in_halves(first: Sequence[tuple[Node, bool]], second: Sequence[tuple[Node, bool]]) -> Node:
    later = _in_order(second)
    more = series(_COMMA, later)
    both = series(_in_order(first), more if any(is_required for _, is_required in second) else optional(more))
    return both if any(is_required for _, is_required in first) else choice(both, later)
