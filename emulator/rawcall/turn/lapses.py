"""Takes our own questions out of a led model's history, where the user has passed over them.

Shown one, a weak model takes every later message for the answer to it, and ends by making the call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rawcall.aids.clauses import possible_orders
from rawcall.aids.languages import WHETHER_TO_CALL, line_in, topic_at_the_end
from rawcall.aids.slots import slots_of
from rawcall.aids.thread import has_a_question, purpose_of
from rawcall.aids.words import words_of
from rawcall.turn.plan import Plan, before_the_question, with_messages
from rawcall.turn.value_question import Lack
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.messages import Message

_ABOUT_A_CALL, _FOR_A_VALUE = (*WHETHER_TO_CALL, "to_choose"), ("for_a_value", "within_limits")
_LONGEST = 4000  # characters of a message that may hold such a question
_LATEST_EXCHANGES = 16
_LONGEST_ANSWER = 4  # words


@dataclass(frozen=True)
class OwnQuestion:
    exchange: int  # the one that it ends
    tools: Sequence[ToolSpec]  # that it may be about
    wants_a_value: bool
    before: str  # what its message says first
    topic: str

    def lack_in(self, tool: ToolSpec) -> Lack | None:
        """The parameter that it asks for."""
        lacks = (Lack(tool, it) for it in slots_of(tool) if self.wants_a_value)
        return max((it for it in lacks if self.topic.startswith(it.about)), key=lambda it: len(it.about), default=None)


def last_question(plan: Plan) -> OwnQuestion | None:
    """The one that the latest message follows."""
    return _question_ending(plan, len(plan.exchanges) - 2) if len(plan.exchanges) > 1 else None


def _question_ending(plan: Plan, exchange: int) -> OwnQuestion | None:
    last = plan.request.messages[plan.exchanges[exchange + 1].start - 1]
    if last.role != "assistant" or last.tool_calls or len(last.text) > _LONGEST:
        return None
    for kind in (*_ABOUT_A_CALL, *_FOR_A_VALUE):
        if found := line_in(last.text, kind):
            before, topic = found
            tools = [it for it in plan.request.tools if any(map(topic.startswith, _topics(it, kind)))]
            return OwnQuestion(exchange, tools, kind in _FOR_A_VALUE, before, topic) if tools else None
    return None


def left_behind(plan: Plan) -> list[OwnQuestion]:
    """The questions after which the next call or question, before the latest request, was about another tool."""
    found, following = [], set[str]()
    for at in [*reversed(range(len(plan.exchanges) - 1))][:_LATEST_EXCHANGES]:
        question = _question_ending(plan, at)
        asked_about = {it.name for it in question.tools} if question else set()
        if question and following and following.isdisjoint(asked_about):
            found.append(question)
        following = asked_about | {it.call.name for it in plan.exchanges[at].past_calls} or following
    return found


def without(plan: Plan, questions: Sequence[OwnQuestion]) -> Plan:
    """A request goes with its question, unless it has led to calls."""
    messages: list[Message | None] = [*plan.request.messages]
    for question in questions:
        start, end = (it.start for it in plan.exchanges[question.exchange : question.exchange + 2])
        if plan.exchanges[question.exchange].past_calls:
            said = question.before.strip()
            messages[end - 1] = replace(plan.request.messages[end - 1], content=said) if said else None
        else:
            messages[start:end] = [it if it and it.role == "system" else None for it in messages[start:end]]
    return with_messages(plan, [*filter(None, messages)]) if questions else plan


def with_only_what_was_left(plan: Plan, question: OwnQuestion) -> Plan:
    """Where we asked for a value for one part of a request. A weak model would fill it up from the other parts."""
    if not (question.wants_a_value and (part := topic_at_the_end(question.before.strip(), "when_left"))):
        return plan
    messages = plan.request.messages
    start, end = (it.start for it in plan.exchanges[question.exchange :])
    asked = Message("assistant", messages[end - 1].text.removeprefix(question.before))
    return with_messages(plan, [*messages[:start], Message("user", part), asked, *messages[end:]], *question.tools)


def as_if_unasked(plan: Plan) -> Plan:
    """Once a plain answer has led to its call, the request that we asked about goes on. It may want more than that."""
    for _ in range(_LATEST_EXCHANGES):
        if not (tool := _asked_and_called(plan)):
            break
        plan = before_the_question(plan, tool)
    return plan


def _asked_and_called(plan: Plan) -> ToolSpec | None:
    latest = plan.exchanges[-1]
    is_plain = len(words_of(latest.request)) <= _LONGEST_ANSWER and not has_a_question(latest.request)
    is_plain |= any(latest.request.strip() in it.call.arguments.values() for it in latest.past_calls[:1])
    if not (latest.past_calls and is_plain and (question := last_question(plan))):
        return None
    call = latest.past_calls[0].call
    if not (tool := next((it for it in question.tools if it.name == call.name), None)):
        return None
    if question.wants_a_value:  # the answer is lost from view, which is worth it only for further orders
        request = plan.thread.opening or plan.exchanges[-2].request
        return tool if latest.past_calls[0].has_served and possible_orders(request) else None
    return tool if plan.thread.consent.is_given and (plan.thread.proposed_for(tool) or {}) == call.arguments else None


def _topics(tool: ToolSpec, kind: str) -> list[str]:
    if kind in _ABOUT_A_CALL:
        return [purpose_of(tool)]
    return [Lack(tool, it).topic if kind == "for_a_value" else Lack(tool, it).about for it in slots_of(tool)]
