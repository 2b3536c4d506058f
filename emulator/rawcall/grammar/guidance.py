"""Grammar nodes in llguidance's dialect of Lark."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from llguidance import LLMatcher

from rawcall.grammar.nodes import (
    AnyOrder,
    Choice,
    Exact,
    Json,
    Marker,
    Node,
    Prose,
    Repeat,
    Rule,
    Scalar,
    Series,
    Until,
)
from rawcall.grammar.numbers import LARGEST_BOUND, bound, number_syntax
from rawcall.grammar.values import json_grammar
from rawcall_parsers.caching import bounded_cache

_JSON_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
_MOST_TRACKED = 64  # the bits of a rule's parameter


def to_guidance(root: Node, special_ids: Mapping[str, int]) -> str:
    """`special_ids` gives the tokens that text cannot match and that a grammar must name by id."""
    names: dict[Node, str] = {root: "start"}
    waiting = [root]

    def name_of(node: Node) -> str:
        if isinstance(node, Exact):
            return _quoted(node.text)
        if isinstance(node, Json):
            return name_of(json_grammar(json.dumps(node.schema)))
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
            case Json():
                return name_of(node)
            case Scalar(schema_json):
                return _scalar(schema_json)
            case Rule(body):
                return name_of(body)
            case AnyOrder():
                return _any_order(node, names[node], name_of)
            case Series(items):
                return " ".join(map(name_of, items)) or '""'
            case Choice(options):
                return " | ".join(map(name_of, options))
            case Repeat(item, least, most):
                return name_of(item) + (
                    f"{{{least},{'' if most is None else most}}}" if least or most is not None else "*"
                )
            case Prose():
                return "PROSE\nPROSE: " + _prose(node)
            case Until():
                return _until(node, names[node], special_ids)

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


def _until(node: Until, name: str, special_ids: Mapping[str, int]) -> str:
    """No text matches a special token, so one ends the text by itself. Without one, the shortest match does."""
    first = "".join(f"\\x{{{ord(character):x}}}" for character in node.never_first)
    text = f"/[^{first}](?s:.*)/" if first else "/(?s:.*)/"
    ids = [special_ids.get(part) if index % 2 else None for index, part in enumerate(node.end)]
    stop = next((index for index, token in enumerate(ids) if token is not None), len(ids))
    plain = _quoted("".join(node.end[:stop]))
    if stop == len(ids):
        return f"{name}_text\n{name}_text[lazy]: {text} {plain}"
    rest = [
        _quoted(part) if token is None else f"<[{token}]>"
        for part, token in zip(node.end[stop:], ids[stop:], strict=True)
        if part
    ]
    return f"{name.upper()}_TEXT {' '.join(rest)}\n{name.upper()}_TEXT: {text} {plain}"


def _any_order(order: AnyOrder, name: str, name_of: Callable[[Node], str]) -> str:
    """Rules with a parameter, whose bits say which items have been written. Items past the 64th are not tracked."""
    items = [*map(name_of, (*order.required, *order.optional))]
    free = [*items[_MOST_TRACKED:], *([name_of(order.other)] if order.other else [])]
    count, needed = min(len(items), _MOST_TRACKED), min(len(order.required), _MOST_TRACKED)
    item, rest = f"{name}_item", f"{name}_rest"
    options = [f"{items[bit]} {rest}::set_bit({bit}) %if bit_clear({bit})" for bit in range(count)]
    options += [f"({' | '.join(free)}) {rest}::_"] if free else []
    # A separator with nothing left to follow it would be a dead end.
    more = f"{name_of(order.separator)} {item}::_" + ("" if free else f" %if not(is_ones([0:{count}]))")
    end = '""' + (f" %if is_ones([0:{needed}])" if needed else "")
    return f"{item}::0x0\n{item}::_: {' | '.join(options)}\n{rest}::_: {more} | {end}"


@bounded_cache(megabytes=4)
def _scalar(schema_json: str) -> str:
    """The strictest version of a schema that llguidance compiles, so that one odd value costs only its own checks."""
    schema = json.loads(schema_json)
    if "enum" in schema:
        spellings = (_quoted(json.dumps(value, ensure_ascii=False)) for value in schema["enum"])
        return _compiled(schema) or " | ".join(spellings)
    if schema["type"] == "string":
        return _compiled(schema) or _compiled({"type": "string"})
    # llguidance's own numbers are unbounded, or else have no exponent, so they serve only where they say more.
    says_more = "multipleOf" in schema or (
        schema["type"] == "number" and schema not in ({"type": "number"}, {"type": "number", "minimum": 0})
    )
    return (says_more and _compiled(_bounded(schema))) or f"/{number_syntax(schema)}/"


def _bounded(schema: dict[str, Any]) -> dict[str, Any]:
    return schema | {
        "minimum": bound(schema, "minimum", -LARGEST_BOUND),
        "maximum": bound(schema, "maximum", LARGEST_BOUND),
    }


def _compiled(schema: dict[str, Any]) -> str:
    """The body of a rule for the schema. Empty if llguidance refuses it."""
    body = "%json " + json.dumps({**schema, "x-guidance": _JSON_OPTIONS})
    failed, _ = LLMatcher.validate_grammar_with_warnings("start: " + body)
    return "" if failed else body
