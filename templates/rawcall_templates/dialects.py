"""How calls are spelled. The prompt, the decoding grammar and the parser all follow these."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from rawcall_parsers import Event, ParseResult, StreamParser, Toolset, parse
from rawcall_parsers.names import is_tool_name
from rawcall_templates.phrasing import constant

_BARE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")

REASONING_OPENERS = ("<think>", "[THINK]")
REASONING_CLOSERS = ("</think>", "[/THINK]")
# The parser knows every dialect, so a result may imitate none of them.
CALL_MARKERS = ("<tool_call>", "</tool_call>", "[TOOL_CALLS]")
PYTHON_CALL_START = r"\[(?<!\w\[)(?=\s*+[\w.-]++\()"  # but not a subscript, as in `items[len(items)]`


class CallLike(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def arguments(self) -> Mapping[str, Any]: ...


class ReplyParser(Protocol):
    """What is used of `StreamParser`."""

    @property
    def in_call(self) -> bool: ...

    def feed(self, chunk: str) -> list[Event]: ...

    def close(self) -> list[Event]: ...


def spell_value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def spell_name(key: str) -> str:
    """A key as it is written before `=` or `:`, in quotes only where it needs them."""
    return key if _BARE_KEY.fullmatch(key) else spell_value(key)


@dataclass(frozen=True)
class Dialect:
    name: str
    format: str  # the parser's name for it
    opener: str
    separator: str  # empty where a reply has one call at most
    closer: str

    @property
    def stops(self) -> tuple[str, ...]:
        """What a model writes when it begins to invent a result."""
        return tuple(constant("markers", "result_openers"))

    def stops_with(self, layout_stops: Sequence[str]) -> tuple[str, ...]:
        return (*layout_stops, *self.stops)

    def opening(self, names: Collection[str]) -> re.Pattern[str]:
        """Finds where a model that writes freely begins a call of one of these tools."""
        if self.format != "python":
            return re.compile(re.escape(self.opener.removesuffix("[").strip()))
        # A bracket is common in prose, so only a reply that starts with one may get the name wrong.
        return re.compile(rf"\[\s?(?:{'|'.join(map(re.escape, names))})\(|\A\s*\[[\w.-]+\(")

    def call_markers(self, names: Collection[str]) -> tuple[str, ...]:
        """What prose may not hold where it must not become a call."""
        return CALL_MARKERS

    def parser(self, tools: Toolset, reasoning_open: bool) -> ReplyParser:
        """For one reply. Without tools, nothing in it is a call."""
        return StreamParser(tools, reasoning_open=reasoning_open, formats=None if tools else ())

    def read(self, text: str, tools: Toolset) -> ParseResult:
        return parse(text, tools, reasoning_open=False)

    @property
    def written_opener(self) -> str:
        """In a prompt SentencePiece adds the space after a control token, but in a reply the model may write it."""
        return self.opener.replace("][", "] [")

    @property
    def link(self) -> str:
        """The separator up to its last space, which belongs to the token after it."""
        return self.separator.rstrip()

    def call_prefix(self, written: str) -> str:
        """What stands between a reply's reasoning or prose and its first call."""
        return "\n" if written[-1:].strip() else ""

    def prose_prefix(self, written: str) -> str | None:
        """What is left to write before prose. None if prose has no frame, which would keep calls out of it."""
        return None

    def as_reply(self, step: str) -> str:
        """A reply with one call, from a call that was written up to the closer or the link."""
        ending = self.link if step.endswith(self.link) else self.closer
        return self.enclose([step.removeprefix(self.opener).removesuffix(ending).strip()])

    def spell_call(self, name: str, arguments: Mapping[str, Any]) -> str:
        """One call, without the opener and the closer."""
        if self.format != "python":
            return spell_value({"name": name, "arguments": dict(arguments)})
        pairs = ", ".join(f"{spell_name(key)}={spell_value(value)}" for key, value in arguments.items())
        # A past call may have any name, and `INST]` would make a marker of the opener.
        return f"{name if is_tool_name(name) else spell_value(name)}({pairs})"

    def spell_calls(self, calls: Iterable[CallLike]) -> str:
        return self.enclose(self.spell_call(call.name, call.arguments) for call in calls)

    def enclose(self, spelled_calls: Iterable[str]) -> str:
        joined = self.separator.join(spelled_calls)
        return f"{self.opener}{joined}{self.closer}" if joined else ""


DIALECTS: Mapping[str, Dialect] = {
    "python": Dialect("python", "python", "[", ", ", "]"),
    "json": Dialect("json", "tagged", "<tool_call>\n", "\n</tool_call>\n<tool_call>\n", "\n</tool_call>"),
    # SentencePiece adds the space that follows the control token. A model that writes the opener writes that space.
    "mistral": Dialect("mistral", "mistral", "[TOOL_CALLS][", ", ", "]"),
}
