"""A connection to an MCP server."""

import asyncio
import concurrent.futures
import importlib.util
import logging
import re
import shlex
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TextIO, cast

from rawcall.agent.mcp_tools import Listing, make_tools, result_text
from rawcall.agent.threads import LoopThread, in_thread
from rawcall.errors import RawcallError
from rawcall.tools import Tool

if TYPE_CHECKING:
    from mcp import Client

_MOST_PAGES = 1000
_WINDOWS_PATH = re.compile(r"""(?:^|[\s"'=])(?:[A-Za-z]:|\.\.?|%\w+%|\\)\\\w|\\\w[^\s"']*\.(?:exe|cmd|bat)\b""")

# The SDK logs a traceback for each stray line that a server prints, and goes on. Python shows a record that has
# no handler at all, so this one keeps those off the terminal of a program that has not set up logging.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpError(RawcallError):
    """An MCP server cannot be reached, or one of its tools reported an error."""


class McpConnection:
    """A connection to an MCP server: a command to start, or an http(s) URL. Open it with `with` or `async with`."""

    def __init__(
        self,
        server: str | Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        headers: Mapping[str, str] | None = None,
        prefix: str = "",
        connect_timeout: float = 30.0,
    ) -> None:
        self._url = server if isinstance(server, str) and re.match(r"https?://", server) else None
        if isinstance(server, str):
            self._command = [server] if self._url else split_command(server)
        else:
            self._command = [str(word) for word in server]
        if not self._command:
            raise McpError("the MCP command is empty")
        self._env = dict(env or {})
        self._cwd = cwd
        self._headers = dict(headers or {})
        self._prefix = prefix
        self._connect_timeout = connect_timeout
        self._link: _Link | None = None

    @property
    def label(self) -> str:
        """The program or the URL. A command's arguments, and a URL's query and user part, often hold keys."""
        return without_secrets(self._url) if self._url else self._command[0]

    @property
    def tools(self) -> list[Tool]:
        return list(self._open_link().tools.result())

    def __enter__(self) -> Self:
        self.start()
        try:
            self._open_link().tools.result()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        self.start()
        try:
            await in_thread(self._open_link().tools.result)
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

    def start(self) -> None:
        """Begin to connect, without waiting. `tools` waits for the outcome."""
        if importlib.util.find_spec("mcp") is None:
            raise McpError("MCP needs an extra: pip install 'rawcall[mcp]'")
        if self._link:
            raise McpError("this MCP connection is already open")
        link = self._link = _Link()
        link.loop.submit(self._hold(link))

    async def _hold(self, link: "_Link") -> None:
        """Keep the connection open until cancelled. The SDK must be entered and left by one task."""
        link.holder = asyncio.current_task()
        # The server's log stays off the terminal, and explains a failure to start.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(None) as deadline, AsyncExitStack() as stack:
                    listing = Listing()
                    client = await self._client(stack, cast(TextIO, log), listing)
                    deadline.reschedule(asyncio.get_running_loop().time() + self._connect_timeout)
                    await stack.enter_async_context(client)
                    await _list_tools(client)
                    listing.is_open = False
                    deadline.reschedule(None)
                    tools = make_tools(listing.entries, partial(self._caller, client), self._prefix, self.label)
                    link.tools.set_result(tools)
                    await asyncio.Event().wait()
            except Exception as error:
                if not link.tools.done():  # later on, the calls report a broken connection
                    log.seek(0)
                    link.tools.set_exception(self._unreachable(error, log.read()))

    async def _client(self, stack: AsyncExitStack, log: TextIO, listing: Listing) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if self._url is None:
            program, *arguments = self._command
            process = StdioServerParameters(command=program, args=arguments, env=self._env, cwd=self._cwd)
            return Client(stdio_client(process, log), middleware=[listing])
        # No read timeout: how long a call may take is the agent's to say.
        http = httpx2.AsyncClient(headers=self._headers, timeout=httpx2.Timeout(self._connect_timeout, read=None))
        await stack.enter_async_context(http)
        transport = streamable_http_client(self._url, http_client=http, keep_open_on_network_error=True)
        return Client(transport, middleware=[listing])

    def _caller(self, client: "Client", name: str) -> Callable[..., Awaitable[str]]:
        async def call(**arguments: Any) -> str:
            result = await asyncio.wrap_future(self._open_link().loop.submit(client.call_tool(name, arguments)))
            if result.is_error:
                raise McpError(result_text(result))
            return result_text(result)

        return call

    def _unreachable(self, error: BaseException, log: str) -> McpError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        timed_out = isinstance(error, TimeoutError)
        cause = f"no answer in {self._connect_timeout:g} seconds" if timed_out else str(error) or type(error).__name__
        if lines := log.strip().splitlines():
            cause += f"; its last words: {lines[-1][:200]!r}"
        return McpError(f"cannot connect to the MCP server {self.label}: {' '.join(cause.split())}")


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


async def _list_tools(client: "Client") -> None:
    cursor = None
    for _ in range(_MOST_PAGES):
        if not (cursor := (await client.list_tools(cursor=cursor)).next_cursor):
            return
    raise McpError(f"its list of tools does not end within {_MOST_PAGES} pages")


def split_command(line: str) -> list[str]:
    """As a POSIX shell splits it, except that in a Windows command line a backslash is an ordinary character."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32" or _WINDOWS_PATH.search(line):
        words.escape = ""
        if not re.search(r"(^|[\s=])'", line):  # an apostrophe inside a name opens no quotation
            words.quotes = '"'
    try:
        return list(words)
    except ValueError as error:
        raise McpError(f"cannot read the MCP command: {error}") from None


def without_secrets(url: str) -> str:
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)
