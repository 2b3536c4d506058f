"""The short conversation in which a led model tells the user what its calls have returned.

At the end of the whole one, a weak model replies to a result as if the user had said it, leaves out what was asked
for, or copies its last answer. It also overlooks a `false`, and does better with plain lines than with JSON.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rawcall.aids.records import parsed
from rawcall.aids.thread import purpose_of
from rawcall.turn.exchanges import PastCall, identity
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import as_python
from rawcall_templates.messages import Message
from rawcall_templates.phrasing import constant, phrase

_LONGEST_REQUEST, _LONGEST_SYSTEM, _LONGEST_RESULTS = 400, 800, 2000  # characters; each is read a second time
_MOST_CALLS, _DEEPEST = 8, 8
_LEAST_ROOM = 256  # tokens


def plan_for_a_report(plan: Plan, model: Likelihoods, is_partial: bool) -> Plan | None:
    """None where the model is to answer from the conversation as it is.

    A weak model says that all of a request is done, so where the work `is_partial`, it is not shown the request.
    """
    latest, messages = plan.exchanges[-1], plan.request.messages
    calls, system = _standing(latest.past_calls), [it for it in messages if it.role == "system"]
    if not calls or messages[-1].role != "tool" or plan.request.answer is not None:
        return None
    if len(latest.request) > _LONGEST_REQUEST or sum(len(it.text) for it in system) > _LONGEST_SYSTEM:
        return None
    if len(calls) > _MOST_CALLS or sum(len(it.result) for it in calls) > _LONGEST_RESULTS:
        return None
    results = [(as_python(it.call), "\n".join(_result_lines(plan, model, it))) for it in calls]
    used = [tool for tool in plan.request.tools if any(it.call.name == tool.name for it in calls)]
    wanted = ", ".join(map(purpose_of, used)) if is_partial else " ".join(latest.request.split())
    asked = Message("user", phrase("report", request=wanted, results=results))
    request = replace(plan.request, messages=(*system, *_examples(), asked))
    # They are offered but not described, so that the grammar still masks their calls.
    report = replace(plan, request=request, offered=used, hides_tools=True)
    return report if report.room >= min(plan.room, _LEAST_ROOM) else None


def _standing(calls: Sequence[PastCall]) -> list[PastCall]:
    """Without those that were made again, or that failed and were followed by another call of their tool."""
    last_made = {identity(it.call): it.reply for it in calls}
    last_used = {it.call.name: it.reply for it in calls}
    return [
        it
        for it in calls
        if it.reply == (last_used[it.call.name] if it.tries_allowed else last_made[identity(it.call)])
    ]


def _examples() -> Iterator[Message]:
    for request, call, result, answer in constant("report", "examples"):
        yield Message("user", phrase("report", request=request, results=[(call, result)]))
        yield Message("assistant", answer)


def _result_lines(plan: Plan, model: Likelihoods, past: PastCall) -> list[str]:
    if past.result.strip() in ("", "null", "None", "[]", "{}"):
        tools, name = plan.request.tools, past.call.name
        return [_word("done" if name in tools and model.of_acting(tools[name]) > 0 else "nothing")]
    value = parsed(past.result)
    return [past.result.strip()] if value is None else [*_lines(value, (), 0)]


def _lines(value: Any, path: tuple[str, ...], depth: int) -> Iterator[str]:
    label = " ".join(path).replace("_", " ")
    is_nested = isinstance(value, list) and any(isinstance(it, dict | list) for it in value)
    if isinstance(value, dict) and value and depth < _DEEPEST:
        for key, item in value.items():
            yield from _lines(item, (*path, key), depth + 1)
    elif isinstance(value, list) and (is_nested or not depth) and value and depth < _DEEPEST:
        yield from [f"{label}:"] * bool(label)
        yield from (f"- {', '.join(_lines(item, (), depth + 1))}" for item in value)
    elif value is False and label:
        yield f"{_word('not')} {label}"
    else:
        items = value if isinstance(value, list) else [value]
        fact = "; ".join(map(_in_words, items)) or _word("none")
        yield f"{label}: {fact}" if label else fact


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return _word("yes" if value else "no")
    return _word("none") if value in (None, {}) else str(value)


def _word(name: str) -> str:
    return str(constant("report", "words")[name])
