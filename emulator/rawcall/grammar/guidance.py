"""Grammar nodes in llguidance's dialect of Lark."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from llguidance import LLMatcher

from rawcall.grammar.nodes import Choice, Exact, Json, Marker, Node, Prose, Repeat, Series
from rawcall.grammar.subschemas import Schema, map_subschemas, subschemas

_JSON_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
_COMBINERS = {"allOf", "anyOf", "oneOf", "$ref"}
_COSTLY_KEYWORDS = ("pattern", "format", "patternProperties", "multipleOf", "maxLength", "minLength", "maxItems")


def to_guidance(root: Node, special_ids: Mapping[str, int]) -> str:
    """`special_ids` gives the tokens that text cannot match and that a grammar must name by id."""
    names: dict[Node, str] = {root: "start"}
    waiting = [root]

    def name_of(node: Node) -> str:
        if isinstance(node, Exact):
            return _quoted(node.text)
        if node not in names:
            names[node] = f"r{len(names)}"
            waiting.append(node)
        return names[node]

    def body_of(node: Node) -> str:
        match node:
            case Exact(text):
                return _quoted(text)
            case Marker(text):
                return f"<[{special_ids[text]}]>" if text in special_ids else _quoted(text)
            case Json(schema):
                return "%json " + _expressible(json.dumps(schema))
            case Series(items):
                return " ".join(map(name_of, items)) or '""'
            case Choice(options):
                return " | ".join(map(name_of, options))
            case Repeat(item):
                return name_of(item) + "*"
            case Prose():
                return "PROSE\nPROSE: " + _prose(node)

    rules = []
    while waiting:
        node = waiting.pop()
        rules.append(f"{names[node]}: {body_of(node)}")
    return "\n".join(rules)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _prose(node: Prose) -> str:
    first = "".join(f"\\x{{{ord(character):x}}}" for character in node.never_first)
    text = f"/\\s{{0,2}}[^\\s{first}](?s:.*)/"
    if not node.without:
        return text
    return f"{text} & ~(/(?s:.*)/ ({' | '.join(map(_quoted, node.without))}) /(?s:.*)/)"


@lru_cache(maxsize=2048)
def _expressible(schema_json: str) -> str:
    """The strictest version of a schema that llguidance compiles, so that one odd value costs only its own checks."""
    schema = json.loads(schema_json)
    closed = schema if _combines_keys(schema) else map_subschemas(schema, _close)
    kind = {"type": schema["type"]} if "type" in schema else {}
    for attempt in (closed, map_subschemas(closed, _loosen), kind):
        text = json.dumps({**attempt, "x-guidance": _JSON_OPTIONS})
        failed, _ = LLMatcher.validate_grammar_with_warnings("start: %json " + text)
        if not failed:
            return text
    return json.dumps({"x-guidance": _JSON_OPTIONS})


def _combines_keys(schema: Schema) -> bool:
    """Whether several parts list the keys of one object, so that closing any would shut out the others' keys."""
    return any(
        len(part.get("allOf", ())) > 1 or ("properties" in part and part.keys() & _COMBINERS)
        for part in subschemas(schema)
    )


def _close(schema: dict[str, Any]) -> dict[str, Any]:
    """Keep a model from inventing keys in an object that lists its own."""
    listed = schema.get("properties", {})
    if listed and "patternProperties" not in schema and listed.keys() >= set(schema.get("required", ())):
        return {"additionalProperties": False, **schema}
    return schema


def _loosen(schema: dict[str, Any]) -> dict[str, Any]:
    return {keyword: value for keyword, value in schema.items() if keyword not in _COSTLY_KEYWORDS}
