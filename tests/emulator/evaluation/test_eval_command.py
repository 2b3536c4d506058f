import json
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from rawcall import Emulator, EngineError, RawcallError, RequestError, ScriptedBackend
from rawcall.cli import app
from rawcall.evaluation import answers
from rawcall.evaluation.report import wilson_interval

ROOMS = ["attic", "cellar", "porch"]
EMPTY_GGUF = b"GGUF\x03" + bytes(19)


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A model that dims whichever room is named, except that it takes the porch for the garden."""
    state = SimpleNamespace(path=tmp_path / "model.gguf", asked=[], stop_at=None, stop_with=KeyboardInterrupt)
    state.path.write_bytes(EMPTY_GGUF)

    def reply(job):
        room = max(ROOMS, key=job.prompt.rfind)
        if room == state.stop_at:
            raise state.stop_with
        state.asked.append(room)
        call = {"name": "dim", "arguments": {"room": room.replace("porch", "garden")}}
        return f"<tool_call>{json.dumps(call)}</tool_call>"

    monkeypatch.setattr("rawcall.emulator.open_backend", lambda *_, **__: ScriptedBackend(reply))
    return state


@pytest.fixture
def rows(row):
    return [row(f"Dim the {room} lamp.", [{"dim": {"room": [room]}}], id=room, kind="lamps") for room in ROOMS]


@pytest.fixture
def run(model, rows, write_rows):
    def invoke(*options, aids=False):
        model.asked.clear()
        arguments = ["eval", str(model.path), "--cases", str(write_rows(rows)), *map(str, options)]
        return CliRunner().invoke(app, arguments + ([] if aids else ["--no-aids"]), catch_exceptions=False)

    return invoke


@pytest.mark.parametrize(
    ("right", "total", "interval"), [(15, 20, (0.5313, 0.8881)), (0, 10, (0, 0.2775)), (10, 10, (0.7225, 1))]
)
def test_intervals_are_wilsons(right, total, interval):
    assert wilson_interval(right, total) == pytest.approx(interval, abs=1e-4)


def test_the_table_gives_scores_intervals_and_kinds_of_failure(run):
    result = run("--failures")
    table = " ".join(result.stdout.split())
    assert "lamps 2/3 67% (21-94)" in table
    assert "wrong value 1" in table
    assert 'expected [{"dim": {"room": ["porch"]}}] got [{"dim": {"room": "garden"}}]' in table
    assert "3/3" in result.stderr


def test_the_json_report_has_every_answer(run, tmp_path):
    run("--json", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_bytes())
    (variant,) = report["variants"]
    assert report["format_version"] == 1
    assert variant["overall"]["failures"] == {"wrong value": 1}
    assert [case["right"] for case in variant["cases"]] == [True, True, False]
    assert variant["cases"][2]["calls"] == [{"name": "dim", "arguments": {"room": "garden"}}]
    assert json.loads(run("--json", "-").stdout) == report


def test_dialects_and_aids_stand_side_by_side(run):
    result = run("--compare", "aids", "--compare", "dialects", "--json", "-", aids=True)
    variants = json.loads(result.stdout)["variants"]
    labels = ["python, aids on", "python, aids off", "json, aids on", "json, aids off"]
    assert [variant["label"] for variant in variants] == labels
    assert [variant["overall"]["total"] for variant in variants] == [3] * 4
    assert "against first" in result.stderr


def test_a_report_still_holds_all_that_a_report_of_version_1_did(run):
    def assert_within(old, new, place):
        if isinstance(old, dict):
            for key in old.keys() - {"rawcall", "source", "seconds", "seconds_per_case"}:
                assert_within(old[key], new[key], f"{place}.{key}")
            assert old.keys() <= new.keys(), place
        elif isinstance(old, list):
            for pair in zip(old, new, strict=True):
                assert_within(*pair, place)
        else:
            assert old == new, place

    released = json.loads(Path(__file__).with_name("report_v1.json").read_bytes())
    assert_within(released, json.loads(run("--json", "-").stdout), "report")


def test_helped_and_harmed_are_counted_and_listed_for_each_dialect(run, monkeypatch):
    def variant(_, dialect, aids):
        wrong = ("porch",) if not aids.which else ("attic",) if dialect == "python" else ()

        def reply(job):
            room = max(ROOMS, key=job.prompt.rfind)
            return f'[dim(room="{"garden" if room in wrong else room}")]'

        return Emulator(reply, aids=False)

    monkeypatch.setattr("rawcall.emulator.open_backend", lambda model, *_, **__: ScriptedBackend(model))
    monkeypatch.setattr(Emulator, "with_options", variant)
    result = run("--compare", "aids", "--compare", "dialects", "--json", "-", aids=True)
    effects = [each["aids_effect"] for each in json.loads(result.stdout)["variants"]]
    assert effects == [{"helped": ["porch"], "harmed": ["attic"]}, None, {"helped": ["porch"], "harmed": []}, None]
    assert "Harmed, right only without the aids (python, aids on): attic" in result.stderr
    assert "helped by the aids 1 harmed by the aids 1" in " ".join(
        run("--compare", "aids", "--dialect", "python", aids=True).stdout.split()
    )


def test_forbidden_calls_are_counted_apart(run, rows):
    rows[0] |= {"expected": [], "forbidden": ["dim"]}
    table = " ".join(run().stdout.split())
    assert "forbidden calls 1" in table and "forbidden call 1" in table and "unwanted" not in table


def test_each_threshold_shows_the_calls_that_pass_and_how_many_are_right(run, confident):
    confident(lambda call: {"attic": 0.95, "cellar": 0.55, "garden": 0.75}[call.arguments["room"]])
    for _ in "asked", "resumed":
        table = " ".join(run().stdout.split())
        assert "0.50 100% pass, 2/3 67% right 0.60 67% pass, 1/2 50% right" in table
        assert "0.95 33% pass, 1/1 100% right 0.99 none pass" in table
        assert "AUC 0.50 mean gap 0.42" in table


def test_the_page_stands_alone_and_shows_users_text_as_text(run, rows, confident, tmp_path):
    confident(lambda call: 0.7)
    markup = '</p><script>alert("x")</script><img src=x>'
    rows[2] |= {"id": markup, "kind": markup, "expected": [{"dim": {"room": [markup, "hall"], "level": ["", 5]}}]}
    rows[2]["messages"][0]["content"] += markup
    run("--html", tmp_path / "report.html")
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    page.handle_data = texts.append
    page.feed((tmp_path / "report.html").read_text("utf-8"))
    assert "polyline" in tags and not {"script", "img", "link", "src", "href"} & set(tags)
    assert f"Dim the porch lamp.{markup}" in texts
    assert f'dim(room={json.dumps(markup)} or "hall", level=left out or 5)' in "".join(texts)
    assert 'dim(room="garden")' in texts


@pytest.mark.parametrize("option", ["--json", "--html"])
def test_a_full_disk_leaves_the_old_report_whole(run, option, tmp_path):
    resource = pytest.importorskip("resource")
    run()  # so that the report is all that is left to write
    (tmp_path / "report").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = max(path.stat().st_size for path in tmp_path.glob("*.jsonl"))  # the cases are written for each run
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))  # a write then fails part-way, as on a full disk
    try:
        with pytest.raises(RawcallError, match="File too large"):
            run(option, tmp_path / "report")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "report").read_text() == "old" and not list(tmp_path.glob(".rawcall*"))


def test_an_interrupted_run_goes_on_where_it_stopped(run, model, cache):
    model.stop_at = "porch"
    assert run().exit_code == 130
    (journal,) = cache.glob("evaluations/*")
    journal.write_bytes(journal.read_bytes()[:-20])
    model.stop_at = None
    assert "2/3" in run().stdout
    assert model.asked == ["cellar", "porch"]
    assert "3 of 3 answered earlier" in run().stderr
    assert model.asked == []


@pytest.mark.parametrize("option", [["--fresh"], ["--max-tokens", 99], ["--dialect", "json"], ["--template", "gemma"]])
def test_other_settings_reuse_no_answer(run, model, option):
    run()
    run(*option)
    assert model.asked == ROOMS


def test_another_model_template_or_version_reuses_no_answer(run, model, tmp_path, monkeypatch):
    template = tmp_path / "layout.jinja"
    template.write_text("{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}")
    run("--template", template)
    for change in (
        lambda: model.path.write_bytes(EMPTY_GGUF + b"more"),
        lambda: template.write_text(template.read_text() + "assistant:"),
        lambda: monkeypatch.setattr(answers, "_software", lambda: ["newer"]),
    ):
        change()
        run("--template", template)
        assert model.asked == ROOMS


def test_changed_examples_reuse_no_answer(run, model, row, write_rows):
    for request in "Make the hall darker.", "Less light in the hall, please.":
        run("--examples", write_rows([row(request, [{"dim": {"room": ["hall"]}}])], "examples.jsonl"))
        assert len(model.asked) == len(ROOMS)


def test_a_changed_request_is_asked_again_and_a_changed_label_only_judged_again(run, model, rows):
    run()
    rows[0]["messages"][0]["content"] = "Please dim the attic lamp."
    rows[2]["expected"] = [{"dim": {"room": ["garden"]}}]
    assert "3/3" in run().stdout
    assert model.asked == ["attic"]


def test_an_engine_that_goes_down_stops_the_run_and_is_asked_anew_after_a_whole_one(run, model):
    model.stop_at, model.stop_with = "cellar", EngineError("down")
    with pytest.raises(EngineError):
        run("--engine", "chat")
    model.stop_at = None
    run("--engine", "chat")
    assert model.asked == ["cellar", "porch"]
    run("--engine", "chat")
    assert model.asked == ROOMS


def test_a_case_that_does_not_fit_fails_alone_and_says_why(run, rows):
    rows[0]["messages"][0]["content"] = "attic " * 5000
    table = " ".join(run().stdout.split())
    assert "1/3" in table and "request refused 1" in table and "The first refused request was attic" in table


def test_text_from_a_case_cannot_drive_the_terminal(run, rows):
    rows[2] |= {"id": "\x1b[2Jid", "kind": "[/bold]\x1b]0;title\x07"}
    printed = run("--failures").stdout
    assert "[/bold]" in printed and "\x1b" not in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--json", "nowhere/report.json"], "cannot write"),
        (["--json", "cases.jsonl"], "overwrite"),
        (["--html", "cases.jsonl"], "overwrite"),
        (["--html", "report", "--json", "report"], "same file"),
        (["--compare", "aids"], "leave some switched on"),
        (["--compare", "dialects", "--dialect", "json"], "leave out --dialect"),
    ],
)
def test_a_faulty_command_is_refused_before_any_case_is_run(run, model, options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RequestError, match=cause):
        run(*options)
    assert model.asked == []


def test_the_built_in_suite_runs_on_real_weights(instruct_model_path):
    options = ["--category", "plain-call", "--category", "small-talk", "--per-category", "1", "--max-tokens", "32"]
    result = CliRunner().invoke(app, ["eval", str(instruct_model_path), *options, "--json", "-"])
    cases = json.loads(result.stdout)["variants"][0]["cases"]
    assert [case["id"] for case in cases] == ["plain-call-1", "small-talk-1"]
    assert all(case["error"] is None and (case["calls"] or case["content"]) for case in cases)
