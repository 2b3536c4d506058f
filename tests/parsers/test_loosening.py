"""A tool with a faulty schema stays callable, and its sound parts are still checked."""

from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall_parsers import Call, ToolDefinitionError, Toolset
from rawcall_parsers.schemas import Schema

INTEGER, MISSING = {"type": "integer"}, {"$ref": "#/$defs/Missing"}


def toolset(parameter, **root):
    return Toolset([{"name": "f", "parameters": {"properties": {"a": parameter, "n": INTEGER}, **root}}, {"name": "g"}])


def fits(tools, **arguments):
    return isinstance(tools.check("f", arguments), Call)


@pytest.mark.parametrize(
    ("parameter", "good", "bad"),
    [
        ({"type": "array", "items": {"$ref": "#/$defs/N"}, "$defs": {"N": INTEGER}}, [1], ["x"]),
        ({"$ref": "#/components/schemas/a~1b", "definitions": {"a/b": INTEGER}}, 1, "x"),
        ({"type": "object", "properties": [], "required": {}}, {"k": 1}, 1),
        ({"type": "array", "items": "string"}, ["x"], [{}]),
        ("integer", 1, "x"),
        ({"type": "string", "pattern": r"^[\w-.]+$"}, "a-b.c", "a,b"),
        ({"type": "string", "pattern": r"^[+-\d[]+\_\:$"}, "+-1[_:", ",_:"),
        ({"patternProperties": {r"^[\w-.]+$": INTEGER}}, {"a.b": 1}, {"a.b": []}),
    ],
)
def test_a_slip_with_one_meaning_is_mended_and_still_enforced(parameter, good, bad):
    tools = toolset(parameter)
    assert (fits(tools, a=good), fits(tools, a=bad), tools.notes) == (True, False, ())


def test_a_reference_finds_the_nearest_definition_of_its_name():
    one, other = ({"$ref": "#/$defs/T", "$defs": {"T": {"const": value}}} for value in "xy")
    tools = toolset({"properties": {"one": one, "other": other}})
    assert fits(tools, a={"one": "x", "other": "y"}) and not fits(tools, a={"other": "x"})


@pytest.mark.parametrize(
    ("parameter", "value", "place"),
    [
        (MISSING, {"k": 1}, "a.$ref"),
        ({"$ref": 3}, 1, "a.$ref"),
        ({"$dynamicRef": "#node"}, 1, "a.$dynamicRef"),
        ({"anyOf": [{"$ref": "#/properties/a"}]}, 1, "a.anyOf.0.$ref"),
        ({"type": "text"}, "x", "a.type"),
        ({"type": "string", "pattern": "("}, "x", "a.pattern"),
        ({"minimum": "1"}, 5, "a.minimum"),
        ({"enum": "a, b"}, "a", "a.enum"),
        ({"required": "k"}, {}, "a.required"),
        ({"anyOf": []}, 1, "a.anyOf"),
        ({"properties": ["k"], "additionalProperties": False}, {"k": 1}, "a.properties"),
        ({"patternProperties": {"(": {}}, "additionalProperties": False}, {"k": 1}, "a.patternProperties"),
        ("the city to look up", "Oslo", "a is not a schema"),
        ({"oneOf": [MISSING, {"$ref": "#/$defs/Other"}]}, 1, "a.oneOf.0.$ref"),
        ({"not": {"items": MISSING}}, [1], "a.not.items.$ref"),
    ],
)
def test_what_cannot_be_enforced_is_loosened_with_a_note(parameter, value, place):
    tools = toolset(parameter)
    assert fits(tools, a=value) and not fits(tools, a=value, n="x")
    assert tools.notes[0].startswith(f"Tool 'f': properties.{place}")
    assert (tools.only(["f"]).notes, tools.only(["g"]).notes) == (tools.notes, ())


def test_empty_lists_stand_for_empty_objects():
    tools = Toolset([{"name": "f", "parameters": []}, {"name": "g", "parameters": {"properties": []}}])
    assert [tool.parameters["properties"] for tool in tools] == [{}, {}]


def test_the_notes_on_one_tool_are_few():
    assert len(toolset({"properties": {f"p{number}": MISSING for number in range(500)}}).notes) == 6


def test_the_schema_of_an_answer_is_not_loosened():
    with pytest.raises(ToolDefinitionError, match="points at nothing"):
        Schema(MISSING)


def test_no_schema_is_compiled_before_every_tool_has_passed_the_cheap_checks():
    for last in ({"name": "f"}, {"name": "<b>"}, {"name": "g", "parameters": {"title": "x" * 1_000_000}}):
        with patch.object(Schema, "of_parameters") as compiling, pytest.raises(ToolDefinitionError):
            Toolset([{"name": "f"}, last])
        assert not compiling.called


KEYWORDS = st.sampled_from(
    "type properties required items prefixItems enum const pattern patternProperties additionalProperties $ref $defs "  # noqa: SIM905
    "anyOf oneOf allOf not if then minimum multipleOf maxLength format default dependencies $anchor id a".split()
)
LEAVES = st.sampled_from([None, True, 0, -1, 1.5, 1e999, "", "a", "(", "string", "#", "#/$defs/a", "#/properties/a"])
NONSENSE = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3), max_leaves=8
)


@given(NONSENSE, NONSENSE)
def test_no_parameter_however_odd_fails_its_tool(parameter, value):
    tools = toolset(parameter)
    assert fits(tools, n=1) and not fits(tools, n="x", a=value)
