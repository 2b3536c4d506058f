"""The arguments of a call, in both grammar languages: any order, every variant, and only readable numbers."""

import json
import random

import pytest

from rawcall.grammar.calls import answer_grammar, step_grammar
from rawcall.grammar.gbnf import to_gbnf
from rawcall.grammar.guidance import to_guidance
from rawcall_parsers import Toolset
from rawcall_templates.dialects import DIALECTS

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}


def grammar_of(parameters, dialect="python"):
    return step_grammar(DIALECTS[dialect], Toolset([{"name": "f", "parameters": parameters}]), "", ("",))


def fields(required=(), /, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def wide(width, required):
    return fields([f"p{n}" for n in range(required)], **{f"p{n}": INTEGER for n in range(width)})


@pytest.mark.parametrize(("width", "required"), [(3, 1), (6, 0), (6, 2), (9, 9), (70, 3)])
def test_keys_may_come_in_any_order(either_allows, width, required):
    grammar, shuffler = grammar_of(wide(width, required)), random.Random(0)
    for _ in range(5):
        numbers = list({*range(required), *shuffler.sample(range(width), 3)})
        shuffler.shuffle(numbers)
        assert either_allows(grammar, f"f({', '.join(f'p{n}=1' for n in numbers)})")
        if required:
            assert not either_allows(grammar, f"f({', '.join(f'p{n}=1' for n in numbers if n)})")
            assert not either_allows(grammar, f"f({', '.join(f'p{n}=1' for n in [*numbers, 0])})")


def test_an_optional_key_cannot_be_repeated_for_ever(either_allows):
    assert not either_allows(grammar_of(wide(8, 0)), f"f({', '.join(['p3=1'] * 20)})")


def test_llguidance_tracks_every_key_and_offers_no_separator_after_the_last(allows):
    grammar, pairs = grammar_of(wide(12, 10)), [f"p{n}=1" for n in range(12)]
    assert not allows(grammar, f"f({', '.join(pairs[:9])})") and not allows(grammar, f"f({', '.join(pairs)}, p11=1)")
    assert allows(grammar, f"f({', '.join(pairs)})")


@pytest.mark.parametrize("translate", [to_gbnf, lambda node: to_guidance(node, {})], ids=["gbnf", "llguidance"])
def test_any_order_takes_room_in_proportion_to_the_keys(translate):
    small, large = (len(translate(grammar_of(wide(width, width // 2)))) for width in (40, 400))
    assert large < 11 * small < 300_000


def test_the_keys_of_a_nested_object_are_as_free(either_allows):
    place = {"anyOf": [{"$ref": "#/$defs/Place"}, {"type": "null"}]}
    grammar = grammar_of({**fields(at={"type": "array", "items": place}), "$defs": {"Place": wide(7, 1)}})
    assert either_allows(grammar, 'f(at=[null, {"p6": 1, "p0": 2, "p3": 3}])')
    assert not either_allows(grammar, 'f(at=[{"p6": 1}])')


def test_an_answer_keeps_its_schemas_order(either_allows):
    grammar = answer_grammar(wide(2, 2))
    assert either_allows(grammar, '{"p0": 1, "p1": 1}') and not either_allows(grammar, '{"p1": 1, "p0": 1}')


START = fields(["action", "command"], action={"const": "start"}, command=TEXT)
STOP = fields(["action", "id"], action={"const": "stop"}, id=INTEGER)


@pytest.mark.parametrize("dialect", ["python", "json"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"oneOf": [START, STOP]},
        {**fields(["action"], action=TEXT), "anyOf": [{"$ref": "#/$defs/A"}, STOP], "$defs": {"A": START}},
        {"allOf": [{"oneOf": [START, {"oneOf": [STOP]}]}, fields(quiet={"type": "boolean"})]},
    ],
)
def test_each_variant_of_the_parameters_can_be_called(either_allows, parameters, dialect):
    def allowed(**arguments):
        return either_allows(grammar_of(parameters, dialect), DIALECTS[dialect].spell_call("f", arguments))

    assert allowed(action="start", command="ls") and allowed(action="stop", id=4) and allowed(id=4, action="stop")
    assert not allowed(action="stop", command="ls") and not allowed(action="stop") and not allowed(action="x", id=4)


def test_keys_that_a_condition_brings_are_possible(either_allows):
    grammar = grammar_of({**fields(a=INTEGER), "allOf": [{"if": {}, "then": fields(**{key: TEXT})} for key in "bc"]})
    assert either_allows(grammar, 'f(c="x", a=1, b="y")')


def test_unions_that_multiply_lose_no_key(either_allows):
    levels = {f"d{n}": {"oneOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 3} for n in range(6)}
    grammar = grammar_of({**fields(a=TEXT), "allOf": [{"$ref": "#/$defs/d0"}], "$defs": {**levels, "d6": STOP}})
    assert either_allows(grammar, 'f(action="stop", id=1, a="x")') and len(to_gbnf(grammar)) < 10_000


def test_a_long_chain_of_definitions_does_not_overflow_the_compilers_stack(either_allows):
    links = {f"d{n}": fields(next={"$ref": f"#/$defs/d{(n + 1) % 1500}"}) for n in range(1500)}
    grammar = grammar_of({**fields(**{key: {"$ref": f"#/$defs/{key}"} for key in reversed(links)}), "$defs": links})
    assert either_allows(grammar, 'f(d7={"next": {}})')


@pytest.mark.parametrize(
    ("schema", "template"),
    [
        ({"type": "number"}, "%s"),
        ({"type": "number", "minimum": 0}, "%s"),
        ({"type": "number", "exclusiveMinimum": 0.5}, "%s"),
        ({"type": "number", "multipleOf": 5}, "%s"),
        ({"type": "number", "maximum": 1e308}, "%s"),
        ({"type": "integer", "minimum": 1}, "%s"),
        ({}, "%s"),
        ({"type": "object"}, '{"k": [%s]}'),
        ({"type": "array", "items": {"$ref": "#/properties/a"}, "prefixItems": [True]}, "[%s]"),
    ],
)
def test_no_number_is_allowed_that_a_double_cannot_hold(either_allows, schema, template):
    grammar = grammar_of(fields(a=schema))
    assert either_allows(grammar, f"f(a={template % '1234567890123456780'})")
    for number in ("1e999", "1e309", "1E+0400", "1e-999", "9" * 20 + "e299", "5" + "0" * 309, "5" + "0" * 309 + ".0"):
        assert not either_allows(grammar, f"f(a={template % number})"), number


@pytest.mark.parametrize("number", ["0", "-0.25", "6.02e23", "1e-07", "1.5E+299", "12345678901234.5"])
def test_ordinary_numbers_are_allowed(either_allows, number):
    assert either_allows(answer_grammar({"type": "number"}), number)


def test_llguidance_keeps_the_bounds_of_a_number(allows):
    grammar = answer_grammar({"type": "number", "exclusiveMinimum": 0.5})
    assert allows(grammar, "0.75") and not allows(grammar, "0.5")


EDITS = r"""
// A comment.
start: "== open" LF edit+ "== close" LF?
?edit: "== file: " /(.+)/ LF line{1,3} -> change
     | "DROP "i ("a".."c")~2 [" " /\w+/] LF
line: ("+" | "-") /(.*)/ LF
%import common.LF
"""


@pytest.mark.parametrize(
    ("syntax", "definition", "good", "bad"),
    [
        ("lark", EDITS, '== open\n== file: a\\é\n+say\t"hi"\n-\ndrop ab größe\n== close', "== open\n== file: a\nx\n"),
        ("regex", r"\d+/(a|b)", "12/b", "12/bb"),
        ("regex", r"^\d+$", "12", "x"),
        ("lark", 'start: "(" start* ")"', "(())", None),
        ("lark", 'start: "a" "b"\n%ignore " "', "a b", None),
        ("lark", 'start: "a" missing', "anything", None),
    ],
    ids=["lines", "regex", "anchored", "recursive", "ignore", "broken"],
)
def test_a_text_is_held_to_its_grammar_where_that_is_regular(allows, gbnf_allows, syntax, definition, good, bad):
    grammar = grammar_of(fields(input={**TEXT, "x-grammar": {"syntax": syntax, "definition": definition}}))
    call = f"f(input={json.dumps(good, ensure_ascii=False)})"
    assert allows(grammar, call) and gbnf_allows(grammar, call)
    assert bad is None or not allows(grammar, f"f(input={json.dumps(bad)})")
