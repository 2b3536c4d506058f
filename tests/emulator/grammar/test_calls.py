"""What the grammar of a call allows and forbids."""

import pytest

from rawcall.grammar.calls import answer_grammar, step_grammar
from rawcall.grammar.forced import split_forced
from rawcall.grammar.guidance import to_guidance
from rawcall_parsers import Toolset
from rawcall_templates.dialects import DIALECTS

INTEGER = {"type": "integer"}


def grammar_of(parameters, dialect="python"):
    tools = Toolset([{"name": "f", "parameters": parameters}, {"name": "other"}])
    return step_grammar(DIALECTS[dialect], tools, "", ("",))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("name", "arguments", "allowed"),
    [
        ("f", {"a": 1}, True),
        ("f", {"b": "x", "a": 1}, True),
        ("other", {}, True),
        ("g", {"a": 1}, False),
        ("f", {"b": "x"}, False),
        ("f", {"a": "1"}, False),
        ("f", {"a": 1, "b": "z"}, False),
        ("f", {"a": 1, "c": 1}, False),
        ("other", {"a": 1}, False),
    ],
)
def test_only_an_offered_name_with_fitting_arguments_is_allowed(allows, dialect, name, arguments, allowed):
    grammar = grammar_of({"properties": {"a": INTEGER, "b": {"enum": ["x", "y"]}}, "required": ["a"]}, dialect)
    assert allows(grammar, DIALECTS[dialect].spell_call(name, arguments)) == allowed


@pytest.mark.parametrize(
    ("dialect", "required", "start"),
    [("python", ["a"], "[f(a"), ("python", [], "[f"), ("json", ["a"], '[{"name": "f", "arguments": {"a')],
)
def test_what_a_grammar_forces_ends_with_a_word_and_the_rest_follows_it(allows, dialect, required, start):
    tools = Toolset([{"name": "f", "parameters": {"properties": {"a": INTEGER}, "required": required}}])
    forced, rest = split_forced(step_grammar(DIALECTS[dialect], tools, "[", ("]",)))
    whole = f"[{DIALECTS[dialect].spell_call('f', {'a': 1})}]"
    assert forced == start
    assert allows(rest, whole.removeprefix(start)) and not allows(rest, whole)


def test_a_choice_of_tools_is_not_forced():
    grammar = grammar_of({})
    assert split_forced(grammar) == ("", grammar)


def test_a_key_comes_once(allows):
    assert not allows(grammar_of({"properties": {"a": INTEGER, "b": INTEGER}}), "f(a=1, b=2, a=3)")


def test_other_keys_are_allowed_where_the_schema_says_so(allows):
    grammar = grammar_of({"properties": {"a": INTEGER}, "additionalProperties": {"type": "boolean"}})
    assert allows(grammar, 'f(a=1, "x"=true)') and allows(grammar, "f()") and not allows(grammar, 'f("x"=1)')


def test_thousands_of_keys_do_not_overflow_the_compilers_stack(allows):
    assert allows(grammar_of({"properties": {f"p{n}": INTEGER for n in range(5000)}}), "other()")


def test_a_recursive_schema_is_followed_to_any_depth(allows):
    grammar = grammar_of({"properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}})
    nested = "f(kids=[" + '{"kids": [' * 30 + "%s" + "]}" * 30 + "])"
    assert allows(grammar, nested % "") and not allows(grammar, nested % "1")


def test_a_reference_may_point_into_a_list(allows):
    grammar = grammar_of({"properties": {"a": {"anyOf": [INTEGER]}, "b": {"$ref": "#/properties/a/anyOf/0"}}})
    assert allows(grammar, "f(b=1)") and not allows(grammar, "f(b=true)")


def test_a_definition_is_written_once(allows):
    definitions = {f"d{n}": {"const": f"value{n}"} for n in range(50)}
    grammar = grammar_of({"properties": {key: {"$ref": f"#/$defs/{key}"} for key in definitions}, "$defs": definitions})
    assert to_guidance(grammar, {}).count('"value7"') == 1
    assert allows(grammar, 'f(d7="value7")') and not allows(grammar, 'f(d7="value8")')


@pytest.mark.parametrize("value", [False, {"enum": []}, {"type": "integer", "minimum": 5, "maximum": 1}])
def test_a_tool_that_nothing_fits_leaves_the_others_their_grammar(allows, value):
    grammar = grammar_of({"properties": {"a": value}, "required": ["a"]})
    assert allows(grammar, "other()") and not allows(grammar, "other(a=1)")


def test_equal_requests_get_the_very_same_grammar():
    assert grammar_of({"properties": {"a": INTEGER}}) is grammar_of({"properties": {"a": INTEGER}})
    assert answer_grammar({"type": "array"}) is answer_grammar({"type": "array"})
