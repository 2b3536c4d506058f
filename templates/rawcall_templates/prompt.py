"""Builds the prompt for a turn. It depends on the request alone, and extends the prompt of the turn before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rawcall_parsers.errors import RequestError
from rawcall_templates.demonstrations import with_demonstrations
from rawcall_templates.dialects import Dialect
from rawcall_templates.layout import Layout
from rawcall_templates.messages import Message
from rawcall_templates.mistral_tools import mistral_messages
from rawcall_templates.phrasing import phrase
from rawcall_templates.prompt_writer import PromptWriter, ToolPlaces
from rawcall_templates.turns import PromptTurn, arrange

_writer_for = lru_cache(maxsize=32)(PromptWriter)


@dataclass(frozen=True)
class Prompt:
    text: str  # with BOS and control tokens spelled out: tokenize it with special tokens on, and add no BOS
    chat: tuple[tuple[str, str], ...]  # the same as (role, text): at most one system turn, then user and assistant
    reasoning_open: bool  # the template has opened a reasoning block, so the reply starts inside it


def build_prompt(
    layout: Layout,
    dialect: Dialect,
    messages: Sequence[Message],
    *,
    tools: ToolPlaces,
    answer_schema: Mapping[str, Any] | None = None,
    note: str | None = None,
    examples: bool = True,
    demonstrations: Sequence[Message] = (),
) -> Prompt:
    """`tools` maps the index of a message to the tools that are described just before its text.

    With an empty mapping there is no instruction and there are no examples. `note` ends the last user-side turn.
    `demonstrations` are the user's own example exchanges, which stand directly before the last request.
    """
    messages, tools = with_demonstrations(messages, tools, demonstrations)
    writer = _writer_for(layout, dialect)
    closing = writer.escape(note or "")
    preamble = [writer.instruction, *(writer.examples if examples else ())] if tools else []
    try:
        answer_format = "" if answer_schema is None else writer.answer_format(answer_schema)
        conversation = _close(writer.turns(messages, tools), closing)
        if layout.dialect == "mistral" and (dialect.name == "mistral" or not tools):
            offered = {tool.name: tool for index in sorted(tools) for tool in tools[index]}
            framed = mistral_messages(writer, messages, list(offered.values()), answer_format, closing)
        else:
            turns = arrange(preamble, answer_format, conversation, layout.system_place)
            framed = [turn.to_message() for turn in turns]
    except RecursionError:
        raise RequestError("a schema or a past call's arguments are nested too deeply") from None
    text = layout.render(framed)
    chat = tuple((turn.role, turn.text) for turn in arrange(preamble, answer_format, conversation, "first"))
    return Prompt(text, chat, layout.reasoning_open)


def _close(turns: list[PromptTurn], note: str) -> list[PromptTurn]:
    """End on the user's side, so that the assistant speaks next."""
    if turns and turns[-1].role == "assistant":
        return [*turns, PromptTurn("user", note or phrase("continue"))]
    return [*turns, PromptTurn("user", note)] if note else turns
