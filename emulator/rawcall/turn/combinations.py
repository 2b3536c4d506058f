"""The lookups that a weak model leaves out when it pairs two lists off."""

import math
from collections.abc import Sequence

from rawcall.aids.combinations import combinations_left
from rawcall.turn.evidence.context import MAY_BE_FORBIDDEN
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall_parsers import Call

_HARDLY_OBJECTS = -math.log(5)  # for each call that is added


def lookups_left(sent: Sequence[Call], plan: Plan, model: Likelihoods) -> list[Call]:
    """Unless they make the request much less likely. Never an action, since the user may have meant the pairs."""
    tools, name = plan.request.allowed, sent[0].name
    if any(it.name != name for it in sent) or model.of_acting(tools[name]) > MAY_BE_FORBIDDEN:
        return []
    made = [it.arguments for it in sent]
    found = combinations_left(plan.exchanges[-1].request, tools[name], made, plan.mentions.in_words)
    left = [Call(name, it) for it in found]
    if not left or not all(isinstance(tools.check(name, it.arguments), Call) for it in left):
        return []
    (now,), (then,) = (model.of_request_given_calls(it[-1:], it[:-1]) for it in (sent, [*sent, *left]))
    return left if (then - now) / len(left) > _HARDLY_OBJECTS else []
