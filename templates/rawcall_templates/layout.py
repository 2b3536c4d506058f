"""A chat layout: how one model family frames the turns of a conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rawcall_templates.sandbox import ChatTemplate

# Where a system turn may stand. System text that has no place joins the user's turn.
SystemPlace = Literal["anywhere", "first", "nowhere"]


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    template: ChatTemplate = field(repr=False)
    system_place: SystemPlace
    stops: tuple[str, ...]  # the model has begun the next turn, or an invented result
    markers: tuple[str, ...] = field(repr=False)  # what untrusted text may not spell, special tokens included
    reply_lead: str = ""  # the white space between the prompt and the reply, when the reply is a past turn
    dialect: str = "python"
    bos: str = ""  # starts the prompt, whether the template writes it or not
    reasoning_open: bool = False  # the prompt ends inside a reasoning block
    # Some templates drop reasoning that a user's turn follows, and keep it before a result in a turn of its own.
    reasoning_needs_tool_role: bool = False

    def render(self, messages: Sequence[Mapping[str, object]]) -> str:
        text = self.template.render(messages)
        return text if text.startswith(self.bos) else self.bos + text
