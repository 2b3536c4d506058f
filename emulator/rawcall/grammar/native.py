"""The grammar of a call in a template's own spelling, made from the patterns that were learned from it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeAlias

from rawcall.grammar.nodes import Exact, Json, Marker, Node, Repeat, Rule, Until, choice, optional, series
from rawcall.grammar.shapes import Shapes
from rawcall.grammar.subschemas import Schema
from rawcall.grammar.values import arguments_grammar
from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.native.dialect import NativeDialect
from rawcall_templates.native.syntax import ID, KEY, NAME, NUMBER, SLOT, Members, Notation, Scalars, forms, kind_of
from rawcall_templates.pieces import common_start

_KINDS = ("string", "number", "boolean", "null", "array", "object")
_FREE_STEPS = 300
_MOST_NESTING = 8
_NUMBER = Json({"type": "integer", "minimum": 0, "maximum": 999})
_JSON_STRING = Json({"type": "string"})


class _Free(Enum):
    """Any text, up to the fixed text that follows it."""

    TEXT = ""
    KEY = ")]},< \n"  # a key is not empty, and its first character cannot be what ends the object


Parts: TypeAlias = Sequence[str | _Free | Node]


def native_step(dialect: NativeDialect, tools: Iterable[ToolSpec], prefix: str, endings: Sequence[str]) -> Node:
    texts = _texts_of(dialect)
    return _step(
        texts, tuple(_call(texts, tool.name, json.dumps(tool.parameters)) for tool in tools), prefix, tuple(endings)
    )


# A backend keeps its compiled grammars by node, so equal requests must get the very same nodes.
@bounded_cache(megabytes=16)
def _step(texts: "_Texts", calls: tuple[Node, ...], prefix: str, endings: tuple[str, ...]) -> Node:
    return series(texts.join(prefix), choice(*calls), choice(*map(texts.join, endings)))


@bounded_cache(megabytes=16)
def _call(texts: "_Texts", name: str, schema_json: str) -> Node:
    return _CallBuilder(texts, json.loads(schema_json)).call(name)


class _Texts:
    """Turns a dialect's texts into nodes, in which each special token of the model is a marker."""

    def __init__(self, dialect: NativeDialect) -> None:
        self.syntax = dialect.syntax
        spelled = repr(dialect.spelling)
        tokens = [token for token in dialect.layout.special_tokens if token.strip() and token in spelled]
        self._special = re.compile(
            "(" + ("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)") + ")"
        )

    def _nodes(self, text: str) -> tuple[Exact | Marker, ...]:
        parts = self._special.split(text)
        return tuple(Marker(part) if index % 2 else Exact(part) for index, part in enumerate(parts) if part)

    def join(self, *parts: str | _Free | Node) -> Node:
        nodes: list[Node] = []
        free: _Free | None = None
        for is_text, group in groupby((part for part in parts if part != ""), key=lambda part: isinstance(part, str)):
            for part in ["".join(map(str, group))] if is_text else group:
                if isinstance(part, _Free):
                    free = part
                elif isinstance(part, str) and free:
                    nodes.append(Until(tuple(self._special.split(part)), free.value))
                    free = None
                else:
                    nodes += self._nodes(part) if isinstance(part, str) else [part]
        return series(*nodes)


_texts_of = lru_cache(maxsize=16)(_Texts)


class _CallBuilder:
    def __init__(self, texts: _Texts, root: Schema) -> None:
        self._syntax = texts.syntax
        self._join = texts.join
        self._root = root
        self._shapes = Shapes(root, _FREE_STEPS + len(json.dumps(root)))
        self._depth = 0
        self._anything: dict[str, Rule] = {}

    def call(self, name: str) -> Node:
        members = self._syntax.arguments
        arguments = self._members(self._root, members, self._syntax.scalars)
        call = series(self._pattern(members.start, name), arguments, self._pattern(members.end, name))
        if self._root.get("required") or self._syntax.without_arguments == members.start + members.end:
            return call
        return choice(call, self._pattern(self._syntax.without_arguments, name))

    def _pattern(self, pattern: str, name: str) -> Node:
        slots: dict[str, str | _Free | Node] = {NAME: name, ID: _Free.TEXT, NUMBER: _NUMBER}
        return choice(*(self._join(*(slots.get(part, part) for part in SLOT.split(form))) for form in forms(pattern)))

    def _members(self, schema: Schema, members: Members, scalars: Scalars) -> Node:
        sign = common_start(*members.signs.values())
        is_json = scalars == Scalars() and self._syntax.notation is None and set(members.signs.values()) == {sign}

        def pair(key: str | None, part: Any, as_json: Node) -> Node | None:
            if (keys := self._keys(members, sign, key, bool(schema.get("required")))) is None:
                return None
            after: Parts = [
                (_Free.TEXT if key is None else key) if item == KEY else item for item in SLOT.split(members.after)
            ]
            if is_json:
                return self._join(keys, as_json, *after)
            options = [
                (members.signs[kind].removeprefix(sign), value) for kind, value in self._values(part, scalars, as_json)
            ]
            return series(keys, self._one_of(options, after))

        return arguments_grammar(schema, pair, self._join(members.between))

    def _keys(self, members: Members, sign: str, key: str | None, has_required: bool) -> Node | None:
        """A key with its sign. Where the template quotes keys as Python does, JSON's quotes are allowed too."""
        mark = members.before[-1:]
        before, rest = members.before[:-1], sign.removeprefix(mark)
        if key is not None:
            as_json = [self._join(before, json.dumps(key, ensure_ascii=False), rest)] if mark == "'" else []
            return choice(self._join(members.spell_key(key), sign), *as_json)
        if mark == '"':
            return self._join(before, _JSON_STRING, rest)
        if mark == "'":
            return self._join(before, self._python_string(), rest)
        # Free text would swallow a listed key, and a required one could then never be written.
        return None if has_required else self._join(members.before, _Free.KEY, sign)

    def _one_of(self, options: Sequence[tuple[str, Parts]], after: Parts) -> Node:
        """Bare text can spell any other value that has the same sign, and a lexer could not tell the two apart."""
        bare = {sign for sign, value in options if value == [_Free.TEXT]}
        kept = dict.fromkeys(
            (sign, tuple(value)) for sign, value in options if sign not in bare or value == [_Free.TEXT]
        )
        return choice(*(self._join(sign, *value, *after) for sign, value in kept))

    def _values(self, part: Any, scalars: Scalars, as_json: Node | None = None) -> Iterator[tuple[str, Parts]]:
        """Each way to write a value, with its JSON type."""
        for shape in list(self._shapes.of(part)) or [{}]:
            if listed := [shape["const"]] if "const" in shape else shape.get("enum"):
                nested = self._syntax.notation
                for value in listed:
                    spell = nested.spell if nested and isinstance(value, list | dict) else scalars.spell
                    yield kind_of(value), [spell(value)]
                    if scalars.quote == "'" and isinstance(value, str):
                        yield "string", [Scalars().spell(value)]
                continue
            kinds = shape.get("type", _KINDS)
            for kind in [kinds] if isinstance(kinds, str) else kinds:
                for value in self._typed(kind, shape, scalars, as_json):
                    yield kind, value

    def _typed(self, kind: str, shape: Schema, scalars: Scalars, as_json: Node | None) -> list[Parts]:
        if kind == "boolean":
            return [[word] for word in dict.fromkeys([scalars.true, scalars.false, "true", "false"])]
        if kind == "null":
            return [[word] for word in dict.fromkeys([scalars.null, "null"])]
        if kind == "string" and scalars.quote != '"':
            quote = scalars.quote
            return (
                [[self._python_string()]] if quote == "'" else [[quote, _Free.TEXT, quote] if quote else [_Free.TEXT]]
            )
        if (notation := self._syntax.notation) is None and as_json:
            return [[as_json]]
        if notation and kind in ("array", "object"):
            return [[self._nested(kind, shape, notation)]]
        return [[Json({**shape, "type": kind})]]

    def _python_string(self) -> Node:
        return choice(self._join("'", Repeat(self._join(_Free.TEXT, "\\'")), _Free.TEXT, "'"), _JSON_STRING)

    def _nested(self, kind: str, shape: Schema, notation: Notation) -> Node:
        """Past the limits, and where the schema says nothing, one rule for each kind refers to itself."""
        rule = Rule()
        says_more = shape.keys() & {"properties", "items", "additionalProperties"}
        if not says_more or self._depth >= _MOST_NESTING or self._shapes.steps_left < 0:
            if kind in self._anything:
                return self._anything[kind]
            shape, self._anything[kind] = {}, rule
        self._depth += 1
        rule.body = self._list(shape, notation) if kind == "array" else self._object(shape, notation)
        self._depth -= 1
        return rule

    def _object(self, shape: Schema, notation: Notation) -> Node:
        members = notation.members
        schema = shape if shape.get("properties") else {"additionalProperties": True, **shape}
        return self._join(members.start, self._members(schema, members, notation.scalars), members.end)

    def _list(self, shape: Schema, notation: Notation) -> Node:
        part = shape.get("items") if isinstance(shape.get("items"), Mapping) and "prefixItems" not in shape else True
        after = common_start(notation.list_between, notation.list_end)
        item = self._one_of([("", value) for _, value in self._values(part, notation.scalars)], [after])
        items = series(item, Repeat(self._join(notation.list_between.removeprefix(after), item)))
        start, end = notation.list_start, notation.list_end.removeprefix(after)
        if notation.empty_list == start + end:
            return self._join(start, optional(items), end)
        return choice(self._join(start, items, end), self._join(notation.empty_list))
