"""Use the tools of an MCP server. Needs the `mcp` extra.

python examples/mcp_tools.py [MODEL]
"""

import sys
from pathlib import Path

from rawcall import Agent, Emulator
from rawcall.agent import McpConnection, ToolResult


def show(result: ToolResult) -> None:
    print(f"{result.call.name}({result.call.arguments_json}) -> {result.text}")


def main(emulator: Emulator) -> None:
    with McpConnection([sys.executable, str(Path(__file__).with_name("mcp_server.py"))]) as warehouse:
        agent = Agent(emulator, tools=warehouse.tools, on_result=show)
        print(agent.run("How many bolts are in stock?").text)


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
