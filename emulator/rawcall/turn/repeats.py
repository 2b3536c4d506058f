"""Whether a led model may make a call again that it has already made for this request.

A weak model echoes its calls by habit, so it has to open such a call itself, and have cause to.
"""

from rawcall.aids.literals import stands_in
from rawcall.turn.exchanges import PastCall
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall_templates.dialects import CallLike

_SURE = 5.0  # the log-odds of opening a call; a weak model's echoes stay below them


def is_worth_repeating(plan: Plan, model: Likelihoods, attempt: PastCall) -> bool:
    """`attempt` is the latest time that the call was made."""
    if (odds := model.of_opening()) <= 0 or not plan.settings.repeat_limit:
        return odds > 0
    return _may_have_changed(plan, model, attempt) and (odds > _SURE or not _has_served(plan, model, attempt))


def _may_have_changed(plan: Plan, model: Likelihoods, attempt: PastCall) -> bool:
    """Other lookups change no result, though an action may."""
    tools, exchange = plan.request.tools, plan.exchanges[-1]
    later = [it.call for it in exchange.past_calls if it.reply > attempt.reply and it.call.name in tools]
    if exchange.is_repeat(attempt.call, 1):
        return False
    if exchange.was_corrected(attempt):  # the correction itself is no cause, even where it is an action
        later = [it for it in later if it.name != attempt.call.name]
    elif attempt.tries_allowed or not later:
        return True
    return any(model.of_acting(tools[it.name]) > 0 for it in later)


def _has_served(plan: Plan, model: Likelihoods, attempt: PastCall) -> bool:
    """Whether it worked, and either fed a later call or is an action that no other tool can have undone."""
    exchange, name = plan.exchanges[-1], attempt.call.name
    later = [it.call for it in exchange.past_calls if it.reply > attempt.reply]
    is_untouched = all(it.name == name or _is_about_other_things(it, attempt, exchange.request) for it in later)
    stands = is_untouched and model.of_acting(plan.request.tools[name]) > 0
    values = (value for call in later for value in call.arguments.values())
    return not attempt.tries_allowed and (stands or exchange.has_learned(values, attempt.result))


def _is_about_other_things(call: CallLike, attempt: PastCall, request: str) -> bool:
    """A result that the model wanted for itself may be wanted anew all the same, as a test run's is after an edit."""
    own, others = ([*it.arguments.values()] for it in (attempt.call, call))
    was_ordered = attempt.is_bare or any(stands_in(request, it) for it in own)
    return was_ordered and bool(own) and not any(it in others for it in own)
