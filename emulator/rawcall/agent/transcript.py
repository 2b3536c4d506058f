"""The messages of one round."""

from collections.abc import Sequence
from dataclasses import replace

from rawcall.agent.cutting import cut
from rawcall.agent.wording import say
from rawcall_templates.messages import Message, ToolCall

_SHORTEST_CUT = 120  # characters; below this, a result is no use and is not what fills the context


class Transcript:
    """At every moment `history` is a conversation that can go on, so cancelling has nothing to clean up."""

    def __init__(self, earlier: Sequence[Message], question: str | None) -> None:
        self._earlier = tuple(earlier)
        self._opening = [_result(call, say("not_run")) for call in _unanswered(earlier)]
        if question is not None:
            self._opening.append(Message("user", question))
        self._accepted: list[Message] = []
        self._feedback: list[Message] = []  # the latest rejected reply and its correction; never in the history
        self._feedback_at = 0
        self.prose: list[str] = []  # of the reply under way, as far as the user has seen it

    @property
    def added(self) -> tuple[Message, ...]:
        """A question that has had no reply at all is left out, so that it can be asked again or dropped."""
        replies = [*self._accepted, Message("assistant", "".join(self.prose))] if self.prose else self._accepted
        return (*self._opening, *replies) if replies else ()

    @property
    def history(self) -> tuple[Message, ...]:
        return self._earlier + self.added

    @property
    def conversation(self) -> list[Message]:
        return [*self._earlier, *self._opening, *self._accepted]

    @property
    def prompt(self) -> list[Message]:
        before, after = self._accepted[: self._feedback_at], self._accepted[self._feedback_at :]
        return [*self._earlier, *self._opening, *before, *self._feedback, *after]

    def accept(self, reply: Message) -> None:
        self.prose = []
        self._accepted += [reply, *(_result(call, say("not_run")) for call in reply.tool_calls)]

    def reject(self, reply: Message, correction: str) -> None:
        answers = [_result(call, correction) for call in reply.tool_calls] or [Message("user", correction)]
        self._feedback, self._feedback_at = [reply, *answers], len(self._accepted)

    def record(self, call: ToolCall, text: str) -> None:
        place = max(index for index, message in enumerate(self._accepted) if message.tool_call_id == call.id)
        self._accepted[place] = _result(call, text)

    def shorten(self) -> bool:
        """Halve this round's longest result, if there is one worth cutting."""
        sizes = [(len(message.text), index) for index, message in enumerate(self._accepted) if message.role == "tool"]
        size, place = max(sizes, default=(0, 0))
        if size <= _SHORTEST_CUT:
            return False
        self._accepted[place] = replace(self._accepted[place], content=cut(self._accepted[place].text, size // 2))
        return True


def _result(call: ToolCall, text: str) -> Message:
    return Message("tool", text, tool_call_id=call.id, name=call.name)


def _unanswered(messages: Sequence[Message]) -> list[ToolCall]:
    """The calls that a conversation from elsewhere ends on."""
    answered = set()
    for message in reversed(messages):
        if message.role != "tool":
            return [call for call in message.tool_calls if call.id not in answered]
        answered.add(message.tool_call_id)
    return []
