"""Codex, Claude Code and opencode, set up as the manual says. Each step of a script waits for the last one's result."""

import base64
import json
import os
import re
import shlex

import pytest

TASK = "Make add.sh add, and run it."
READ = "# line-that-only-reading-shows"
PATCH = "*** Begin Patch\n*** Update File: add.sh\n@@\n-sum=$((20 - 22))\n+sum=$((20 + 22))\n*** End Patch\n"
EDITED = "20 + 22"
RAN = "the sum is 42"
DONE = "The script adds now."
NOTE = "You cannot see it"
SHORT_PROMPT = ["--bare", "--tools", "Bash", "--system-prompt", "You work in a shell. Be brief."]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="


def call(name, **arguments):
    return f"[{name}({', '.join(f'{key}={json.dumps(value)}' for key, value in arguments.items())})]"


@pytest.fixture(autouse=True)
def files(project):
    (project / "add.sh").write_text(f'{READ}\nsum=$((20 - 22))\necho "the sum is $sum" | tee sum.txt\n')
    (project / "pixel.png").write_bytes(base64.b64decode(PIXEL))


@pytest.fixture
def codex(recipe, home):
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(recipe("Codex", "toml"))
    return ["codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write"]


@pytest.fixture
def claude_environment(recipe):
    words = shlex.split(recipe("Claude Code", "sh"), comments=True)
    return dict(word.split("=", 1) for word in words if "=" in word)


def claude(prompt, *options):
    return ["claude", "-p", prompt, *options, "--allowedTools", "Read,Edit,Bash"]


@pytest.fixture
def opencode(recipe, project):
    (project / "opencode.json").write_text(recipe("opencode", "json"))
    return ["opencode", "run"]


def check_task(outcome, project):
    assert set(outcome.codes) == {0}
    assert DONE in outcome.output
    assert (project / "sum.txt").read_text() == f"{RAN}\n"
    assert set(re.findall(r"POST /v1/\S+ (\d+)", outcome.log)) == {"200"}


def test_codex_reads_edits_and_runs(run_sealed, codex, project):
    rules = [
        ("", call("exec_command", cmd="cat add.sh")),
        (READ, call("exec_command", cmd=f"apply_patch <<'END'\n{PATCH}END")),
        (EDITED, call("exec_command", cmd="sh add.sh")),
        (RAN, call("view_image", path="pixel.png")),
        (NOTE, call("get_goal")),  # a tool in a namespace
        ('"goal":null', DONE),
    ]
    outcome = run_sealed([[*codex, TASK]], rules, {"RAWCALL_API_KEY": "dummy"})
    check_task(outcome, project)
    assert 'left_out=["web_search"]' in outcome.log


def test_codex_uses_its_patch_tool_and_its_tool_search(run_sealed, codex, project):
    rules = [
        ("", call("exec_command", cmd="cat add.sh")),
        (READ, call("apply_patch", input=PATCH)),
        (EDITED, call("exec_command", cmd="sh add.sh")),
        (RAN, call("tool_search", query="get_goal")),
        ("can be called now", call("get_goal")),
        ('"goal":null', DONE),
    ]
    outcome = run_sealed([[*codex, "--model", "gpt-5.5", TASK]], rules, {"RAWCALL_API_KEY": "dummy"})
    check_task(outcome, project)


def test_codex_waits_through_a_silence_longer_than_its_timeout(run_sealed, codex):
    impatient = ["-c", "model_providers.rawcall.stream_idle_timeout_ms=5000"]
    outcome = run_sealed([[*codex, *impatient, TASK]], [("", f"⏸12{DONE}")], {"RAWCALL_API_KEY": "dummy"})
    assert DONE in outcome.output
    assert outcome.log.count("POST /v1/responses") == 1


def test_claude_code_reads_edits_and_runs(run_sealed, claude_environment, project):
    script = str(project / "add.sh")
    rules = [
        ("", call("Read", file_path=script)),
        (READ, call("Edit", file_path=script, old_string="20 - 22", new_string=EDITED)),
        (EDITED, call("Bash", command="sh add.sh")),
        (RAN, call("Read", file_path=str(project / "pixel.png"))),
        (NOTE, call("ToolSearch", query="select:CronList")),
        ("CronList can be called now", call("CronList")),
        ("No scheduled jobs", DONE),
    ]
    outcome = run_sealed([claude(TASK)], rules, claude_environment)
    check_task(outcome, project)
    assert not any("x-anthropic-billing-header" in prompt for prompt in outcome.prompts)


def test_claude_code_counts_tokens_without_the_model(run_sealed, claude_environment):
    outcome = run_sealed([claude("/context")], [("", DONE)], claude_environment)
    assert "POST /v1/messages/count_tokens 200" in outcome.log
    assert not outcome.prompts


def test_opencode_reads_edits_and_runs(run_sealed, opencode, project):
    script = str(project / "add.sh")
    rules = [
        ("", call("read", filePath=script)),
        (READ, call("edit", filePath=script, oldString="20 - 22", newString=EDITED)),
        (EDITED, call("bash", command="sh add.sh")),
        (RAN, DONE),
        ("Generate a title", "Adding"),
    ]
    check_task(run_sealed([[*opencode, TASK]], rules), project)


@pytest.mark.skipif("RAWCALL_CLIENTS_MODEL" not in os.environ, reason="RAWCALL_CLIENTS_MODEL names no GGUF file")
def test_a_real_model_runs_a_script_through_claude_code(run_sealed, claude_environment, project):
    """What the model then says is its own affair; `-s` shows it."""
    model = [os.path.abspath(os.environ["RAWCALL_CLIENTS_MODEL"]), "--thinking", "off", "--debug"]
    command = [*claude("Run `sh add.sh` and tell me what it prints."), *SHORT_PROMPT]
    patient = {"MAX_THINKING_TOKENS": "0", "API_TIMEOUT_MS": "3000000"}
    outcome = run_sealed([command], [], claude_environment | patient, model=model)
    assert outcome.codes == [0]
    assert (project / "sum.txt").read_text() == "the sum is -2\n"


SUMMARY = "Both notes were read."


def overflowing(project, read, asks_for_summary):
    """Two long files are read, and the second is too much for the context."""
    for name in ("first", "second"):
        (project / name).write_text("".join(f"{name} note, line {number}, {'long ' * 20}\n" for number in range(150)))
    return [
        ("", read(project / "first")),
        ("first note, line 149", read(project / "second")),
        (SUMMARY, DONE),
        (asks_for_summary, f"<summary>{SUMMARY}</summary>"),
    ]


def check_compaction(outcome):
    assert 'error="context_length_exceeded"' in outcome.log
    assert SUMMARY in outcome.prompts[-1]
    assert DONE in outcome.output


def test_codex_recognises_an_overflow(run_sealed, codex):
    outcome = run_sealed([[*codex, TASK]], [("", DONE)], {"RAWCALL_API_KEY": "dummy"}, context=500)
    assert "ran out of room" in outcome.output


def test_codex_compacts_when_it_knows_the_context(run_sealed, codex, project):
    rules = overflowing(project, lambda path: call("exec_command", cmd=f"cat {path}"), "handoff summary")
    command = [*codex, "-c", "model_context_window=14000", TASK]
    outcome = run_sealed([command], rules, {"RAWCALL_API_KEY": "dummy"}, context=14_000)
    assert SUMMARY in outcome.prompts[-1]
    assert DONE in outcome.output


def test_claude_code_compacts_after_an_overflow(run_sealed, claude_environment, project):
    rules = overflowing(project, lambda path: call("Read", file_path=str(path)), "create a detailed summary")
    check_compaction(run_sealed([claude(TASK)], rules, claude_environment, context=19_500))


def test_opencode_compacts_after_an_overflow(run_sealed, opencode, project):
    rules = overflowing(project, lambda path: call("read", filePath=str(path)), "anchored summary")
    check_compaction(run_sealed([[*opencode, TASK]], [*rules, ("Generate a title", "Notes")], context=15_000))
