"""Grammars are judged by llama.cpp's own parser and matcher, one byte at a time."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from llguidance import LLMatcher, grammar_from

from rawcall.grammar.gbnf import to_gbnf
from rawcall.grammar.nodes import NOTHING, Exact, Json, Marker, Prose, Repeat, choice, optional, series

TREE = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#"}}},
    "required": ["name"],
}


@pytest.fixture(scope="module")
def allows(gbnf_allows):
    return gbnf_allows


def spelled(value):
    return json.dumps(value, ensure_ascii=False)


def test_series_choices_and_repeats_compose(allows):
    item = choice("a", "bc")
    node = series(Marker("<call>"), item, Repeat(series(", ", item)), optional("!"), NOTHING)
    assert allows(node, "<call>a") and allows(node, "<call>bc, a, a!")
    assert not allows(node, "<call>") and not allows(node, "<call>a, ") and not allows(node, "a")


@given(text=st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=12))
def test_any_text_is_matched_exactly(allows, text):
    assert allows(Exact(text), text) and not allows(Exact(text), text + "x")


def test_a_shared_node_is_written_once():
    node = Exact("leaf")
    for _ in range(2000):
        node = choice(series("a", node), series("b", node))
    assert len(to_gbnf(node).splitlines()) == 3 * 2000


@given(
    text=st.text("ab[( \n^]-é", max_size=8),
    without=st.lists(st.text("ab[( ]", min_size=1, max_size=3), max_size=3),
    never_first=st.text("[^-]a", max_size=2),
)
def test_prose_is_any_text_without_the_banned_strings(allows, text, without, never_first):
    words = text.lstrip()
    starts_well = bool(words) and len(text) - len(words) <= 2 and words[0] not in never_first
    expected = starts_well and not any(banned in text for banned in without)
    assert allows(Prose(tuple(without), never_first), text) == expected


SCHEMAS = [
    ({}, [1, 'é\n"', None, [{"a": [True]}], -1.5e-07], []),
    ({"type": ["string", "null"]}, ["", None], [1]),
    ({"type": "number", "minimum": 0}, [0, 2.5], [-1]),
    ({"type": "string", "minLength": 2, "maxLength": 3}, ["ab", "a\né"], ["a", "abcd"]),
    ({"type": "string", "maxLength": 0}, [""], ["a"]),
    ({"type": "string", "minLength": 300, "maxLength": 10**9}, ["a" * 300], [""]),
    ({"type": "string", "pattern": "(?=x)", "format": "path"}, ["x"], [1]),
    ({"type": "string", "format": "date"}, ["2031-12-09"], ["2031-13-09", "today"]),
    ({"type": "string", "format": "date-time"}, ["2031-12-09T23:05:00.5+01:00"], ["2031-12-09"]),
    ({"enum": ["a\\", 1, None, {"k": [1, 2]}, "json-date"]}, ["a\\", 1, None, {"k": [1, 2]}], ["a", 2]),
    ({"const": False}, [False], [True]),
    ({"oneOf": [{"type": "integer"}, False, {"type": "boolean"}]}, [3, True], ["3"]),
    ({"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 3}, [[1, 2]], [[1], [1, 2, 3, 4]]),
    ({"type": "array", "maxItems": 1}, [[], [1]], [[1, 2]]),
    ({"type": "array", "prefixItems": [{"const": 1}, {"type": "null"}], "items": False}, [[], [1, None]], [[None]]),
    ({"type": "object"}, [{}, {"a": 1, "b": 2}], [[]]),
    ({"type": "object", "additionalProperties": {"type": "integer"}}, [{"a": 1}], [{"a": "1"}]),
    ({"type": "object", "additionalProperties": False}, [{}], [{"a": 1}]),
    ({"type": "object", "required": ["a"]}, [{"a": 1, "b": 2}], [{}]),
    ({"properties": {"a": {}, "b": {}, "c": {}}, "required": ["b"]}, [{"b": 1}, {"a": 1, "b": 1, "c": 1}], [{"a": 1}]),
    ({"properties": {"a": {}, "b": False, "c": {}}}, [{}, {"c": 1}, {"a": 1, "c": 1}], [{"b": 1}, {"z": 1}]),
    ({"properties": {"a": {}}, "patternProperties": {"^x": {}}, "additionalProperties": False}, [{"x1": 1}], []),
    ({"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}, "required": ["b"]}]}, [{"a": 1, "b": 2}], [{}]),
    ({"properties": {"a": {}, "b": {}}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"b": 1}], [{}]),
    (TREE, [{"name": "a", "children": [{"name": "b", "children": [{"name": "c"}]}]}], [{"name": "a", "children": [1]}]),
    ({"$defs": {"a/b": {"type": "null"}}, "$ref": "#/$defs/a~1b"}, [None], [1]),
    ({"anyOf": [{"$ref": "#"}, {"$ref": "#"}, {"type": "null"}]}, [None], []),
    ({"$ref": "#/$defs/missing"}, [1], []),
    ({"type": "integer", "minimum": 5, "maximum": 4}, [], []),
    ({"properties": {f"k{index}": {"type": "null"} for index in range(500)}}, [{"k499": None}], [{"k": None}]),
]


@pytest.mark.parametrize(("schema", "good", "bad"), SCHEMAS, ids=lambda part: spelled(part)[:40])
def test_a_schema_allows_its_values_and_no_others(allows, schema, good, bad):
    assert [value for value in good if not allows(Json(schema), spelled(value))] == []
    assert [value for value in bad if allows(Json(schema), spelled(value))] == []
    assert not allows(Json(schema), "")


@pytest.mark.parametrize("node", [Prose(("[f(", "<a>"), "{"), *(Json(schema) for schema, _, _ in SCHEMAS[:-1])])
def test_llguidance_which_vllm_may_use_reads_it_too(node):
    assert LLMatcher.validate_grammar(grammar_from("gbnf", to_gbnf(node))) == ""


BOUND = st.integers(-1200, 1200) | st.integers(-24, 24).map(lambda halves: halves / 2)


@given(
    bounds=st.dictionaries(st.sampled_from(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]), BOUND),
    value=st.integers(-20000, 20000),
)
def test_integer_bounds_are_exact(allows, bounds, value):
    schema = {"type": "integer", **bounds}
    validator, node = Draft202012Validator(schema), Json(schema)
    numbers = [value, 0, *(int(bound) + step for bound in bounds.values() for step in (-1, 0, 1))]
    valid = [number for number in numbers if validator.is_valid(number)]
    assert not valid or [number for number in numbers if allows(node, str(number))] == valid


def test_references_that_double_at_each_level_do_not_blow_up(allows):
    levels = {f"d{level}": {"anyOf": [{"$ref": f"#/$defs/d{level + 1}"}] * 9} for level in range(40)}
    node = Json({"$defs": {**levels, "d40": {"type": "null"}}, "$ref": "#/$defs/d0"})
    assert len(to_gbnf(node)) < 2000 and allows(node, "null")
