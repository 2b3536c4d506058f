"""Grammar nodes, as llguidance reads their translation."""

import pytest

from rawcall.grammar.guidance import to_guidance
from rawcall.grammar.nodes import Exact, Json, Marker, Prose, Repeat, optional, series

A, B = ({"properties": {key: {"type": "integer"}}, "required": [key]} for key in "ab")


@pytest.mark.parametrize("text", ['say "hi"', "back\\slash", "two\nlines", "größe 天気 🙂", "\x7f\x00", "/* %json {"])
def test_exact_text_is_never_read_as_syntax(allows, text):
    assert allows(Exact(text), text) and not allows(Exact(text), text[:-1])


def test_nodes_combine(allows):
    grammar = series("a", Repeat(Exact("b")), optional("c"))
    assert [allows(grammar, text) for text in ("a", "abbc", "acb", "b")] == [True, True, False, False]


def test_a_marker_is_a_special_token_only_where_the_vocabulary_has_one(allows):
    assert to_guidance(Marker("<tool_call>"), {"<tool_call>": 7}) == "start: <[7]>"
    assert allows(Marker("<tool_call>"), "<tool_call>")


@pytest.mark.parametrize(
    ("text", "allowed"),
    [("Hello [1]\nagain", True), (" größe", True), ("", False), ("  ", False), (" [1]", False), ("see f(1)", False)],
)
def test_prose_is_not_blank_and_holds_nothing_forbidden(allows, text, allowed):
    assert allows(Prose(without=("f(",), never_first="["), text) == allowed


def test_an_object_that_lists_its_keys_gets_no_others(allows):
    grammar = Json({"type": "object", **A})
    assert allows(grammar, '{"a": 1}') and not allows(grammar, '{"a": 1, "b": 2}')


@pytest.mark.parametrize(
    "schema",
    [{"allOf": [A, B]}, {**A, "anyOf": [B]}, {**A, "required": ["a", "b"]}, {**A, "additionalProperties": True}],
)
def test_closing_an_object_never_shuts_out_a_key_that_the_schema_allows(allows, schema):
    grammar = Json({"type": "object", **schema})
    assert allows(grammar, '{"a": 1, "b": 2}') and not allows(grammar, '{"a": "x", "b": 2}')


@pytest.mark.parametrize(
    ("schema", "fitting", "other"),
    [
        ({"type": "string", "pattern": "^(a+)+$"}, f'"{"a" * 200}"', f'"{"a" * 200}!"'),
        ({"type": "string", "pattern": r"^(?=a)(\w)\1$"}, '"aa"', "1"),
        ({"type": "string", "format": "made-up"}, '"x"', "1"),
        ({"type": "array", "maxItems": 10**9, "items": {"type": "integer"}}, "[1]", '["x"]'),
        ({"type": "array", "uniqueItems": True}, "[1, 2]", "{}"),
        ({"type": "integer", "not": {"const": 13}}, "12", '"x"'),
    ],
)
def test_an_awkward_keyword_costs_only_its_own_check(allows, schema, fitting, other):
    assert allows(Json(schema), fitting) and not allows(Json(schema), other)
