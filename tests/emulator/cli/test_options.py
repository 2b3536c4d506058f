import pytest
from typer.testing import CliRunner

from rawcall.cli import app
from rawcall.errors import ModelError


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """The arguments with which a command makes its emulator."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.jsonl").touch()
    (tmp_path / "mine.json").write_text('{"version": 1}')

    def emulator(self, **arguments):
        raise ModelError(arguments)

    monkeypatch.setattr("rawcall.emulator.Emulator.__init__", emulator)
    return lambda *words: CliRunner().invoke(app, words, input="Hi").exception.args[0]


@pytest.mark.parametrize("command", ["serve", "chat", "eval", "demo"])
def test_every_command_passes_the_shared_options_on(opened, command):
    flags = "--assist off --examples mine.jsonl --thinking 32 --without-aid which --threads 3 --engine-key k"
    arguments = opened(command, "model.gguf", "--profile", "mine.json", *flags.split())
    wanted = {"model": "model.gguf", "assist": "off", "thinking": 32, "threads": 3, "engine_key": "k"}
    assert wanted.items() <= arguments.items() and arguments["examples"].name == "mine.jsonl"
    assert arguments["profile"].name == "mine.json"
    assert arguments["aids"].whether and not arguments["aids"].which


def test_thinking_is_a_switch_or_a_number(opened):
    assert opened("demo")["thinking"] is None
    assert opened("demo", "--thinking", "on")["thinking"] is True
    assert opened("demo", "--thinking", "off")["thinking"] is False
    assert "off, on or a number" in CliRunner().invoke(app, ["demo", "--thinking", "lots"]).stderr
