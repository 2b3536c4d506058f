import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rawcall import Agent
from rawcall.agent import McpConnection, McpError, McpServers, ToolResult

COMMAND = [sys.executable, str(Path(__file__).with_name("paged_server.py"))]


@pytest.fixture(scope="module", params=["stdio", "http"])
def connection(request):
    if request.param == "stdio":
        with McpConnection(COMMAND) as connection:
            yield connection
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen([*COMMAND, str(listener.fileno())], pass_fds=[listener.fileno()])
        try:
            entry = {
                "type": "http",
                "url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp",
                "headers": {"X-A": "1"},
            }
            with McpServers({"mcpServers": {"web": entry}}) as connection:
                yield connection
        finally:
            server.kill()
            server.wait()


def test_every_page_of_tools_is_listed(connection):
    assert [tool.name for tool in connection.tools] == ["math_add", "fail", "picture", "pid", "hang", "die"]


def test_results_and_errors_are_like_any_other_tools(connection, scripted, get_weather):
    emulator = scripted('[math_add(a=2, b=3), fail(), picture(), get_weather(city="Oslo")]', "Done.")
    events = Agent(emulator, [*connection.tools, get_weather]).stream("Go")
    assert [(event.status, event.text) for event in events if isinstance(event, ToolResult)] == [
        ("ok", "5"),
        ("error", "Error: McpError: the disk is full"),
        ("ok", "[image: not shown]"),
        ("ok", "sunny in Oslo"),
    ]


def test_the_connection_outlives_a_timeout(connection, scripted, results):
    impatient = Agent(scripted("[hang()]", "Done."), connection.tools, tool_timeout=0.2)
    impatient.run("Go")
    patient = Agent(scripted("[math_add(a=1, b=1)]", "Done."), connection.tools)
    patient.run("Go")
    assert "timed out" in results(impatient)[0] and results(patient) == ["2"]


def test_leaving_ends_the_server(scripted, results):
    async def use():
        async with McpConnection(COMMAND, prefix="my_") as connection:
            agent = Agent(scripted("[my_pid()]", "Done.", "[my_pid()]", "Done."), connection.tools)
            await agent.arun("Go")
        await agent.arun("Again")
        return results(agent)

    pid, afterwards = asyncio.run(use())
    assert "not open" in afterwards
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_a_server_that_dies_gives_error_results(scripted):
    with McpConnection(COMMAND) as connection:
        events = list(Agent(scripted("[die()]", "[pid()]", "It is gone."), connection.tools).stream("Go"))
    assert [event.status for event in events if isinstance(event, ToolResult)] == ["error", "error"]


@pytest.mark.parametrize(
    ("command", "timeout", "cause"),
    [
        ("./no-such-server --flag", 30, "no-such-server"),
        ([sys.executable, "-c", "raise SystemExit('no key is set')"], 30, "no key is set"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.3, "no answer in 0.3 seconds"),
    ],
)
def test_a_server_that_does_not_start_is_explained_in_one_line(command, timeout, cause):
    with pytest.raises(McpError, match=cause) as raised, McpConnection(command, connect_timeout=timeout):
        pass
    assert "\n" not in str(raised.value)
