"""What has been said towards the latest message with no call in between: a request, questions, and their answers.

"4" means nothing without "Scale up the mailer" and "How many replicas?".
"""

import re
from collections.abc import Sequence
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.proposals import arguments_in
from rawcall.aids.slots import Slot
from rawcall.aids.stances import consent_in
from rawcall.aids.weights import Features
from rawcall.aids.words import stems_of
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.messages import Message

_MOST_MESSAGES = 8
_LONGEST_PURPOSE = 160  # characters
_LONGEST_FRAGMENT = 15  # bytes
_LONGEST = 1200  # characters of them all, and of the latest message
_SENTENCE_END = re.compile(r"(?<=[.?!؟])\s+|(?<=[。？！])|\n")
_PURPOSE_END = re.compile(r",? \(?(?:e\.g|i\.e)\.|\.(?:\s|$)|[。\n]")
_QUESTION_MARKS = ("?", "？", "؟")


class Thread:
    def __init__(self, messages: Sequence[Message], start: int, request: str) -> None:
        """`start` is the place of the user's latest request among the messages."""
        self._request, self.start, size, is_closed = request, start, 0, False
        self.first_words = ""  # the user's, even if they have had their answer: a prohibition lasts
        for index in reversed(range(max(start - _MOST_MESSAGES, 0), start if len(request) <= _LONGEST else 0)):
            message = messages[index]
            size += len(message.text)
            if message.role not in ("user", "assistant") or message.tool_calls or size > _LONGEST:
                break
            if message.role == "user":
                self.first_words = message.text
                if not is_closed:
                    self.start = index
            elif index < start - 1 and not has_a_question(message.text):
                is_closed = True
        last = [it for it in messages[:start][-1:] if it.role == "assistant"]
        self.last_words = "".join(it.text[-_LONGEST:] for it in last)
        said = [it.text for it in messages[max(start - 3, 0) : start] if it.role == "assistant"]
        self.was_asked_twice = len(said) == 2 and said[0].endswith(said[1])
        self.question = " ".join(filter(_is_question, _SENTENCE_END.split(self.last_words)))
        self.consent = consent_in(request, self.last_words)
        self.earlier = messages[self.start : start] or (last if self.question and len(request) <= _LONGEST else [])
        self.opening = messages[self.start].text if self.start < start else ""  # the user's first words in it
        self._given = " \n".join(it.text for it in self.earlier if it.role == "user")

    @property
    def is_open(self) -> bool:
        """Whether the latest message may be the answer to something."""
        return bool(self.earlier)

    @property
    def was_asked_back(self) -> bool:
        """Whether the latest message follows the assistant's question about the user's own request."""
        return bool(self.opening and self.question)

    @property
    def invites_a_reply(self) -> bool:
        """Whether the assistant's last words ask for something."""
        return bool(self.question) or self.consent.is_asked_for

    @property
    def is_fragment(self) -> bool:
        """Whether the latest message is too short to be a request by itself, as "and Friday?" is."""
        return len(self._request.encode(errors="replace")) <= _LONGEST_FRAGMENT

    @property
    def asks_only_later(self) -> bool:
        """Whether the latest message has a question, but not in its first sentence."""
        return has_a_question(self._request) and not has_a_question(_SENTENCE_END.split(self._request, 1)[0])

    @property
    def text(self) -> str:
        """The latest message first, and the request itself left out."""
        return " \n".join(it.text for it in reversed(self.earlier))

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each speaker and text, with the request."""
        return [*((it.role, it.text) for it in self.earlier), ("user", self._request)]

    def signs(self, slot: Slot, value: Any) -> Features:
        if not self.is_open:
            return {}
        stems = stems_of(str(value)) if slot.choices else set()

        def holds(text: str) -> bool:
            return stands_in(text, value) or bool(stems and stems <= stems_of(text))

        is_the_users = holds(self._given) or holds(self._request)
        return {
            "gathered": holds(self._given),
            "in_proposal": holds(self.last_words),
            "in_question": holds(self.question),
            "key_in_thread": bool(stems_of(slot.key) & stems_of(self.text)),
            "answers_anew": holds(self._request) and not holds(self.text),
            "assistants_own": holds(self.text) and not is_the_users,
        }

    def is_revived_by(self, call: CallLike, done: Sequence[CallLike]) -> bool:
        """Whether the calls so far stand on the latest message alone, and this one takes a value from before it."""
        values = [value for other in done for value in other.arguments.values() if not isinstance(value, bool)]
        if not values or not all(stands_in(self._request, it) for it in values):
            return False
        return any(stands_in(self._given, it) and not stands_in(self._request, it) for it in call.arguments.values())

    def has_proposed(self, tool: ToolSpec) -> bool:
        """Whether the assistant's last words were our own question whether to go ahead with this tool."""
        return purpose_of(tool) in self.last_words

    def proposed_for(self, tool: ToolSpec) -> dict[str, Any] | None:
        """The values that were shown in that question, for its first call."""
        return next(iter(self.all_proposed_for(tool)), None)

    def all_proposed_for(self, tool: ToolSpec) -> list[dict[str, Any]]:
        return arguments_in(self.last_words.partition(purpose_of(tool))[2])

    def asks_for(self, slot: Slot) -> bool:
        return self.is_open and bool(stems_of(self.last_words) & stems_of(slot.key))


def purpose_of(tool: ToolSpec) -> str:
    """The first sentence of its description."""
    sentence = _PURPOSE_END.split(tool.description.strip(), maxsplit=1)[0]
    return " ".join(sentence[:_LONGEST_PURPOSE].split()) or tool.name


def has_a_question(text: str) -> bool:
    return any(mark in text for mark in _QUESTION_MARKS)


def without_questions(text: str) -> str:
    return "\n".join(it for it in _SENTENCE_END.split(text) if not _is_question(it))


def _is_question(sentence: str) -> bool:
    return sentence.rstrip(" *_)").endswith(_QUESTION_MARKS)
