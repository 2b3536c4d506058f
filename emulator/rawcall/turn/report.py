"""The short conversations in which a led model tells the user what its calls have returned.

At the end of the whole one, a weak model replies to a result as if the user had said it, leaves out what was asked
for, or copies its last answer.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from rawcall.aids.literals import stands_in
from rawcall.aids.thread import purpose_of
from rawcall.turn.exchanges import PastCall, identity
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.result_lines import lines_of
from rawcall.turn.spelling import as_python
from rawcall_templates.messages import Message
from rawcall_templates.phrasing import constant, phrase

_LONGEST_REQUEST, _LONGEST_SYSTEM, _LONGEST_RESULTS = 400, 800, 2000  # characters; each is read a second time
_LONGEST_SUBJECT = 60  # characters
_MOST_CALLS = 8


@dataclass(frozen=True)
class Report:
    """A part of the answer."""

    plan: Plan
    subject: str  # which of a tool's calls it is about, since the model may not say


def reports_on(plan: Plan, model: Likelihoods, served: str) -> list[Report]:
    """None where the model is to answer from the conversation as it is.

    A weak model says that all of a request is done, so it is shown only the part that was `served`, if any.
    """
    latest, messages, tools = plan.exchanges[-1], plan.request.messages, plan.request.tools
    calls, system = _standing(latest.past_calls), [it for it in messages if it.role == "system"]
    if not calls or messages[-1].role != "tool" or plan.request.answer is not None:
        return []
    if len(latest.request) > _LONGEST_REQUEST or sum(len(it.text) for it in system) > _LONGEST_SYSTEM:
        return []
    if len(calls) > _MOST_CALLS or sum(len(it.result) for it in calls) > _LONGEST_RESULTS:
        return []
    names = {it.call.name for it in calls}
    actions = {tool.name for tool in tools if tool.name in names and model.of_acting(tool) > 0}
    parts, reports = _parts(calls, actions), []
    for part in parts:
        results = [(as_python(it.call), _shown(it, part, it.call.name in actions)) for it in part]
        used = [tool for tool in tools if any(it.call.name == tool.name for it in part)]
        wanted = ", ".join(map(purpose_of, used)) if not served or len(parts) > 1 else " ".join(served.split())
        asked = Message("user", phrase("report", request=wanted, results=results))
        is_bare = all(it.call.name in actions and it.is_bare for it in part)  # or an example lends its facts
        examples = _examples(["bare"] * is_bare + ["several"] * any(_label(it, part) for it in part))
        request = replace(plan.request, messages=(*system, *examples, asked))
        # They are offered but not described, so that the grammar still masks their calls.
        report = replace(plan, request=request, offered=used, hides_tools=True)
        alike = [it for it in calls if (it.call.name in actions) == (part[0].call.name in actions)]
        reports.append(Report(report, ", ".join(_own_values(part[0], alike)) if len(part) == 1 else ""))
    return reports if all(it.plan.has_room_beside(plan) for it in reports) else []


def _standing(calls: Sequence[PastCall]) -> list[PastCall]:
    """Without those that were made again, or that failed and were followed by another call of their tool."""
    last_made = {identity(it.call): it.reply for it in calls}
    last_used = {it.call.name: it.reply for it in calls}
    return [
        it
        for it in calls
        if it.reply == (last_used[it.call.name] if it.tries_allowed else last_made[identity(it.call)])
    ]


def _parts(calls: Sequence[PastCall], actions: Collection[str]) -> list[Sequence[PastCall]]:
    """Beside a call that worked, a weak model says so of an action that failed. It also mixes two actions up."""
    done = [it for it in calls if it.call.name in actions]
    if len({(it.call.name, it.result) for it in done}) < 2 and all(it.has_served for it in done):
        return [calls]
    looked_up = [it for it in calls if it.call.name not in actions]
    return [*filter(None, [looked_up]), *([it] for it in done)]


def _shown(past: PastCall, calls: Sequence[PastCall], is_an_action: bool) -> str:
    lines, label = lines_of(past.result, is_an_action), _label(past, calls)
    return f"{label}: {', '.join(lines)}" if label else "\n".join(lines)


def _label(past: PastCall, calls: Sequence[PastCall]) -> str:
    """A weak model mixes up the results of one tool, unless each says what it is about."""
    alike = [it for it in calls if it.call.name == past.call.name]
    return ", ".join(it for it in _own_values(past, alike) if not stands_in(past.result, it))


def _own_values(past: PastCall, calls: Sequence[PastCall]) -> list[str]:
    """The short ones that tell it from those other calls that are of its tool, or have the same parameters."""
    name, keys = past.call.name, past.call.arguments.keys()
    others = [it.call.arguments for it in calls if it.call.name == name or it.call.arguments.keys() == keys]
    own = (value for key, value in past.call.arguments.items() if any(it.get(key) != value for it in others))
    return [text for it in own if type(it) in (str, int, float) and 0 < len(text := str(it)) <= _LONGEST_SUBJECT]


def _examples(further: Sequence[str]) -> Iterator[Message]:
    examples = [(request, [(call, result)], it) for request, call, result, it in constant("report", "examples")]
    for request, results, answer in examples + [constant("report", it) for it in further]:
        yield Message("user", phrase("report", request=request, results=results))
        yield Message("assistant", answer)
