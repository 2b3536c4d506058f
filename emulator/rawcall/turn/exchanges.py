"""An exchange: one request from the user, and the calls and results that have followed it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rawcall.aids import outcomes
from rawcall.aids.literals import stands_in
from rawcall.aids.records import records_of_a_list
from rawcall_parsers import Toolset, parse
from rawcall_templates.dialects import CallLike
from rawcall_templates.messages import Message, Role, ToolCall

_LONGEST_PREFACE = 40
# These raise the number of tries above `repeat_limit`, so a word that they lack forbids nothing.
_MOST_RETRIES, _MOST_POLLS = 3, 20


def identity(call: CallLike) -> tuple[str, str]:
    return call.name, json.dumps(call.arguments, sort_keys=True)


@dataclass(frozen=True)
class PastCall:
    call: ToolCall
    result: str
    reply: int  # which of the exchange's messages made it

    @property
    def is_pending(self) -> bool:
        return outcomes.is_pending(self.result)

    @property
    def found_nothing(self) -> bool:
        return outcomes.found_nothing(self.result)

    @property
    def is_bare(self) -> bool:
        return outcomes.is_bare(self.result)

    @property
    def has_served(self) -> bool:
        """Whether it neither failed nor is under way. A list of orders has served, even if one of them is pending."""
        if not self.tries_allowed:
            return True
        return bool(records_of_a_list(self.result)) and not outcomes.lists_errors(self.result)

    @property
    def tries_allowed(self) -> int:
        """How often this very result may be fetched, where it says that asking again could give another."""
        if self.is_pending:
            return _MOST_POLLS
        return _MOST_RETRIES if outcomes.has_failed(self.result) else 0


@dataclass(frozen=True)
class Exchange:
    start: int  # the index of the request among the messages
    request: str
    past_calls: tuple[PastCall, ...]

    def is_repeat(self, call: CallLike, limit: int) -> bool:
        """Whether the call has been made `limit` times since anything last happened.

        Something happens when a call gives a result that it has not given before. So tests may be run again after an
        edit, while a cycle of calls that bring nothing new is stopped.
        """
        first_seen = {(identity(past.call), past.result): past.reply for past in reversed(self.past_calls)}
        latest_news, wanted = max(first_seen.values(), default=0), identity(call)
        attempts = [past for past in self.past_calls if identity(past.call) == wanted]
        since = [past for past in attempts if past.reply >= latest_news]
        if not limit or not since:
            return False
        # A result that has just changed is being polled, unless it is the cure of an error.
        before = attempts[-len(since) - 1 : -len(since)]
        polling = any(past.result != since[0].result and past.tries_allowed != _MOST_RETRIES for past in before)
        return len(since) >= max(limit, since[-1].tries_allowed, 2 if polling else 1)

    def has_done(self, call: CallLike) -> bool:
        """Whether this very call was made, and neither failed nor is still under way."""
        return any(identity(past.call) == identity(call) and not past.tries_allowed for past in self.past_calls)

    def has_learned(self, values: Iterable[Any], results: str) -> bool:
        """Whether one of the values stands in these results, and not in the request."""
        return any(stands_in(results, it) and not stands_in(self.request, it) for it in values)

    def was_corrected(self, attempt: PastCall) -> bool:
        """Whether the call failed, and its tool next worked with a value that a result supplied instead."""
        since = [past for past in self.past_calls if past.reply >= attempt.reply]
        later = (past for past in since if past.reply > attempt.reply and past.call.name == attempt.call.name)
        worked = next((past for past in later if not past.tries_allowed), None)
        if worked is None or attempt.tries_allowed != _MOST_RETRIES:
            return False
        learned = "\n".join(past.result for past in since if past.reply < worked.reply)
        changed = (value for key, value in worked.call.arguments.items() if value != attempt.call.arguments.get(key))
        return self.has_learned(changed, learned)


def split_exchanges(messages: Sequence[Message]) -> list[Exchange]:
    """The exchanges in order. There is always one, even where no user has spoken."""
    starts = [index for index, message in enumerate(messages) if _opens_exchange(message, messages[index - 1], index)]
    if not starts:
        return [_exchange(messages, 0, "system")]
    ends = [*starts[1:], len(messages)]
    return [_exchange(messages[start:end], start, "user") for start, end in zip(starts, ends, strict=True)]


def _exchange(span: Sequence[Message], start: int, asker: Role) -> Exchange:
    results = {message.tool_call_id: message.text for message in span if message.role == "tool"}
    calls = [(call, index) for index, message in enumerate(span) for call in message.tool_calls if call.id in results]
    request = "\n".join(message.text for message in span if message.role == asker)
    return Exchange(start, request, tuple(PastCall(call, results[call.id], index) for call, index in calls))


def _opens_exchange(message: Message, before: Message, index: int) -> bool:
    """Several user messages in a row are one request."""
    return message.role == "user" and (index == 0 or before.role != "user")


def adopt_written_calls(messages: Sequence[Message], tools: Toolset) -> tuple[Message, ...]:
    """Some frameworks keep past calls as assistant text and their results as user messages. Make them real ones."""
    adopted = list(messages)
    for index, (message, following) in enumerate(zip(messages, messages[1:], strict=False)):
        if message.role != "assistant" or message.tool_calls or following.role != "user" or not tools:
            continue
        written = parse(message.text, tools)
        if written.calls and len(written.content.strip()) <= _LONGEST_PREFACE:
            calls = [ToolCall(f"{index:06}{at:03}", call.name, call.arguments) for at, call in enumerate(written.calls)]
            adopted[index] = Message("assistant", tool_calls=tuple(calls))
            adopted[index + 1] = replace(following, role="tool")
    return tuple(result for at, message in enumerate(adopted) for result in _shared_out(message, adopted[at - 1]))


def _shared_out(message: Message, before: Message) -> list[Message]:
    """One result for each call: a line each where the lines add up, or else all of it to the last."""
    if message.role != "tool" or message.tool_call_id is not None or not before.tool_calls:
        return [message]
    count, lines = len(before.tool_calls), message.text.strip().splitlines()
    if lines and lines[0].endswith(":"):  # a heading
        del lines[0]
    texts = lines if len(lines) == count else [""] * (count - 1) + ["\n".join(lines)]
    return [
        Message("tool", text, tool_call_id=call.id, name=call.name)
        for call, text in zip(before.tool_calls, texts, strict=True)
    ]
