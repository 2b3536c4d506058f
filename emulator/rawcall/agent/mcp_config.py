"""The servers of an `mcpServers` file, as desktop assistants, editors and coding agents keep it."""

import json
import logging
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from rawcall.agent.mcp import McpConnection, McpError
from rawcall.agent.mcp_tools import McpTool, with_distinct_names
from rawcall.agent.threads import in_thread
from rawcall.output import faults
from rawcall.tools import Tool

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}")
_HTTP_TYPES = ("http", "streamable-http", "streamable_http", "streamableHttp")

_log = logging.getLogger(__name__)


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: str | None = None
    command: str | None = None
    args: list[str] | None = None
    env: dict[str, str | bool] | None = None
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] | None = None


class McpServers:
    """Every server of a configuration file, or of its content as a dict. Open it with `with` or `async with`.

    A server that cannot be used is left out with a warning, unless that leaves none.
    """

    def __init__(self, config: str | PathLike[str] | Mapping[str, Any], *, connect_timeout: float = 30.0) -> None:
        self._source = "the MCP configuration" if isinstance(config, Mapping) else str(config)
        document = config if isinstance(config, Mapping) else _read_json(Path(config).expanduser())
        entries = document.get("mcpServers", document.get("servers")) if isinstance(document, Mapping) else None
        if not isinstance(entries, Mapping):
            raise McpError(f'{self._source} has no "mcpServers" object, with an entry for each server')
        self._entries = {key: entry for key, entry in entries.items() if not _is_disabled(entry)}
        self._connect_timeout = connect_timeout
        self._stack = ExitStack()
        self._tools: list[Tool] | None = None

    @property
    def tools(self) -> list[Tool]:
        if self._tools is None:
            raise McpError("the MCP servers are not open: use their tools inside `with McpServers(...)`")
        return list(self._tools)

    def __enter__(self) -> Self:
        if self._tools is not None:
            raise McpError("these MCP servers are already open")
        try:
            self._tools = with_distinct_names(self._connect())
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self._tools is not None:
            raise McpError("these MCP servers are already open")
        try:
            return await in_thread(self.__enter__)
        except BaseException:
            await in_thread(self.close)
            raise

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.close)

    def close(self) -> None:
        self._tools = None
        self._stack.close()

    def _connect(self) -> list[Tool]:
        started, failures = {}, {}
        for key, entry in self._entries.items():  # all are started before any is waited for
            try:
                connection = _connection(entry, self._connect_timeout)
                self._stack.callback(connection.close)
                connection.start()
                started[key] = connection
            except McpError as error:
                failures[key] = error
        tools = []
        for key, connection in started.items():
            try:
                for tool in connection.tools:
                    assert isinstance(tool, McpTool)
                    tool.server_key = key
                    tools.append(tool)
            except McpError as error:
                failures[key] = error
        if failures and len(failures) == len(self._entries):
            causes = "; ".join(f"{key!r}: {error}" for key, error in failures.items())
            raise McpError(f"no server of {self._source} can be used: {causes}")
        for key, failure in failures.items():
            _log.warning("the server %r of %s is left out: %s", key, self._source, failure)
        return list(tools)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise McpError(f"cannot read {path}: {error.strerror}") from None
    except (RecursionError, ValueError) as error:
        raise McpError(f"{path} is not JSON: {error}") from None


def _is_disabled(entry: Any) -> bool:
    return isinstance(entry, Mapping) and (entry.get("disabled") is True or entry.get("enabled") is False)


def _connection(written: Any, timeout: float) -> McpConnection:
    if not isinstance(written, Mapping):
        raise McpError("its entry is not an object")
    try:
        entry = _Entry.model_validate(written)
    except ValidationError as error:
        raise McpError(": ".join(faults(error)[0])) from None
    if entry.type not in (None, "stdio", *_HTTP_TYPES):
        raise McpError(f"its type is {entry.type!r:.40}, and only stdio and http are supported")
    if entry.url and (entry.type in _HTTP_TYPES or not entry.command):
        if not re.match(r"https?://", url := _expand(entry.url)):
            raise McpError("its url must begin with http:// or https://")
        headers = {name: _expand(value) for name, value in (entry.headers or {}).items()}
        return McpConnection(url, headers=headers, connect_timeout=timeout)
    if not entry.command:
        raise McpError("it has neither a command nor a url")
    command = _expand(entry.command)
    # Some programs take a whole command line there.
    is_line = entry.args is None and not os.path.exists(command)
    return McpConnection(
        command if is_line else [command, *map(_expand, entry.args or ())],
        env={name: _expand(value) for name, value in (entry.env or {}).items()},
        cwd=entry.cwd and _expand(entry.cwd),
        connect_timeout=timeout,
    )


def _expand(text: str | bool) -> str:
    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in os.environ:
            raise McpError(f"it uses the variable {name!r:.60}, which is not set")
        return os.environ.get(name) or default or ""

    return json.dumps(text) if isinstance(text, bool) else _VARIABLE.sub(value, text)
