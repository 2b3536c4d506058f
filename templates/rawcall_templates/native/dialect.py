"""A model's own way with tools: its template lists them and replays calls and results, and it writes its own calls."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rawcall_parsers import Toolset
from rawcall_parsers.errors import RequestError
from rawcall_templates.dialects import CallLike, Dialect, ReplyParser
from rawcall_templates.layout import Layout
from rawcall_templates.messages import Message
from rawcall_templates.native.conversation import Conversation
from rawcall_templates.native.frames import Frames
from rawcall_templates.native.habits import Habits
from rawcall_templates.native.reader import OWN_FORMAT, NativeParser
from rawcall_templates.native.spelling import Spelling
from rawcall_templates.native.syntax import CallSyntax
from rawcall_templates.prompt_writer import ToolPlaces, offered
from rawcall_templates.sandbox import TemplateStoppedError


@dataclass(frozen=True, eq=False, repr=False)
class NativeDialect(Dialect):
    layout: Layout
    habits: Habits
    spelling: Spelling
    frames: Frames

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    @property
    def syntax(self) -> CallSyntax:
        return self.spelling.syntax

    @property
    def stops(self) -> tuple[str, ...]:
        return self.frames.stops

    def stops_with(self, layout_stops: Sequence[str]) -> tuple[str, ...]:
        """A tag that ends a turn in one place may be part of a call in another, so the layout's own are left out."""
        return self.stops

    def spell_call(self, name: str, arguments: Mapping[str, Any]) -> str:
        return self.syntax.spell(name, arguments, number=self.spelling.first_number)

    def spell_calls(self, calls: Iterable[CallLike]) -> str:
        numbered = enumerate(calls, self.spelling.first_number)
        return self.enclose(self.syntax.spell(call.name, call.arguments, number=number) for number, call in numbered)

    def opening(self, names: Collection[str]) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.spelling.triggers(names))))

    def parser(self, tools: Toolset, reasoning_open: bool) -> ReplyParser:
        if self.format != OWN_FORMAT:
            return super().parser(tools, reasoning_open)
        return NativeParser(self.spelling, self.frames, self.layout.thinking, tools, reasoning_open)

    def render(
        self, messages: Sequence[Message], tools: ToolPlaces, answer_format: str, note: str, thinking: bool | None
    ) -> str:
        """All the tools stand wherever the template puts them. `answer_format` is escaped already."""
        listed, conversation = offered(tools), self._conversation

        def attempt(plain: bool) -> str:
            values = tool_values(conversation.definitions(listed, plain)) if listed else {}
            turns = conversation.messages(messages, bool(listed), answer_format, note)
            return self.layout.render(turns, thinking, **values)

        try:
            return attempt(plain=False)
        except TemplateStoppedError:
            raise
        except RequestError as error:
            try:  # some templates walk through a schema, and know only its simplest forms
                return attempt(plain=True)
            except RequestError:
                raise RequestError(f"{error}; the dialects python and json ask less of a template") from None

    @cached_property
    def _conversation(self) -> Conversation:
        return Conversation(self.layout, self.habits, self.frames)


def tool_values(definitions: list[dict[str, Any]]) -> dict[str, Any]:
    """The variables under which templates look for tools."""
    return {
        "tools": definitions,
        "functions": json.dumps([tool["function"] for tool in definitions], ensure_ascii=False),
    }
