"""The weights are made from recorded evidence, and by nothing else."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rawcall.aids.weights import Weights, default_weights
from rawcall.evaluation.cases import Case
from rawcall.reply import Weighing
from rawcall.tuning.fitting import fit
from rawcall.tuning.rows import Row, rows_of


def test_the_shipped_weights_are_those_that_the_evidence_gives(tmp_path):
    script, out = Path(__file__).parents[2] / "benchmarks" / "decisions" / "fit.py", tmp_path / "weights.json"
    subprocess.run([sys.executable, script, "--out", out, "--quiet"], check=True)
    small, larger = json.loads(out.read_text()).values()
    for parameters, fitted in ((None, small), (360 * 10**6, small), (17 * 10**8, small | larger)):
        shipped = default_weights(parameters).by_question
        assert fitted == {name: pytest.approx(it, abs=0.002) for name, it in shipped.items()}


def test_a_fit_gives_the_rate_that_it_saw():
    rows = [Row("q", [{"bias": 1}, {}], [yes, not yes]) for yes in [True] * 300 + [False] * 100]
    assert Weights({"q": fit(rows, {})}).chances("q", rows[0].features)[0] == pytest.approx(0.75, abs=0.01)


def test_stiff_weights_stay_near_their_start():
    rows = [Row("q", [{"bias": 1}, {}], [False, True])] * 5
    assert fit(rows, {"bias": 2}, stiffness=100)["bias"] > 1.9 > 0 > fit(rows, {"bias": 2})["bias"]


def test_an_expected_call_makes_only_one_of_the_models_right():
    tool = {"name": "pay", "parameters": {"properties": {"amount": {"type": "integer"}}}}
    messages = [{"role": "user", "content": "Pay 5"}]
    case = Case(id="1", messages=messages, tools=[tool], expected=[{"pay": {"amount": [5]}}])
    five, six = ("pay", {"amount": 5}), ("pay", {"amount": 6})
    weighings = [
        Weighing("arguments", [six, five], [{}, {}]),
        Weighing("arguments", [six, six], [{}, {}]),
        Weighing("confidence", [five], [{}]),
        Weighing("next_call", [five], [{}]),
    ]
    rows = [(row.question, row.right) for row in rows_of(case, weighings)]
    assert rows == [("arguments", [False, True]), ("confidence", [True, False]), ("next_call", [False, True])]


@pytest.mark.parametrize(
    ("said", "tool", "stands_alone"), [("Pay 5", "pay", True), ("Pay it", "pay", False), ("Pay 5", "refund", False)]
)
def test_a_message_stands_alone_if_it_has_its_tool_and_its_values(said, tool, stands_alone):
    turns = zip(("user", "assistant", "user"), ("What do I owe?", "You owe 5.", said), strict=True)
    messages = [{"role": role, "content": text} for role, text in turns]
    case = Case(id="1", messages=messages, expected=[{"pay": {"amount": [5]}}])
    (row,) = rows_of(case, [Weighing("topic", [(tool, {})], [{}, {}])])
    assert row.right == [stands_alone, not stands_alone]


@pytest.mark.parametrize(
    ("kind", "right"),
    [
        ("later-report-mention", [False, False, False, True]),
        ("missing-value", [False, True, False, False]),
        ("mention", [False, False, True, True]),
        ("chat", [True, False, True, True]),
    ],
)
def test_a_cases_kind_says_which_reason_against_a_call_is_the_right_one(kind, right):
    reasons = [(name, {}) for name in ("unrelated", "missing", "prohibition", "report")]
    case = Case(id="a", kind=kind, messages=[{"role": "user", "content": "Hm."}], tools=[], expected=[])
    (row,) = rows_of(case, [Weighing("first_call", [("pay", {}), *reasons], [{}] * 5)])
    assert row.right == [False, *right]


@pytest.mark.parametrize(
    ("amounts", "right"), [([40], [True, False, False]), ([45], [False, True, False]), ([40, 45], [False, False, True])]
)
def test_among_rivals_one_value_is_right_or_else_the_option_of_several(amounts, right):
    expected = [{"pay": {"amount": [it]}} for it in amounts]
    case = Case(id="a", messages=[{"role": "user", "content": "Pay 40 45"}], expected=expected)
    (row,) = rows_of(case, [Weighing("rival", [("pay", {"amount": 40}), ("pay", {"amount": 45})], [{}] * 3)])
    assert row.right == right


@pytest.mark.parametrize(
    ("category", "right"), [("recall", [[False, True, False]]), ("closing", [[False, True, True]])]
)
def test_a_question_about_a_result_does_not_teach_that_questions_are_thanks(category, right):
    case = Case.model_validate(
        {"id": "a", "kind": category, "messages": [{"role": "user", "content": "?"}], "tools": [], "expected": []}
    )
    weighing = Weighing("first_call", [("find", {}), ("answered", {}), ("thanks", {})], [{}, {}, {}])
    assert [row.right for row in rows_of(case, [weighing])] == right
