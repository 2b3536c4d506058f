"""An MCP server's listing as tools, and its results as text."""

import copy
import json
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any

from rawcall.errors import RawcallError
from rawcall.tools import Tool, without_titles
from rawcall_parsers import Toolset

if TYPE_CHECKING:
    from mcp import types

_LONGEST_NAME = 64  # MCP allows 128 characters, and dots
_WORD = re.compile(r"\w+")

_log = logging.getLogger(__name__)


class McpTool(Tool):
    """A tool whose name the user did not choose, and which therefore gives way when two names are equal."""

    server_key = ""  # its server's name in a configuration file
    is_destructive = False  # by its server's word
    _marked: bool | None = None  # by the user's, which overrules the server's

    @property
    def needs_approval(self) -> bool:
        return self.is_destructive if self._marked is None else self._marked

    @needs_approval.setter
    def needs_approval(self, marked: bool | None) -> None:
        self._marked = marked


def is_marked_by_server(tool: Tool) -> bool:
    """Such a mark is advice. It gives way where the user has chosen to be asked about nothing."""
    return isinstance(tool, McpTool) and tool.is_destructive and tool._marked is None


class Listing:
    """A middleware for the SDK's client that keeps each listed tool as the server wrote it.

    The SDK refuses a whole page for one malformed tool, so it is shown a blank one in that tool's place.
    """

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self.is_open = True  # the SDK lists again by itself at times

    async def __call__(self, message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        page = await call_next(message)
        if message.method != "tools/list" or not isinstance(page.get("tools"), list):
            return page
        if self.is_open:
            self.entries += page["tools"]
        named = [entry for entry in page["tools"] if isinstance(entry, dict) and isinstance(entry.get("name"), str)]
        return page | {"tools": [_acceptable(entry, page, message.context.protocol_version) for entry in named]}


def _acceptable(entry: dict[str, Any], page: dict[str, Any], version: str) -> dict[str, Any]:
    from mcp import types
    from mcp_types.methods import validate_server_result

    try:
        types.Tool.model_validate(entry)
        validate_server_result("tools/list", version, page | {"tools": [entry]})
    except ValueError:
        return {"name": entry["name"], "inputSchema": {"type": "object"}}
    return entry


def make_tools(
    entries: Iterable[Any], caller: Callable[[str], Callable[..., Any]], prefix: str, server: str
) -> list[Tool]:
    """`caller(name)` gives the function that calls a tool. A tool that cannot be offered is left out."""
    tools = []
    for entry in entries:
        name = entry.get("name") if isinstance(entry, dict) else None
        try:
            if not isinstance(name, str) or not name:
                raise RawcallError("it has no name")
            tools.append(_make_tool(entry, caller(name), prefix))
        except (RawcallError, RecursionError) as error:
            _log.warning("the tool %.80r of the MCP server %s is left out: %s", name, server, error)
    return with_distinct_names(tools)


def _make_tool(entry: Mapping[str, Any], function: Callable[..., Any], prefix: str) -> Tool:
    hints = entry["annotations"] if isinstance(entry.get("annotations"), dict) else {}
    tool = McpTool(
        function,
        name=_plain_name(prefix + entry["name"]),
        description=entry.get("description") or "",
        parameters=without_titles(entry.get("inputSchema") or {"type": "object"}),
        read_only=True if hints.get("readOnlyHint") is True else None,  # false is the default, so it tells nothing
    )
    tool.needs_approval = None
    # The specification gives destructiveHint no meaning on a read-only tool, and some SDKs set it on every one.
    tool.is_destructive = hints.get("destructiveHint") is True and hints.get("readOnlyHint") is not True
    Toolset([tool.definition])
    return tool


def _plain_name(name: str, suffix: str = "") -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[: _LONGEST_NAME - len(suffix)] + suffix


def with_distinct_names(tools: Iterable[Tool]) -> list[Tool]:
    """MCP tools that share a name with any other tool get their server's key before it, or else a number after it."""
    distinct = list(tools)
    uses = Counter(tool.name for tool in distinct)
    taken = {tool.name for tool in distinct if uses[tool.name] == 1 or not isinstance(tool, McpTool)}
    for place, tool in enumerate(distinct):
        if isinstance(tool, McpTool) and uses[tool.name] > 1:
            stem = f"{tool.server_key}__{tool.name}" if tool.server_key else tool.name
            names = (_plain_name(stem, f"_{number}" if number > 1 else "") for number in count(1))
            distinct[place] = renamed = copy.copy(tool)
            renamed.name = next(name for name in names if name not in taken)
            taken.add(renamed.name)
    return distinct


def result_text(result: "types.CallToolResult") -> str:
    pieces = []
    words: set[str] = set()
    for block in result.content:
        holder = getattr(block, "resource", block)
        if (text := getattr(holder, "text", None)) is None:
            # A text model cannot read an image or a blob, but it should know that there was one.
            pieces.append(f"[{block.type}: {getattr(holder, 'uri', 'not shown')}]")
        elif text.strip():
            pieces.append(text)
            words.update(_words(text))
            with suppress(ValueError, RecursionError):
                words.update(_words(json.loads(text)))
    # The text is often a copy of the structured content, but may be only a summary of it.
    if (structured := result.structured_content) is not None and not (words and words.issuperset(_words(structured))):
        pieces.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(pieces)


def _words(value: Any) -> Iterator[str]:
    """Those of its values. Keys do not count, because SDKs wrap a plain result as `{"result": ...}`."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _words(member)
    elif value is not None:
        yield from _WORD.findall(str(value).lower())
