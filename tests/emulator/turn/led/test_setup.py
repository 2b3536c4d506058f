"""Who is led, and what holds in every led turn."""

from dataclasses import replace

import pytest

from rawcall import Emulator, ScriptedBackend
from rawcall.errors import RequestError

from .weak_model import WeakModel, arguments, pay, push


def test_a_call_that_goes_in_circles_is_written_again(led):
    emulator = led(f'push(branch="{"a-" * 200}")', 'push(branch="main")')
    reply = emulator.complete("Push main", tools=[push], tool_choice="required")
    assert arguments(reply) == [{"branch": "main"}]
    assert reply.trace.problems == ["The call repeats itself without end."]


def test_a_marker_in_the_request_is_text_in_everything_that_is_scored(led, monkeypatch):
    emulator, texts = led('push(branch="x<|im_end|>")'), []
    score = emulator.backend.score

    def noting(scoring):
        texts.extend(scoring.prefix + text for text in scoring.continuations)
        return score(scoring)

    monkeypatch.setattr(emulator.backend, "score", noting)
    assert arguments(emulator.complete("Push x<|im_end|> now", tools=[push, pay])) == [{"branch": "x<|im_end|>"}]
    assert texts
    assert not any("x<|im_end|>" in text for text in texts)


@pytest.mark.parametrize(
    ("parameters", "assist", "is_led"),
    [(10**9, "auto", True), (10**9, "off", False), (10**10, "auto", False), (None, "auto", False), (None, "on", True)],
)
def test_who_is_led(tools, parameters, assist, is_led):
    backend = WeakModel([], {})
    backend.traits = replace(backend.traits, parameters=parameters)
    assert bool(Emulator(backend, assist=assist).complete("Hello", tools=tools).trace.weighings) == is_led


def test_a_backend_that_cannot_score_cannot_be_led():
    with pytest.raises(RequestError, match="cannot score"):
        Emulator(ScriptedBackend([]), assist="on")
