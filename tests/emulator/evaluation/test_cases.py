import json
import subprocess
import sys

import pytest

from rawcall.errors import RequestError
from rawcall.evaluation.bfcl import read_bfcl
from rawcall.evaluation.cases import SUITE, as_expected, read_cases, read_examples, select
from rawcall_parsers import Call, Toolset


def test_every_label_of_the_built_in_suite_is_a_valid_call():
    cases = read_cases(SUITE)
    assert len({case.id for case in cases}) == len(cases)
    for case in cases:
        for call in case.expected:
            ((name, options),) = call.items()
            checked = Toolset(case.tools).check(name, {key: values[0] for key, values in options.items()})
            assert isinstance(checked, Call) and not checked.repairs, case.id


def test_a_file_saved_on_windows_reads_like_a_clean_one(row, write_rows):
    path = write_rows([row(), row("Zwei\u2028Zeilen, bitte schön")])
    clean = read_cases(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n \r\n"))
    assert read_cases(path) == clean
    assert len(clean) == 2


def test_id_and_category_are_optional(row, write_rows):
    bare = {key: value for key, value in row().items() if key != "id"}
    cases = read_cases(write_rows([bare, row(id=7, kind="a"), row(id="x", category="b")]))
    assert [(case.id, case.category) for case in cases] == [("line-1", "cases"), ("7", "a"), ("x", "b")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "wizard", "content": "Hi"}]}, "wizard"),
        ({"tools": [{"name": "dim"}, {"name": "dim"}]}, "duplicate"),
        ({"expected": [{"sing": {}}]}, "'sing' is expected"),
        ({"expected": [{"dim": {}, "ring": {}}]}, "write each expected call as"),
        ({"expected": [{"name": "dim", "arguments": {}}]}, "write each expected call as"),
        ({"content_has": "40"}, "content_has"),
        ({"forbidden": ["sing"]}, "'sing' is forbidden"),
        ({"forbidden": ["dim"]}, "both expected and forbidden"),
        ({"any_text": ["rom"]}, "any_text names 'rom'"),
    ],
)
def test_a_faulty_case_is_reported_with_its_line(row, write_rows, change, cause):
    with pytest.raises(RequestError, match=f"line 2: .*{cause}"):
        read_cases(write_rows([row(), row() | change]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n\n", "no cases"),
        (b'\n{"id": ', "line 2: not JSON"),
        (b"[]", "not a JSON object"),
        (b"[" * 100_000, "not JSON"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=["blank", "cut", "array", "deep", "utf-16"],
)
def test_an_unreadable_file_says_why(tmp_path, content, cause):
    (tmp_path / "cases.jsonl").write_bytes(content)
    with pytest.raises(RequestError, match=cause):
        read_cases(tmp_path / "cases.jsonl")


def test_an_example_needs_no_tools_and_knows_its_line(row, write_rows):
    path = write_rows([row(), {key: value for key, value in row().items() if key != "tools"}])
    assert [(case.line, len(case.tools)) for case in read_examples(path)] == [(1, 2), (2, 0)]
    with pytest.raises(RequestError, match="line 2: tools"):
        read_cases(path)
    assert read_examples(write_rows([])) == []


def test_plain_arguments_go_into_a_case_and_come_back(row, write_rows):
    arguments = {"room": "attic", "scene": {"colours": ["red", "blue"], "steps": [{"level": 0}]}}
    rows = [row(expected=[{"dim": as_expected(arguments) | {"level": ["", 50]}}])]
    assert read_cases(write_rows(rows))[0].calls == [("dim", arguments)]


def test_reading_cases_does_not_import_the_emulator():
    program = "import sys, rawcall.evaluation.cases; sys.exit('rawcall.emulator' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_sample_spans_each_category(row, write_rows):
    cases = read_cases(write_rows([*(row(id=n, kind="a") for n in range(10)), row(id="only", kind="b")]))
    assert [case.id for case in select(cases, [], 3)] == ["0", "3", "6", "only"]
    assert [case.id for case in select(cases, ["b", "b"], None)] == ["only"]
    with pytest.raises(RequestError, match="the categories are a, b"):
        select(cases, ["c"], None)


@pytest.fixture
def bfcl(write_rows):
    properties = {
        "type": {"type": "float", "optional": True},
        "optional": {"type": "tuple", "items": {"type": "dict"}},
        "note": {"type": "any"},
    }
    function = {"name": "kiln.fire", "description": "Fire.", "parameters": {"type": "dict", "properties": properties}}
    question = {"id": "q0", "question": [[{"role": "user", "content": "Fire it."}]], "function": [function]}
    for category in ("multiple", "live_simple"):
        write_rows([question], f"bfcl/BFCL_v4_{category}.json")
        answer = {"id": "q0", "ground_truth": [{"kiln.fire": {"type": [1.5]}}]}
        write_rows([answer], f"bfcl/possible_answer/BFCL_v4_{category}.json")
    return write_rows([question], "bfcl/BFCL_v4_irrelevance.json").parent


def test_bfcl_is_translated_to_openai_tools(bfcl):
    call, nothing = read_bfcl(bfcl, [])
    assert (call.category, call.expected) == ("multiple", [{"kiln_fire": {"type": [1.5]}}])
    assert (nothing.category, nothing.expected) == ("irrelevance", [])
    assert call.tools[0]["function"]["name"] == "kiln_fire"
    assert call.tools[0]["function"]["parameters"] == {
        "type": "object",
        "properties": {
            "type": {"type": "number"},
            "optional": {"type": "array", "items": {"type": "object"}},
            "note": {},
        },
    }


def test_other_bfcl_categories_are_read_on_request(bfcl):
    assert [case.category for case in read_bfcl(bfcl, ["live_simple"])] == ["live_simple"]
    with pytest.raises(RequestError, match="irrelevance, live_simple, multiple"):
        read_bfcl(bfcl, ["java"])


def test_a_multi_turn_bfcl_case_is_refused(bfcl):
    path = bfcl / "BFCL_v4_multiple.json"
    question = json.loads(path.read_bytes())
    path.write_text(json.dumps(question | {"question": question["question"] * 2}))
    with pytest.raises(RequestError, match="not a single-turn"):
        read_bfcl(bfcl, [])


def test_a_bfcl_case_without_its_answer_is_refused(bfcl):
    (bfcl / "possible_answer" / "BFCL_v4_multiple.json").write_text("")
    with pytest.raises(RequestError, match="no answer for 'q0'"):
        read_bfcl(bfcl, [])
