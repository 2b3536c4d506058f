import pytest
from typer.testing import CliRunner

from rawcall import ScriptedBackend
from rawcall.cli import app


@pytest.fixture
def demo(monkeypatch):
    def run(*script):
        monkeypatch.setattr("rawcall.emulator.open_backend", lambda *_, **__: ScriptedBackend(script))
        result = CliRunner().invoke(app, ["demo", "--no-aids"], catch_exceptions=False)
        return [" ".join(line.split()) for line in result.stdout.splitlines()]

    return run


def test_the_demo_shows_a_greeting_the_calls_and_the_answer(demo):
    lines = demo("Hi!", '[get_weather(city="Paris"), get_weather(city="Berlin")]', "Sun, then rain.")
    assert [line for line in lines if line.startswith(("assistant", "call", "result"))] == [
        "assistant Hi!",
        'call get_weather({"city": "Paris"})',
        'call get_weather({"city": "Berlin"})',
        "result Paris: sunny, 21 °C",
        "result Berlin: rainy, 14 °C",
        "assistant Sun, then rain.",
    ]


def test_a_models_mistakes_are_shown_as_they_are(demo):
    lines = demo('[get_weather(city="Lima")]', "No idea.", '[get_weather(city="Oslo")]', "Cold.")
    assert 'call get_weather({"city": "Lima"})' in lines
    assert "assistant No idea." in lines
    assert any('Asking again with tool_choice="required"' in line for line in lines)
    assert "result Oslo: no weather station there" in lines


def test_a_model_that_keeps_calling_is_made_to_answer(demo):
    lines = demo("Hi!", *(f'[get_weather(city="{city}")]' for city in ("Paris", "Berlin", "Oslo")), "Done.")
    assert "assistant Done." in lines


def test_a_model_cannot_drive_the_terminal(demo):
    lines = demo("\x1b]0;title\x07Hi\x1b[2J", '[get_weather(city="\\u001b]0;Paris")]', "Fine.")
    assert not any("\x1b" in line or "\x07" in line for line in lines)


def test_the_demo_runs_on_real_weights(instruct_model_path):
    result = CliRunner().invoke(app, ["demo", str(instruct_model_path)], catch_exceptions=False)
    assert "call  get_weather(" in result.stdout
    assert "3. The answer" in result.stdout
