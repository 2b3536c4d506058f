"""The values that a weak model puts into an action where the real one cannot be had."""

import math
from dataclasses import replace

from rawcall.aids.literals import numbers_in
from rawcall.aids.slots import Slot, slots_of
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall_parsers import Call

_MOST_NUMBERS = 3


def stands_for_what_was_not_found(call: Call, plan: Plan) -> bool:
    """Whether the latest call found nothing, and this one has mere words for an id, or an id that nobody gave."""
    if not any(it.found_nothing and it.call.name != call.name for it in plan.exchanges[-1].past_calls[-1:]):
        return False
    ids = [call.arguments.get(it.key) for it in slots_of(plan.request.tools[call.name]) if it.is_an_id]
    return any(not any(map(str.isdigit, str(it))) or not plan.mentions.is_said(it) for it in ids if it is not None)


def beyond_its_limits(call: Call, plan: Plan, model: Likelihoods) -> Slot | None:
    """The parameter whose limits forbid the number that was asked for, so that the grammar has forced another."""
    used = [*numbers_in(str([*call.arguments.values()]))]
    left = [it for it in dict.fromkeys(numbers_in(plan.mentions.request)) if it not in used]
    for slot in slots_of(plan.request.tools[call.name]):
        least, most = slot.limits
        if slot.key not in call.arguments or plan.mentions.is_in_words(slot, call.arguments[slot.key]):
            continue
        for number in [it for it in left if not least <= it <= most][:_MOST_NUMBERS]:
            if model.is_clearly_better(replace(call, arguments=slot.put(number, call.arguments)), call):
                return slot
    return None


def limits_in_signs(slot: Slot) -> str:
    """They need no language."""
    least, most = slot.limits
    return f"≤ {most}" if math.isinf(least) else f"≥ {least}" if math.isinf(most) else f"{least} … {most}"
