import json
import os
import pty
import select
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rawcall import ScriptedBackend
from rawcall.cli import app

PARIS = '[get_weather(city="Paris")]'
TOOLS = """
from pathlib import Path

def get_weather(city: str) -> str:
    Path("ran").touch()
    return f"\\x1b]0;title\\x07sunny in {city}"
"""
# The real command, on a scripted model.
PROGRAM = """
import signal, sys, rawcall.emulator
from rawcall import ScriptedBackend
from rawcall.cli import app
signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background inherits "ignore"
rawcall.emulator.open_backend = lambda *_: ScriptedBackend(sys.argv[1:], delay=0.02)
app(["chat", "--no-aids", "--functions", "tools.py", "--save", "chat.json"])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "tools.py").write_text(TOOLS)
    return tmp_path


@pytest.fixture
def chat(monkeypatch):
    def run(replies, *arguments, piped=None):
        def load(model, *_):
            run.model, run.backend = model, ScriptedBackend(replies)
            return run.backend

        monkeypatch.setattr("rawcall.emulator.open_backend", load)
        command = ["chat", "--no-aids", "--functions", "tools.py", *arguments]
        return CliRunner().invoke(app, command, input=piped, color=True)

    return run


def test_the_answer_goes_to_stdout_and_the_calls_to_stderr_without_escape_codes(chat):
    outcome = chat([PARIS, "It is \x1b[2Jsunny."], "model.gguf", "Weather?", "--yes")
    assert "\x1b" not in outcome.stdout and outcome.stdout.endswith("sunny.\n") and "Paris" not in outcome.stdout
    assert '→ get_weather(city="Paris")' in outcome.stderr and "← sunny in Paris" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "piped", "model"),
    [(["Hello"], None, None), ([], "\ufeffHello\r\n", None), (["hf:owner/repo"], "Hello", "hf:owner/repo")],
)
def test_a_question_comes_as_an_argument_or_from_a_pipe(chat, folder, arguments, piped, model):
    assert chat(["Hi."], *arguments, "--save", "chat.json", piped=piped).stdout == "Hi.\n"
    assert chat.model == model
    assert json.loads((folder / "chat.json").read_text())["messages"][0]["content"] == "Hello"


def test_without_a_terminal_or_yes_no_tool_runs(chat, folder):
    assert "--yes" in chat([PARIS, "I may not."], "Weather?").stderr
    assert not (folder / "ran").exists()


def test_a_conversation_is_resumed_and_saved_again(chat, folder):
    chat(["Hello, Ada."], "I am Ada.", "--save", "chat.json")
    chat(["Ada."], "Who am I?", "--resume", "chat.json")
    assert "Hello, Ada." in chat.backend.jobs[0].prompt
    assert len(json.loads((folder / "chat.json").read_text())["messages"]) == 4


def test_save_does_not_overwrite_a_file(chat, folder):
    assert "already exists" in str(chat(["Hi."], "Hello", "--save", "tools.py").exception)
    assert (folder / "tools.py").read_text() == TOOLS


def test_an_mcp_servers_tools_are_offered(chat, request):
    command = f"'{sys.executable}' '{request.config.rootpath}/examples/mcp_server.py'"
    outcome = chat(['[count_stock(item="bolts")]', "420."], "Bolts?", "--mcp", command, "--yes")
    assert "← 420 bolts in stock" in outcome.stderr


def test_in_a_terminal_it_asks_first_edits_lines_and_survives_ctrl_c(folder):
    ours, theirs = pty.openpty()
    replies = [PARIS, "Refused.", PARIS, "Sunny.", "word " * 900, "Still here."]
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *replies], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )

    def see(*texts):
        seen = b""
        for text in texts:
            while text.encode() not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096)
            seen = seen.partition(text.encode())[2]

    def exchange(keys, *texts):
        os.write(ours, keys.encode())
        see(*texts)

    try:
        see(">")
        exchange("eather?\x01W\r", "[y/N/always]")
        exchange("\r", "Refused.", ">")
        assert not (folder / "ran").exists()
        exchange("\x1b[A\r", "[y/N/always]")
        exchange("y\r", "sunny in Paris", "Sunny.", ">")
        exchange("Talk\r", "word")
        process.send_signal(signal.SIGINT)
        see("(stopped)", ">")
        exchange("Hello?\r", "Still here.", ">")
        exchange("\x04")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    messages = json.loads((folder / "chat.json").read_text())["messages"]
    asked = [message["content"] for message in messages if message["role"] == "user"]
    assert asked == ["Weather?", "Weather?", "Talk", "Hello?"]
