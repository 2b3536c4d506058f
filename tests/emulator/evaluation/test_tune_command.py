import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from rawcall import Emulator, RawcallError, ScriptedBackend
from rawcall.aids.weights import Weights
from rawcall.cli import app
from rawcall.evaluation.answers import Answer
from rawcall.evaluation.cases import Case
from rawcall.evaluation.runs import JudgedAnswer
from rawcall.profile import read_profile
from rawcall.reply import Weighing
from rawcall.tuning.refitting import refit
from rawcall.tuning.search import Tuning
from rawcall.tuning.splitting import examples_from, split

PROFILE_V1 = Path(__file__).with_name("profile_v1.json")


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A model that dims the room that is named last, if `is_right(prompt)`, and else the garden."""
    monkeypatch.chdir(tmp_path)
    Path("model.gguf").write_bytes(b"GGUF\x03" + bytes(19))
    state = SimpleNamespace(prompts=[], stop_at=None, is_right=has_examples)

    def reply(job):
        if len(state.prompts) == state.stop_at:
            raise KeyboardInterrupt
        state.prompts.append(job.prompt)
        room = rooms_in(job.prompt)[-1] if state.is_right(job.prompt) else "garden"
        return f'[dim(room="{room}")]'

    monkeypatch.setattr("rawcall.emulator.open_backend", lambda *_, **__: ScriptedBackend(reply))
    return state


def rooms_in(prompt):
    return re.findall(r"Dim (room\d+)", prompt)


def has_examples(prompt):
    return len(rooms_in(prompt)) > 1


@pytest.fixture
def rows(row):
    return [row(f"Dim room{number}.", [{"dim": {"room": [f"room{number}"]}}]) for number in range(18)]


@pytest.fixture
def tune(model, rows, write_rows):
    def run(*flags, cases=rows):
        return CliRunner().invoke(app, ["tune", "model.gguf", "--cases", str(write_rows(cases)), *flags])

    return run


def test_examples_that_help_go_into_a_profile_that_is_loaded(tune, model, rows):
    printed = tune().stdout
    assert "before  0/6" in printed and "after   6/6" in printed and "too few" not in printed
    profile = read_profile("profile.json")
    assert len(profile.examples) == 12 and profile.measured["right_after"] == 6
    reply = Emulator(profile="profile.json").complete("Dim room99.", tools=rows[0]["tools"])
    assert reply.function_call.arguments == {"room": "room99"}
    scored = CliRunner().invoke(app, ["eval", "model.gguf", "--cases", "cases.jsonl", "--profile", "profile.json"])
    assert "18/18" in scored.stdout and "12 of these cases are examples" in scored.stderr


def test_no_case_is_its_own_example_even_from_the_users_file(tune, model, rows, write_rows):
    assert tune("--examples", str(write_rows(rows, "examples.jsonl"))).exit_code == 0
    assert all(rooms[-1] not in rooms[:-1] for rooms in map(rooms_in, model.prompts))
    assert len(read_profile("profile.json").examples) == 18


def test_examples_that_harm_are_left_out(tune, model):
    model.is_right = lambda prompt: not has_examples(prompt)
    printed = tune().stdout
    assert "they did harm" in printed and "Nothing helped" in printed
    assert not read_profile("profile.json").examples


def test_a_change_that_fails_on_the_cases_set_aside_is_not_kept(tune, model, rows):
    aside = {case.request for case in split([Case(**row) for row in rows])[1]}
    model.is_right = lambda prompt: has_examples(prompt) != (f"Dim {rooms_in(prompt)[-1]}." in aside)
    assert "0 gained and 6 lost\nNothing helped" in tune().stdout
    assert not read_profile("profile.json").examples


def test_a_better_dialect_is_chosen_unless_one_is_given(tune, model):
    model.is_right = lambda prompt: '"arguments"' in prompt
    assert "Nothing helped" in tune("--dialect", "python").stdout
    assert "json did better" in tune().stdout
    assert Emulator(profile="profile.json").dialect == "json"
    assert Emulator(profile="profile.json", dialect="python").dialect == "python"


def test_a_challenger_that_cannot_win_is_not_run_to_the_end(tune, model):
    model.is_right = lambda prompt: False
    tune()
    assert len(model.prompts) == 6 + 12 + 10 + 10 + 6


def test_a_small_gain_is_called_doubtful_and_a_handful_of_cases_is_refused(tune, rows):
    assert "too few cases to tell" in tune(cases=rows[:9]).stdout
    assert "5 different requests" in str(tune(cases=rows[:5] * 3).exception)


def test_an_interrupted_run_goes_on(tune, model):
    model.stop_at = 10
    assert tune().exit_code == 130 and not Path("profile.json").exists()
    model.stop_at = None
    assert tune().exit_code == 0 and len(model.prompts) == 24
    assert tune("--fresh").exit_code == 0 and len(model.prompts) == 48


def test_only_a_profile_is_overwritten(tune, model):
    Path("notes.json").write_text("{}")
    assert "is not a profile" in str(tune("--out", "notes.json").exception)
    assert "overwrite the cases" in str(tune("--out", "cases.jsonl").exception)
    assert not model.prompts


def test_more_forbidden_calls_outweigh_a_gain(row):
    case = Case(**row(forbidden=["ring"]))
    wrong, right = JudgedAnswer(case, Answer(), "no call"), JudgedAnswer(case, Answer(), None)
    rings = JudgedAnswer(case, Answer(calls=[{"name": "ring", "arguments": {}}]), "forbidden call")
    assert Tuning(None, None, [], 0, [wrong, wrong], [right, wrong]).helped
    assert not Tuning(None, None, [], 0, [wrong, wrong], [right, rings]).helped


def test_the_threshold_is_the_lowest_from_which_calls_are_reliable(row):
    def outcome(room, confidence):
        answer = Answer(calls=[{"name": "dim", "arguments": {"room": room}}], confidences=[confidence])
        return JudgedAnswer(Case(**row()), answer, None)

    run = [outcome("attic", 0.9)] * 10 + [outcome("garden", 0.55)] * 3
    assert Tuning(None, None, [], 0, run, run).threshold == (0.6, 10, 10)
    assert Tuning(None, None, [], 0, run[5:], run[5:]).threshold is None


def test_the_split_keeps_one_request_on_one_side_in_any_order(rows, row):
    cases = [Case(**each) for each in [*rows, *(row(each["id"].upper()) for each in rows)]]
    learning, aside = split(cases)
    assert not {case.request.lower() for case in learning} & {case.request.lower() for case in aside}
    assert len(aside) == 12 and split(cases[::-1]) == (learning, aside)


def test_only_a_first_request_that_fits_its_tool_becomes_an_example(row):
    later = row("Yes.")
    later["messages"][:0] = [{"role": "user", "content": "It is bright."}, {"role": "assistant", "content": "Dim?"}]
    cases = [Case(**each) for each in (row(), later, row("Dim it.", [{"dim": {}}]), row("Hello.", []))]
    assert [(it.request, len(it.calls)) for it in examples_from(cases, cases)] == [(row()["id"], 1), ("Hello.", 0)]


def test_weights_move_only_where_cases_of_both_kinds_support_it(row):
    def outcome(due, sign):
        weighing = Weighing("first_call", [("dim", {}), ("unrelated", {})], [{}, {"bias": 1.0, "sign": -sign}])
        return JudgedAnswer(Case(**(row() if due else row(expected=[]))), Answer(weighings=[weighing]), None)

    telling = [outcome(due, 1.0 if due else -1.0) for due in [True, False] * 10]
    assert refit(telling, Weights({}))["first_call"]["sign"] > 1
    assert refit(telling[::2], Weights({})) == {}
    assert refit([outcome(due, 1.0) for due in [True, False] * 10], Weights({})) == {}


def test_a_profile_of_version_1_is_read_and_written_alike(tmp_path, row, caplog):
    profile = read_profile(PROFILE_V1)
    profile.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text("utf-8") == PROFILE_V1.read_text("utf-8")
    weights = profile.weights_over(Weights({"first_call": {"bias": 9, "newer": 2}}))
    assert weights.score("first_call", {"bias": 1, "newer": 1}) == 2.5
    reply = Emulator(ScriptedBackend("Hm."), profile=PROFILE_V1).complete("Dim it", tools=row()["tools"])
    assert "Küche" in reply.trace.prompt and "tuned on SmolLM2-360M-Instruct" in caplog.text


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        ('{"version": 2, "more": 1}', "needs a newer rawcall"),
        ('{"messages": []}', "no version"),
        ("{}\n{}", "not one JSON document"),
        ('{"version": 1, "exmaples": []}', "exmaples"),
        ('{"version": 1, "weights": {"tool": {"a": NaN}}}', "weights.tool.a"),
        (json.dumps({"version": 1, "dialect": "klingon"}), "klingon"),
    ],
)
def test_a_faulty_profile_is_refused(tmp_path, written, fault):
    (tmp_path / "profile.json").write_text(written)
    with pytest.raises(RawcallError, match=fault):
        Emulator(ScriptedBackend("Hi"), profile=tmp_path / "profile.json")
