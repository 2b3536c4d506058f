"""A chat layout: how one model family frames the turns of a conversation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rawcall_templates.escaping import BREAK
from rawcall_templates.sandbox import ChatTemplate
from rawcall_templates.thinking import Thinking

# Where a system turn may stand. System text that has no place joins the user's turn.
SystemPlace = Literal["anywhere", "first", "nowhere"]

_REASONING_SLOT = f"\0{BREAK}\0"  # escaped text cannot hold this, because it has every such break doubled


@dataclass(frozen=True)
class ReasoningFrame:
    """What a template writes between the user's text and the answer."""

    without: str
    before: str
    after: str

    def fill(self, text: str, reasoning: str) -> str:
        """Put reasoning into a text that ends where an answer begins."""
        for ending in (self.before + self.after, self.without):
            if text.endswith(ending):
                return text.removesuffix(ending) + self.before + reasoning.strip() + self.after
        return text


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    template: ChatTemplate = field(repr=False)
    system_place: SystemPlace
    stops: tuple[str, ...]  # the model has begun the next turn, or an invented result
    markers: tuple[str, ...] = field(repr=False)  # what untrusted text may not spell, special tokens included
    reply_prefix: str = ""  # the white space between the prompt and the reply, when the reply is a past turn
    dialect: str = "python"  # in which calls are emulated
    bos: str = ""  # starts the prompt, whether the template writes it or not
    special_tokens: tuple[str, ...] = field(default=(), repr=False)
    thinking: Thinking = field(default_factory=Thinking, repr=False)
    reasoning_frame: ReasoningFrame | None = None
    # Of a template that can leave its system turn open: what closes a turn, and what opens the user's.
    unclosed_system: tuple[str, str] | None = None

    @property
    def marker_patterns(self) -> list[str]:
        """Where a word that the template deletes stands inside other text, whose halves might join into a marker."""
        return [rf"(?<=\S){re.escape(word[0])}(?={re.escape(word[1:])}\S)" for word in self.template.removed_words]

    def render(self, messages: Sequence[Mapping[str, Any]], thinking: bool | None = None, **values: Any) -> str:
        return self._finish(self.template.render(messages, **self.thinking.values(thinking), **values), thinking)

    def render_emulated(self, messages: Sequence[Mapping[str, str]], thinking: bool | None = None) -> str:
        """Templates drop the reasoning before a user's turn, and results are such turns. So it is put in afterwards."""
        if (frame := self.reasoning_frame) is None:
            return self.render(messages, thinking)
        reasonings = [message["reasoning_content"] for message in messages if message.get("reasoning_content")]
        slotted = [
            {**message, "reasoning_content": "", "content": _REASONING_SLOT + message["content"]}
            if message.get("reasoning_content")
            else message
            for message in messages
        ]
        pieces = self.render(slotted, thinking).split(_REASONING_SLOT)
        filled = [frame.fill(piece, reasoning) for piece, reasoning in zip(pieces[:-1], reasonings, strict=False)]
        return "".join([*filled, *pieces[len(filled) :]])

    def _finish(self, text: str, thinking: bool | None) -> str:
        if self.unclosed_system:
            end, opening = self.unclosed_system
            system, found, rest = text.partition(opening)
            if found and not system.rstrip().endswith(end.strip()):
                text = system + end + opening + rest
        if thinking is False:
            text = self.thinking.switched_off(text)
        return text if text.startswith(self.bos) else self.bos + text
