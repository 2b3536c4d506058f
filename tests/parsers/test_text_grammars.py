"""A string parameter with an `x-grammar`, which is how a custom tool is presented."""

import sys
from unittest.mock import patch

import pytest

from rawcall_parsers import Call, Toolset

EDITS = r"""
start: "== open" LF edit+ "== close" LF?
edit: "== file: " /(.+)/ LF line+ -> change
line: ("+" | "-") /(.*)/ LF
%import common.LF
"""


def toolset(definition, syntax="lark"):
    text = {"type": "string", "x-grammar": {"syntax": syntax, "definition": definition}}
    return Toolset([{"name": "f", "parameters": {"properties": {"input": text}, "required": ["input"]}}])


@pytest.mark.parametrize(
    ("syntax", "definition", "good", "bad"),
    [
        ("lark", EDITS, '== open\n== file: é.txt\n+say "hi"\n+\n== close', "== open\n== close"),
        ("lark", 'start: "(" start* ")"', "(()())", "(()"),
        ("regex", r"\d{2}/[a-z]+", "12/ab", "12/ab "),
        ("regex", "a*", "", "b"),
        ("regex", "(a+)+b", "a" * 5000 + "b", "a" * 5000),
    ],
    ids=["lines", "recursive", "regex", "empty", "nested repeat"],
)
def test_a_text_must_follow_its_grammar(syntax, definition, good, bad):
    tools = toolset(definition, syntax)
    assert tools.check("f", {"input": good}) == Call("f", {"input": good}) and tools.notes == ()
    assert tools.check("f", {"input": bad}).kind == "invalid_arguments"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("== open\n== file: a\nplain\n", """at line 3, column 1, in "plain". Expected '+' or '-'."""),
        ("diff --git", "Expected '== open\\n== file: '."),
        ("== open\n== file: a\n+x\n== cl", "ends before its grammar is complete. Expected 'ose'."),
        ("== open\n== file: a\n+x\n== close\nDone!", 'line 5, column 1, in "Done!". Expected the end of the text.'),
    ],
)
def test_a_problem_says_where_the_text_went_wrong_and_what_was_due(text, advice):
    assert advice in toolset(EDITS).check("f", {"input": text}).message


@pytest.mark.parametrize(
    ("syntax", "definition"),
    [
        ("lark", "start: missing"),
        ("regex", "(?=a)b"),
        ("peg", "a"),
        ("lark", 'start: %json {"$ref": "other.json"}'),
        ("lark", "start: " + "(" * 20_000 + '"a"' + ")" * 20_000),
        ("lark", "start: r0\n" + "".join(f"r{n}: r{n + 1}\n" for n in range(3000)) + 'r3000: "a"'),
    ],
    ids=["unknown rule", "lookahead", "unknown syntax", "json", "deep", "long chain"],
)
def test_a_grammar_that_cannot_be_compiled_is_loosened_with_a_note(syntax, definition):
    tools = toolset(definition, syntax)
    assert isinstance(tools.check("f", {"input": "anything"}), Call)
    assert len(tools.notes) == 1 and tools.notes[0].startswith("Tool 'f': the grammar of input")


def test_without_llguidance_a_grammar_is_loosened():
    with patch.dict(sys.modules, {"llguidance": None}):
        assert "needs the llguidance package" in toolset('start: "unseen"').notes[0]


def test_an_ambiguous_grammar_cannot_hang_the_check():
    with patch("rawcall_parsers.schemas.MAX_GRAMMAR_SECONDS", 0.05):
        assert "too intricate" in toolset('start: x\nx: x x | "a"').check("f", {"input": "a" * 100_000}).message
