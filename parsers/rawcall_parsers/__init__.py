"""Finds tool calls in a model's text, whatever format it used."""

from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.events import Call, Event, ParseResult, Problem, Reasoning, Text
from rawcall_parsers.stream import StreamParser, parse
from rawcall_parsers.toolset import Toolset, ToolSpec

Tool = ToolSpec  # inside the project it has a name of its own, since `rawcall.Tool` is another class

__all__ = [
    "Call",
    "Event",
    "ParseResult",
    "Problem",
    "Reasoning",
    "StreamParser",
    "Text",
    "Tool",
    "ToolDefinitionError",
    "Toolset",
    "parse",
]
