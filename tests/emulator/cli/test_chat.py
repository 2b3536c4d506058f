import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rawcall import ModelError, ScriptedBackend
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
app(["chat", "--no-aids", "--functions", "tools.py", "--save", "chat.json", "--examples", "mine.jsonl"])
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


def test_mcp_servers_come_from_commands_and_files_and_a_destructive_tool_is_asked_about(chat, folder):
    script = str(Path(__file__).parents[1] / "agent" / "untidy_server.py")
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"b": {"command": sys.executable, "args": [script]}}}))
    servers = ["--mcp", f"'{sys.executable}' '{script}' --key=SECRET", "--mcp-config", "mcp.json"]
    more = ["--ask-below", "0", "--trust", "b__wipe", "--save", "chat.json"]
    shown = chat(["[look(), wipe(), b__wipe()]", "Done."], "Go", *servers, *more).stderr
    assert "← look" in shown and "--trust wipe" in shown and shown.count("← wipe") == 1
    assert "SECRET" not in json.dumps(json.loads((folder / "chat.json").read_text())["setup"])


def test_yes_covers_a_servers_mark_and_not_the_users(chat, folder):
    (folder / "tools.py").write_text(
        f"{TOOLS}import rawcall\nget_weather = rawcall.Tool(get_weather, needs_approval=True)"
    )
    server = f"'{sys.executable}' '{Path(__file__).parents[1] / 'agent' / 'untidy_server.py'}'"
    shown = chat(['[wipe(), get_weather(city="Paris")]', "Done."], "Go", "--mcp", server, "--yes").stderr
    assert "← wipe" in shown and "--trust get_weather" in shown and not (folder / "ran").exists()


@pytest.mark.parametrize(("confidence", "runs"), [(0.91, True), (0.42, False)])
def test_a_sure_call_runs_and_an_unsure_one_is_asked_about(chat, folder, confident, confidence, runs):
    confident(lambda call: confidence)
    assert f"(confidence {confidence})" in chat([PARIS, "Done."], "Weather?", "--ask-below", "0.8").stderr
    assert (folder / "ran").exists() == runs


def test_two_chats_that_resume_one_file_are_both_kept(chat, folder):
    def meanwhile(job):
        other = json.loads((folder / "chat.json").read_text())
        other["messages"] += [{"role": "user", "content": "Other"}, {"role": "assistant", "content": "Theirs."}]
        (folder / "chat.json").write_text(json.dumps(other))
        return "Ours."

    chat(["Hello."], "Hi", "--save", "chat.json")
    assert "chat-2.json" in chat(meanwhile, "More", "--resume", "chat.json").stderr
    assert "Theirs." in (folder / "chat.json").read_text() and "Ours." in (folder / "chat-2.json").read_text()


def test_resuming_takes_the_saved_model_and_warns_of_another(chat, folder):
    (folder / "mine.gguf").touch()
    chat(["Hello."], "mine.gguf", "Hi", "--save", "chat.json")
    chat(["Yes."], "More", "--resume", "chat.json")
    assert chat.model == str(folder / "mine.gguf")
    assert "mine.gguf, and goes on with hf:a/b" in chat(["Yes."], "hf:a/b", "More", "--resume", "chat.json").stderr


def test_resuming_runs_and_fetches_nothing_that_the_file_names(chat, folder):
    (folder / "chat.json").write_bytes(Path(__file__).with_name("chat_v1_with_setup.json").read_bytes())
    (folder / "orders.py").write_text("open('imported', 'w')")
    for _ in range(2):
        shown = chat(["Yes."], "More", "--resume", "chat.json").stderr
        assert "find_order. They came from --functions orders.py" in shown
    assert chat.model is None and not (folder / "imported").exists()
    assert "Where is order 7?" in chat.backend.jobs[0].prompt


def test_resuming_a_file_without_a_setup_says_what_is_unknown_and_missing(chat, folder):
    (folder / "tools.py").write_text("def other(): ...")
    (folder / "chat.json").write_bytes((Path(__file__).parents[1] / "agent" / "conversation_v1.json").read_bytes())
    shown = chat(["Yes."], "More", "--resume", "chat.json").stderr
    assert "which model" in shown and "not offered now: get_weather" in shown


def test_a_first_question_that_fails_leaves_no_file_in_the_way(chat, folder):
    assert isinstance(chat([], "Hello", "--system", "Be brief.", "--save", "chat.json").exception, ModelError)
    assert not (folder / "chat.json").exists()


def test_a_call_is_saved_as_soon_as_it_has_run(chat, folder):
    def reply(job):
        if not (folder / "ran").exists():
            return PARIS
        return "Saved." if "sunny in Paris" in (folder / "chat.json").read_text() else "Lost."

    assert chat(reply, "Weather?", "--yes", "--save", "chat.json").stdout == "Saved.\n"


def test_sigterm_saves_that_a_tool_was_running(folder):
    (folder / "tools.py").write_text("import os, time\ndef pay():\n    os.kill(os.getpid(), 15)\n    time.sleep(30)")
    program = PROGRAM.replace('"chat",', '"chat", "Pay", "--yes",')
    done = subprocess.run([sys.executable, "-c", program, "[pay()]"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 143 and "Traceback" not in done.stderr
    assert "may or may not" in json.loads((folder / "chat.json").read_text())["messages"][-1]["content"]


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
        exchange('/correct get_weather(city="Rome")\r', "Added to mine.jsonl", ">")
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
    assert json.loads((folder / "mine.jsonl").read_text())["expected"] == [{"get_weather": {"city": ["Rome"]}}]
