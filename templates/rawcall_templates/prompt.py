"""Builds the prompt for a turn. It depends on the request alone, and extends the prompt of the turn before."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.errors import RequestError
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.demonstrations import with_demonstrations
from rawcall_templates.dialects import DIALECTS, Dialect
from rawcall_templates.layout import Layout
from rawcall_templates.messages import Message
from rawcall_templates.mistral_tools import mistral_messages
from rawcall_templates.native.dialect import NativeDialect
from rawcall_templates.phrasing import phrase
from rawcall_templates.prompt_writer import PromptWriter, ToolPlaces, describe_answer, offered
from rawcall_templates.turns import PromptTurn, arrange

_LEAST_TOKENS_A_PARAMETER = 2  # its name, and what parts it from the next
_SURROGATE = re.compile("[\ud800-\udfff]")
_writer_for = bounded_cache(megabytes=32, unseen=lambda writer: writer.size)(PromptWriter)


@dataclass(frozen=True)
class Prompt:
    text: str  # with BOS and control tokens spelled out: tokenize it with special tokens on, and add no BOS
    chat: tuple[tuple[str, str], ...]  # the same as (role, text): at most one system turn, then user and assistant
    reasoning_open: bool  # the template has opened a reasoning block, so the reply starts inside it


def sure_overflow(tools: Sequence[ToolSpec], context: int | None) -> int:
    """The least tokens that these tools take, if even that is more than the context holds, and otherwise 0.

    Counting their parameters is instant, whereas writing a hundred thousand of them out takes seconds.
    """
    least = _LEAST_TOKENS_A_PARAMETER * sum(len(tool.parameters["properties"]) for tool in tools)
    return least if context and least > context else 0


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
    thinking: bool | None = None,
) -> Prompt:
    """`tools` maps the index of a message to the tools that are described just before its text.

    With an empty mapping there is no instruction and there are no examples. `note` ends the last user-side turn.
    `demonstrations` are the user's own example exchanges, which stand directly before the last request.
    `thinking` switches reasoning on or off, and None leaves it to the template.
    """
    messages, tools = with_demonstrations(messages, tools, demonstrations)
    native = dialect if isinstance(dialect, NativeDialect) else None
    # An engine that applies a template of its own reads `chat`, in which tools can only be emulated.
    writer = _writer_for(layout, DIALECTS[layout.dialect] if native else dialect)
    closing = writer.escape(note or "")
    preamble = [writer.instruction, *(writer.examples if examples and not native else ())] if tools else []
    try:
        answer = "" if answer_schema is None else describe_answer(answer_schema)
        answer_format = writer.escape_third_party(answer)
        conversation = _close(writer.turns(messages, tools), closing)
        if native:
            text = native.render(messages, tools, answer, note or "", thinking)
        elif layout.dialect == "mistral" and (dialect.name == "mistral" or not tools):
            text = layout.render(mistral_messages(writer, messages, offered(tools), answer_format, closing), thinking)
        else:
            turns = arrange(preamble, answer_format, conversation, layout.system_place)
            text = layout.render_emulated([turn.to_message() for turn in turns], thinking)
    except RecursionError:
        raise RequestError("a schema or a past call's arguments are nested too deeply") from None
    if found := _SURROGATE.search(text):
        raise RequestError(f"the request is not valid Unicode: it has a lone surrogate, {found[0]!a}")
    chat = tuple((turn.role, turn.text) for turn in arrange(preamble, answer_format, conversation, "first"))
    return Prompt(text, chat, layout.thinking.is_open(text))


def _close(turns: list[PromptTurn], note: str) -> list[PromptTurn]:
    """End on the user's side, so that the assistant speaks next."""
    if turns and turns[-1].role == "assistant":
        return [*turns, PromptTurn("user", note or phrase("continue"))]
    return [*turns, PromptTurn("user", note)] if note else turns
