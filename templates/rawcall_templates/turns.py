"""Arranges the pieces of a conversation into the alternating turns that chat templates demand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from rawcall_templates.layout import SystemPlace
from rawcall_templates.messages import Role


@dataclass(frozen=True)
class PromptTurn:
    """Text that is ready for the model: worded and escaped."""

    role: Role
    text: str
    reasoning: str = ""

    def to_message(self) -> dict[str, str]:
        message = {"role": self.role, "content": self.text}
        return {**message, "reasoning_content": self.reasoning} if self.role == "assistant" else message


def arrange(
    preamble: Sequence[PromptTurn], answer_format: str, conversation: Sequence[PromptTurn], system_place: SystemPlace
) -> list[PromptTurn]:
    """The user's opening system text, the preamble, and the dialogue, as the layout has places for them."""
    opening = next((index for index, turn in enumerate(conversation) if turn.role != "system"), len(conversation))
    system, dialogue = conversation[:opening], with_user_first(conversation[opening:])
    # The worked examples answer in words, so the answer's format follows them where it can.
    answer = [PromptTurn("system", answer_format)] if answer_format else []
    if system_place == "first":
        return merge([*system, *preamble[:1], *answer, *preamble[1:], *_without_system(dialogue)])
    turns = [*system, *preamble, *answer, *dialogue]
    return merge(turns if system_place == "anywhere" else _without_system(turns))


def with_user_first(turns: Sequence[PromptTurn]) -> Sequence[PromptTurn]:
    return turns if turns and turns[0].role == "user" else [PromptTurn("user", ""), *turns]


def merge(turns: Iterable[PromptTurn]) -> list[PromptTurn]:
    """Join neighbours of one role. Each result that has a turn of its own keeps it."""
    merged: list[PromptTurn] = []
    for role, group in groupby(turns, key=lambda turn: turn.role):
        run = list(group)
        if role == "tool" or len(run) == 1:
            merged += run
        else:
            text = "\n\n".join(turn.text for turn in run)
            merged.append(PromptTurn(role, text, join(turn.reasoning for turn in run)))
    return merged


def join(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _without_system(turns: Iterable[PromptTurn]) -> list[PromptTurn]:
    return [replace(turn, role="user") if turn.role == "system" else turn for turn in turns]
