"""A chat layout: how one model family frames the turns of a conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rawcall_templates.escaping import BREAK
from rawcall_templates.sandbox import ChatTemplate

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
    dialect: str = "python"
    bos: str = ""  # starts the prompt, whether the template writes it or not
    reasoning_open: bool = False  # the prompt ends inside a reasoning block
    reasoning_frame: ReasoningFrame | None = None

    def render(self, messages: Sequence[Mapping[str, str]]) -> str:
        if self.reasoning_frame is None:
            text = self.template.render(messages)
        else:
            text = self._render_with_reasoning(messages, self.reasoning_frame)
        return text if text.startswith(self.bos) else self.bos + text

    def _render_with_reasoning(self, messages: Sequence[Mapping[str, str]], frame: ReasoningFrame) -> str:
        """Templates drop the reasoning before a user's turn, and results are such turns. So it is put in afterwards."""
        reasonings = [message["reasoning_content"] for message in messages if message.get("reasoning_content")]
        slotted = [
            {**message, "reasoning_content": "", "content": _REASONING_SLOT + message["content"]}
            if message.get("reasoning_content")
            else message
            for message in messages
        ]
        pieces = self.template.render(slotted).split(_REASONING_SLOT)
        filled = [frame.fill(piece, reasoning) for piece, reasoning in zip(pieces[:-1], reasonings, strict=False)]
        return "".join([*filled, *pieces[len(filled) :]])
