"""The aids must not cost a model its right answers."""

import json
from importlib.resources import files

import pytest

from rawcall import Emulator, ScriptedBackend

SUITE = [json.loads(line) for line in (files("rawcall.evaluation") / "suite.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", [case for case in SUITE if case["expected"]], ids=lambda case: case["id"])
def test_a_right_answer_comes_through_unchanged(case):
    right = [
        {"name": name, "arguments": {key: values[0] for key, values in options.items() if "" not in values}}
        for call in case["expected"]
        for name, options in call.items()
    ]
    emulator = Emulator(ScriptedBackend(lambda job: json.dumps(right)))
    reply = emulator.complete(case["messages"], tools=case["tools"])
    assert [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls] == right
