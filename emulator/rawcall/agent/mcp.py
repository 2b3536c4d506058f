"""The tools of an MCP server."""

import asyncio
import concurrent.futures
import importlib.util
import json
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Self, TextIO, cast

from rawcall.agent.threads import LoopThread, in_thread
from rawcall.errors import RawcallError
from rawcall.tools import Tool, without_titles

if TYPE_CHECKING:
    from mcp import Client, types

_MOST_PAGES = 1000


class McpError(RawcallError):
    """An MCP server cannot be reached, or one of its tools reported an error."""


class McpConnection:
    """A connection to an MCP server: a command to start, or an http(s) URL. Open it with `with` or `async with`."""

    def __init__(
        self,
        server: str | Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        prefix: str = "",
        connect_timeout: float = 30.0,
    ) -> None:
        self._url = server if isinstance(server, str) and re.match(r"https?://", server) else None
        try:
            self._command = shlex.split(server) if isinstance(server, str) else [str(word) for word in server]
        except ValueError as error:
            raise McpError(f"cannot read the MCP command: {error}") from None
        if not self._command:
            raise McpError("the MCP command is empty")
        self._env = dict(env or {})
        self._headers = dict(headers or {})
        self._prefix = prefix
        self._connect_timeout = connect_timeout
        self._link: _Link | None = None

    @property
    def tools(self) -> list[Tool]:
        return list(self._open_link().tools.result())

    def __enter__(self) -> Self:
        link = self._start()
        try:
            link.tools.result()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        link = self._start()
        try:
            await in_thread(link.tools.result)
        except BaseException:
            await in_thread(self.close)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.close)

    def close(self) -> None:
        """Disconnect, and wait until a server that was started here has ended."""
        link, self._link = self._link, None
        if link:
            link.loop.submit(link.end()).result()

    def _open_link(self) -> "_Link":
        if self._link is None:
            raise McpError("the MCP connection is not open: use its tools inside `with McpConnection(...)`")
        return self._link

    def _start(self) -> "_Link":
        if importlib.util.find_spec("mcp") is None:
            raise McpError("MCP needs an extra: pip install 'rawcall[mcp]'")
        if self._link:
            raise McpError("this MCP connection is already open")
        link = self._link = _Link()
        link.loop.submit(self._hold(link))
        return link

    async def _hold(self, link: "_Link") -> None:
        """Keep the connection open until cancelled. The SDK must be entered and left by one task."""
        link.holder = asyncio.current_task()
        # The server's log stays off the terminal, and explains a failure to start.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(None) as deadline, AsyncExitStack() as stack:
                    client = await self._client(stack, cast(TextIO, log))
                    deadline.reschedule(asyncio.get_running_loop().time() + self._connect_timeout)
                    await stack.enter_async_context(client)
                    tools = [self._tool(client, listed) for listed in await _list_tools(client)]
                    deadline.reschedule(None)
                    link.tools.set_result(tools)
                    await asyncio.Event().wait()
            except Exception as error:
                if not link.tools.done():  # later on, the calls report a broken connection
                    log.seek(0)
                    link.tools.set_exception(self._unreachable(error, log.read()))

    async def _client(self, stack: AsyncExitStack, log: TextIO) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if self._url is None:
            program, *arguments = self._command
            return Client(stdio_client(StdioServerParameters(command=program, args=arguments, env=self._env), log))
        # No read timeout: how long a call may take is the agent's to say.
        http = httpx2.AsyncClient(headers=self._headers, timeout=httpx2.Timeout(self._connect_timeout, read=None))
        await stack.enter_async_context(http)
        return Client(streamable_http_client(self._url, http_client=http, keep_open_on_network_error=True))

    def _tool(self, client: "Client", listed: "types.Tool") -> Tool:
        async def call(**arguments: Any) -> str:
            running = self._open_link().loop.submit(client.call_tool(listed.name, arguments))
            result = await asyncio.wrap_future(running)
            if result.is_error:
                raise McpError(_as_text(result))
            return _as_text(result)

        name = re.sub(r"[^A-Za-z0-9_-]", "_", self._prefix + listed.name)[:64]  # MCP allows dots, and 128 characters
        return Tool(
            call, name=name, description=listed.description or "", parameters=without_titles(listed.input_schema)
        )

    def _unreachable(self, error: BaseException, log: str) -> McpError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        timed_out = isinstance(error, TimeoutError)
        cause = f"no answer in {self._connect_timeout:g} seconds" if timed_out else str(error) or type(error).__name__
        if lines := log.strip().splitlines():
            cause += f"; its last words: {lines[-1][:200]!r}"
        # A URL's query and user part, and a command's arguments, often hold keys.
        server = re.sub(r"(?<=//)[^/]*@|\?.*", "", self._url) if self._url else self._command[0]
        return McpError(f"cannot connect to the MCP server {server}: {' '.join(cause.split())}")


class _Link:
    """An open connection has a loop of its own, so that agents on any loop or thread can share it."""

    def __init__(self) -> None:
        self.loop = LoopThread()
        self.tools: concurrent.futures.Future[list[Tool]] = concurrent.futures.Future()
        self.holder: asyncio.Task[Any] | None = None

    async def end(self) -> None:
        if self.holder and self.holder.cancel():
            await asyncio.wait([self.holder])
        self.tools.cancel()


async def _list_tools(client: "Client") -> list["types.Tool"]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise McpError(f"its list of tools does not end within {_MOST_PAGES} pages")


def _as_text(result: "types.CallToolResult") -> str:
    pieces = []
    for block in result.content:
        holder = getattr(block, "resource", block)
        # A text model cannot read an image or a blob, but it should know that there was one.
        pieces.append(getattr(holder, "text", f"[{block.type}: {getattr(holder, 'uri', 'not shown')}]"))
    if not pieces and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(pieces)
