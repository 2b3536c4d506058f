"""An MCP server, made with the official SDK, that lists one tool a page. It serves HTTP if given a socket's number."""

import os
import socket
import sys

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
TOOLS = [
    types.Tool(name="math.add", description="Add two numbers.", input_schema=NUMBERS),
    *(types.Tool(name=name, input_schema={"type": "object"}) for name in ("fail", "picture", "pid", "hang", "die")),
]


def text(value, **fields):
    return types.CallToolResult(content=[types.TextContent(type="text", text=str(value))], **fields)


async def list_tools(context, params):
    page = int(params.cursor) if params and params.cursor else 0
    return types.ListToolsResult(tools=[TOOLS[page]], next_cursor=str(page + 1) if page + 1 < len(TOOLS) else None)


async def call_tool(context, params):
    match params.name:
        case "math.add":
            return text(params.arguments["a"] + params.arguments["b"])
        case "fail":
            return text("the disk is full", is_error=True)
        case "picture":
            return types.CallToolResult(content=[types.ImageContent(type="image", data="aGk=", mime_type="image/png")])
        case "pid":
            return text(os.getpid())
        case "hang":
            await anyio.sleep_forever()
    return os._exit(1)


server = Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if sys.argv[1:]:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    anyio.run(serve_stdio)
