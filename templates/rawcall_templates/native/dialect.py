"""A model's own way with tools: its template lists them and replays calls and results, and it writes its own calls."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rawcall_parsers import Call, ParseResult, Problem, Reasoning, Text, Toolset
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

    def needs_any(self, tokens: Sequence[str]) -> bool:
        """Whether one of these tokens is part of how calls are spelled."""
        spelled = repr(self.spelling)
        return any(token.strip() and token in spelled for token in tokens)

    def stops_with(self, layout_stops: Sequence[str]) -> tuple[str, ...]:
        """A tag that ends a turn in one place may be part of a call in another, so the layout's own are left out."""
        return self.stops

    def spell_call(self, name: str, arguments: Mapping[str, Any]) -> str:
        return self.syntax.spell(name, arguments, number=self.spelling.first_number)

    def spell_calls(self, calls: Iterable[CallLike]) -> str:
        numbered = enumerate(calls, self.spelling.first_number)
        return self.enclose(self.syntax.spell(call.name, call.arguments, number=number) for number, call in numbered)

    def opening(self, names: Collection[str]) -> re.Pattern[str]:
        return re.compile(rf"\s*(?:{'|'.join(map(re.escape, self.spelling.triggers(names)))})")

    def call_markers(self, names: Collection[str]) -> tuple[str, ...]:
        return (*super().call_markers(names), *self.spelling.triggers(names))

    def parser(self, tools: Toolset, reasoning_open: bool) -> ReplyParser:
        if self.format != OWN_FORMAT:
            return super().parser(tools, reasoning_open)
        return NativeParser(self.spelling, self.frames, self.layout.thinking, tools, reasoning_open)

    def read(self, text: str, tools: Toolset) -> ParseResult:
        parser = self.parser(tools, reasoning_open=False)
        events = [*parser.feed(text), *parser.close()]
        return ParseResult(
            "".join(event.text for event in events if isinstance(event, Text)),
            "".join(event.text for event in events if isinstance(event, Reasoning)),
            [event for event in events if isinstance(event, Call)],
            [event for event in events if isinstance(event, Problem)],
        )

    @property
    def written_opener(self) -> str:
        return self.opener

    def call_prefix(self, written: str) -> str:
        space = self.spelling.opener.removesuffix(self.opener)
        if self._ends_reasoning(written):
            return _rest_of(self.frames.before_reasoned_call.lstrip(), written)
        later = self.frames.before_later_call
        return _rest_of(space if later is None or not written else later, written)

    def prose_prefix(self, written: str) -> str | None:
        frames = self.frames
        if not (frames.before_prose + frames.after_prose).strip():
            return None
        return _rest_of(frames.before_prose, written)

    def as_reply(self, step: str) -> str:
        """The closer is added only in place of a link, so that it never completes a call that was cut off."""
        goes_on = bool(self.link) and step.endswith(self.link)
        return self.opener + (step.removesuffix(self.link) + self.closer if goes_on else step)

    def _ends_reasoning(self, written: str) -> bool:
        closer = self.layout.thinking.closer.strip()
        return bool(closer) and written.rstrip().endswith(closer)

    def render(
        self, messages: Sequence[Message], tools: ToolPlaces, answer_format: str, note: str, thinking: bool | None
    ) -> str:
        """All the tools stand wherever the template puts them."""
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


def _rest_of(frame: str, written: str) -> str:
    """Without as much of its start as has been written."""
    return frame[next(size for size in range(len(frame), -1, -1) if written.endswith(frame[:size])) :]


def tool_values(definitions: list[dict[str, Any]]) -> dict[str, Any]:
    """The variables under which templates look for tools."""
    return {
        "tools": definitions,
        "functions": json.dumps([tool["function"] for tool in definitions], ensure_ascii=False),
    }
