import codecs
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rawcall import Agent
from rawcall.errors import RequestError

VERSION_1 = Path(__file__).with_name("conversation_v1.json")


@pytest.fixture
def agent(scripted, get_weather):
    return Agent(scripted("Going on."), [get_weather])


def test_a_conversation_loads_back_whole(scripted, get_weather, agent, tmp_path):
    first = Agent(scripted('[get_weather(city="東京")]', "Sunny."), [get_weather], instructions="Be brief.")
    first.run("Weather?")
    first.save(tmp_path / "chat.json")
    agent.load(tmp_path / "chat.json")
    assert agent.history == first.history
    assert agent.run("And?").text == "Going on."


def test_an_empty_conversation_loads_back(agent, tmp_path):
    agent.save(tmp_path / "chat.json")
    agent.load(tmp_path / "chat.json")
    assert agent.history == ()


def test_a_version_1_file_is_read_and_written_unchanged(agent, tmp_path):
    agent.load(VERSION_1)
    assert agent.history[2].reasoning == "One city, one call."
    assert agent.history[2].function_call.arguments == {"city": "Zürich"}
    agent.save(tmp_path / "chat.json")
    assert (tmp_path / "chat.json").read_bytes() == VERSION_1.read_bytes()


def test_a_plain_list_loads_as_windows_saves_it(agent, tmp_path):
    messages = json.loads(VERSION_1.read_bytes())["messages"]
    (tmp_path / "list.json").write_bytes(
        codecs.BOM_UTF8 + json.dumps(messages, indent=1).replace("\n", "\r\n").encode()
    )
    agent.load(tmp_path / "list.json")
    assert [message.to_openai() for message in agent.history] == messages


def test_calls_that_a_loaded_conversation_ends_on_are_not_run(agent, get_weather, results):
    agent.history = json.loads(VERSION_1.read_bytes())["messages"][:3]
    assert agent.run("Hello?").text == "Going on."
    assert get_weather.cities == [] and "not run" in results(agent)[0]


def test_a_failed_save_leaves_the_old_file_and_nothing_else(agent, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    file = tmp_path / "chat.json"
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(RequestError, match="No space"):
        agent.save(file)
    assert file.read_text() == "old" and list(tmp_path.iterdir()) == [file]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the draft stays until the next save")
def test_a_kill_while_saving_leaves_the_old_file_and_nothing_else(tmp_path):
    file = tmp_path / "chat.json"
    file.write_text("old")
    program = (
        "import os, sys; from rawcall import Agent, Emulator, ScriptedBackend;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); Agent(Emulator(ScriptedBackend([]))).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, file]).returncode == -signal.SIGKILL
    assert file.read_text() == "old" and list(tmp_path.iterdir()) == [file]


def test_a_draft_that_was_left_goes_with_the_next_save(agent, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(os, "replace", lambda *_: None)
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        agent.save(tmp_path / "chat.json")
    assert len(list(tmp_path.glob(".rawcall-*"))) == 1
    agent.save(tmp_path / "chat.json")
    assert os.listdir(tmp_path) == ["chat.json"]


def test_of_two_agents_that_went_on_from_one_file_both_are_kept(scripted, tmp_path, caplog):
    file = tmp_path / "chat.json"
    file.write_bytes(VERSION_1.read_bytes())
    first, second = Agent(scripted("One.")), Agent(scripted("Two."))
    for agent in first, second:
        agent.load(file)
        agent.run("Go on")
    first.save(file)
    file.chmod(0o600)
    second.save(file)
    copy = tmp_path / "chat-2.json"
    assert b"Two." in file.read_bytes() and b"One." in copy.read_bytes() and str(copy) in caplog.text
    assert copy.stat().st_mode & 0o777 == 0o600
    second.save(file)
    first.save(file, overwrite=True)
    assert b"One." in file.read_bytes() and sorted(tmp_path.iterdir()) == [copy, file]


def test_a_name_may_be_as_long_as_the_system_allows_and_no_longer(agent, tmp_path):
    agent.save(tmp_path / ("a" * 255))
    for action in agent.save, agent.load:
        with pytest.raises(RequestError, match="too long"):
            action(tmp_path / ("a" * 300))


def test_saving_keeps_a_link_and_the_files_permissions(agent, tmp_path):
    file, link = tmp_path / "chat.json", tmp_path / "link.json"
    file.touch(0o600)
    link.symlink_to(file)
    agent.save(link)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600 and file.read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"version": 2, "messages": []}', "version 2"), ("[{", "not JSON"), ("{}", "neither"), ("[1]", r"messages\[0\]")],
)
def test_a_bad_file_is_refused_and_the_history_kept(agent, tmp_path, content, cause):
    agent.load(VERSION_1)
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(RequestError, match=cause):
        agent.load(tmp_path / "bad.json")
    assert len(agent.history) == 5
