"""cases.jsonl holds model-written, model-labelled texts of 79 kinds."""

import json
from pathlib import Path

import pytest

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_labelled_text_is_read_as_labelled(read, case):
    result = read(case["text"], case["tools"])
    assert [{"name": call.name, "arguments": call.arguments} for call in result.calls] == case["calls"]
    assert {problem.kind for problem in result.problems} == {case["problem"]} - {None}
    assert [part for part in case["content_has"] if part not in result.content] == []
    assert [part for part in case["content_lacks"] if part in result.content] == []
    assert [part for part in case.get("reasoning_has", []) if part not in result.reasoning] == []
    if case["kind"].startswith("neg-"):
        assert result.content == case["text"]
