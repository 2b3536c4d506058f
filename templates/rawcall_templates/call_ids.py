"""Gives each call an id of its own, and each result the id and name of its call."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rawcall_templates.messages import Message, ToolCall


def derive_id(seed: str) -> str:
    """Nine letters and digits, which is the only form that Mistral accepts."""
    return hashlib.sha256(seed.encode()).hexdigest()[:9]


def short_id(call_id: str) -> str:
    return call_id if re.fullmatch("[A-Za-z0-9]{9}", call_id) else derive_id(call_id)


def pair_results(messages: Sequence[Message]) -> tuple[Message, ...]:
    """An id never depends on a later call, so it stays the same as the conversation grows."""
    calls: dict[str, ToolCall] = {}
    return tuple(message for step in _steps(messages) for message in _pair_step(step, calls))


def _steps(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Each run of assistant messages with all that follows it. Only within its step is a call open."""
    step: list[Message] = []
    for message in messages:
        if step and message.role == "assistant" and step[-1].role != "assistant":
            yield step
            step = []
        step.append(message)
    yield step


def _pair_step(step: list[Message], calls: dict[str, ToolCall]) -> list[Message]:
    by_given_id: defaultdict[str, deque[ToolCall]] = defaultdict(deque)
    by_name: defaultdict[str | None, deque[ToolCall]] = defaultdict(deque)
    in_order: deque[ToolCall] = deque()
    for index, message in enumerate(step):
        if message.tool_calls:
            step[index] = replace(message, tool_calls=tuple(_register(call, calls) for call in message.tool_calls))
            for given, call in zip(message.tool_calls, step[index].tool_calls, strict=True):
                for queue in (by_given_id[given.id], by_name[call.name], in_order):
                    queue.append(call)

    answered: set[str] = set()

    def first_open(*queues: deque[ToolCall]) -> ToolCall | None:
        for queue in queues:
            while queue:
                if (call := queue.popleft()).id not in answered:
                    return call
        return None

    # Results that say which call they answer choose first.
    results = [index for index, message in enumerate(step) if message.role == "tool"]
    for index in sorted(results, key=lambda index: step[index].tool_call_id is None):
        result = step[index]
        if result.tool_call_id is None:
            found = first_open(by_name[result.name], in_order)
        else:
            found = first_open(by_given_id[result.tool_call_id], by_given_id[""]) or calls.get(result.tool_call_id)
        if found is not None:
            answered.add(found.id)
            step[index] = replace(result, tool_call_id=found.id, name=found.name)
    return step


def _register(call: ToolCall, calls: dict[str, ToolCall]) -> ToolCall:
    while not call.id or call.id in calls:
        call = replace(call, id=derive_id(f"{len(calls)} {call.id}"))
    calls[call.id] = call
    return call
