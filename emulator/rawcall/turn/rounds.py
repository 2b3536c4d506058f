"""A round: one request from the user, and the calls and results that have followed it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rawcall_parsers import Toolset, parse
from rawcall_templates.messages import Message, Role, ToolCall

_MOST_RETRIES = 3  # of one call that keeps giving the same error or "not yet"
_MOST_POLLS = 20  # of one call whose result keeps changing
_LONGEST_PREFACE = 40
_OPENING = 200  # a result says at its start that it is no answer; further on, these words are data
_FAILED = re.compile(
    r"""(?<!no )(error|exception|traceback)\b(?!["']?\s*[:=]\s*(null|none|false|0\b|""|''))"""
    r"|\b(fail(ed|ure)|invalid)\b",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"\b(pending|queued|running|processing|in.progress|not (yet )?ready|busy|timed?.?out|temporar\w+|unavailable"
    r"|try again|retry|rate.limit\w*)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Step:
    call: ToolCall
    result: str

    @property
    def failed(self) -> bool:
        return bool(_FAILED.search(self.result, 0, _OPENING))

    @property
    def may_pass(self) -> bool:
        """The result says that asking again could give another."""
        return bool(_PASSING.search(self.result, 0, _OPENING))


@dataclass(frozen=True)
class Round:
    start: int  # the index of the request among the messages
    request: str
    steps: tuple[Step, ...]

    def attempts(self, name: str, arguments: Mapping[str, Any]) -> list[Step]:
        return [step for step in self.steps if step.call.name == name and step.call.arguments == arguments]

    def forbids(self, name: str, arguments: Mapping[str, Any], limit: int) -> bool:
        """Whether making this call again could only bring what is already known."""
        attempts = self.attempts(name, arguments)
        if not limit or len(attempts) < limit:
            return False
        last = attempts[-1]
        same = sum(step.result == last.result for step in attempts)
        if last.failed or last.may_pass:
            return same >= max(limit, _MOST_RETRIES) or len(attempts) >= max(limit, _MOST_POLLS)
        # A result that differs from the one before is polling, unless that one was an error and this is its cure.
        polling = len(attempts) > 1 and attempts[-2].result != last.result and not attempts[-2].failed
        return len(attempts) >= max(limit, _MOST_POLLS) or not (polling or same < limit)


def split_rounds(messages: Sequence[Message]) -> list[Round]:
    """The rounds in order. There is always one, even where no user has spoken."""
    starts = [index for index, message in enumerate(messages) if _opens_round(message, messages[index - 1], index)]
    if not starts:
        return [_round(messages, 0, "system")]
    ends = [*starts[1:], len(messages)]
    return [_round(messages[start:end], start, "user") for start, end in zip(starts, ends, strict=True)]


def _round(span: Sequence[Message], start: int, asker: Role) -> Round:
    results = {message.tool_call_id: message.text for message in span if message.role == "tool"}
    calls = [call for message in span for call in message.tool_calls if call.id in results]
    request = "\n".join(message.text for message in span if message.role == asker)
    return Round(start, request, tuple(Step(call, results[call.id]) for call in calls))


def _opens_round(message: Message, before: Message, index: int) -> bool:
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
