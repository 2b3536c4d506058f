import asyncio
import codecs
import copy
import json
import logging
import sys
from pathlib import Path

import pytest

from rawcall import Agent, Tool
from rawcall.agent import McpConnection, McpError, McpServers
from rawcall.agent.mcp import split_command

SCRIPT = str(Path(__file__).with_name("untidy_server.py"))
ENTRY = {"command": sys.executable, "args": [SCRIPT]}
IMAGE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}


@pytest.fixture(scope="module")
def tools():
    with McpConnection([sys.executable, SCRIPT]) as connection:
        yield {tool.name: tool for tool in connection.tools}


def call(tool, **arguments):
    return asyncio.run(tool.function(**arguments))


def test_a_bad_tool_is_left_out_with_a_warning_and_an_untidy_one_kept(caplog):
    with McpConnection([sys.executable, SCRIPT]) as connection:
        assert [tool.name for tool in connection.tools] == ["whoami", "echo", "a_b", "a_b_2", "wipe", "look"]
        assert [call(tool).strip() for tool in connection.tools[2:4]] == ["a.b", "a_b"]
    broken, nameless = (record.message for record in caplog.records if record.name.startswith("rawcall"))
    assert "'broken'" in broken and "no name" in nameless


def test_a_stray_line_is_not_shown_as_a_traceback(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    with McpConnection([sys.executable, SCRIPT]):
        assert "Traceback" not in capsys.readouterr().err


def test_a_destructive_tool_needs_approval(tools):
    assert [name for name, tool in tools.items() if tool.needs_approval] == ["wipe"]


def test_a_servers_word_that_a_tool_only_reads_is_passed_on(tools):
    declared = {name: tool.definition["function"].get("read_only") for name, tool in tools.items()}
    assert {name: word for name, word in declared.items() if word is not None} == {"look": True}


@pytest.mark.parametrize(
    ("mark", "options", "runs", "warns"),
    [
        (None, {"approve": lambda call: False, "ask_below": 0}, False, False),
        (None, {}, True, True),
        (True, {}, False, True),
        (False, {"approve": lambda call: False, "ask_below": 0}, True, False),
    ],
)
def test_the_servers_mark_binds_an_agent_that_can_ask_and_the_users_any(
    tools, scripted, results, caplog, mark, options, runs, warns
):
    wipe = copy.copy(tools["wipe"])
    if mark is not None:
        wipe.needs_approval = mark
    agent = Agent(scripted("[wipe()]", "Done."), [wipe], **options)
    agent.run("Wipe it")
    assert (results(agent)[0].strip() == "wipe", "approve" in caplog.text) == (runs, warns)


def text(value):
    return {"type": "text", "text": value}


@pytest.mark.parametrize(
    ("content", "structured", "shown"),
    [
        ([], {"n": 7}, '{"n": 7}'),
        ([text(" ")], {"n": 7}, '{"n": 7}'),
        ([IMAGE], {"n": 7}, '[image: not shown]\n{"n": 7}'),
        ([text("Found one.")], {"n": 7}, 'Found one.\n{"n": 7}'),
        ([text('{"to":"Z\\u00fcrich"}')], {"to": "Zürich"}, '{"to":"Z\\u00fcrich"}'),
        ([text("7 bolts")], {"result": "7 bolts"}, "7 bolts"),
    ],
)
def test_structured_content_reaches_the_model_unless_the_text_holds_it(tools, content, structured, shown):
    assert call(tools["echo"], result={"content": content, "structuredContent": structured}) == shown


def test_an_mcp_tool_gives_way_to_a_function_of_the_same_name(tools, scripted, results):
    agent = Agent(scripted("[whoami(), whoami_2()]", "Done."), [tools["whoami"], Tool(lambda: "me", name="whoami")])
    agent.run("Who?")
    assert results(agent) == ["me", "whoami "] and tools["whoami"].name == "whoami"


def test_the_servers_of_a_file_are_started_and_their_equal_names_told_apart(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("GUEST", "Ada")
    servers = {
        "home": ENTRY | {"env": {"WHO": "${GUEST}"}},
        "work pc": {"type": "stdio", "command": sys.executable, "args": [SCRIPT, "${NOT_SET:-C:\\data}", 8]},
        "off": {"command": "./no-such-server", "disabled": True},
        "gone": {"command": "./no-such-server"},
        "keyless": ENTRY | {"env": {"KEY": "${NOT_SET}"}},
        "old": {"type": "sse", "url": "not used"},
    }
    path = tmp_path / "mcp.json"
    path.write_bytes(codecs.BOM_UTF8 + json.dumps({"mcpServers": servers}, indent=1).replace("\n", "\r\n").encode())
    with McpServers(path) as opened:
        tools = {tool.name: tool for tool in opened.tools}
        assert call(tools["home__whoami"]) == "whoami Ada"
        assert call(tools["work_pc__whoami"]) == "whoami  C:\\data 8"
    assert all(cause in caplog.text for cause in ("'gone'", "'NOT_SET'", "'sse'")) and "'off'" not in caplog.text
    with pytest.raises(McpError, match="not open"):
        call(tools["home__whoami"])


def test_a_dict_does_as_well_as_a_file_and_async_too():
    async def names():
        async with McpServers({"servers": {"only": ENTRY}}) as opened:
            return [tool.name for tool in opened.tools]

    assert asyncio.run(names())[0] == "whoami"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{,}", "not JSON"),
        ("[]", "mcpServers"),
        ('{"mcpServers": {"a": {}}}', "'a': it has neither"),
        ('{"mcpServers": {"a": {"command": "x", "args": "-v"}}}', "'a': args"),
    ],
)
def test_a_file_with_no_usable_server_says_why(tmp_path, content, cause):
    (tmp_path / "mcp.json").write_text(content)
    with pytest.raises(McpError, match=cause), McpServers(tmp_path / "mcp.json"):
        pass


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"C:\Python\python.exe C:\O'Neil\s.py", [r"C:\Python\python.exe", r"C:\O'Neil\s.py"]),
        (
            r'"C:\Program Files\s.exe" --root=D:\ \\nas\files',
            [r"C:\Program Files\s.exe", "--root=D:\\", r"\\nas\files"],
        ),
        (r"python .\server.py", ["python", r".\server.py"]),
        (r"venv\Scripts\python.exe s.py", [r"venv\Scripts\python.exe", "s.py"]),
        (r"/opt/my\ tools/s 'a b' #1", ["/opt/my tools/s", "a b", "#1"]),
    ],
)
def test_a_windows_command_line_keeps_its_backslashes(line, words):
    assert split_command(line) == words
