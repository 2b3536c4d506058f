"""The clauses of a request that its calls have not served, which the answer must not claim."""

from dataclasses import dataclass

from rawcall.aids.clauses import unused_clauses, without
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.rest import for_the_rest
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call

_LONGEST_REQUEST = 400  # characters
_MOST_WEIGHED = 3  # clauses
_MAY_BE_AN_ORDER, _SURELY_AN_ORDER = 0.2, 0.6


@dataclass(frozen=True)
class Unserved:
    served: str  # the request without the clauses that may be orders of their own
    orders: list[str]  # those that the user is to be told of


def unserved_in(context: MessageContext, weigher: EvidenceWeigher) -> Unserved:
    latest, tools = context.plan.exchanges[-1], context.plan.request.tools
    request, calls = latest.request, [it.call for it in latest.past_calls if it.call.name in tools]
    if not calls or len(request) > _LONGEST_REQUEST or "\n" in request.strip():  # several lines may be a pasted text
        return Unserved(request, [])
    clauses = unused_clauses(request, [(tools[it.name], it.arguments) for it in calls])[-_MOST_WEIGHED:]
    last = Call(calls[-1].name, {})
    weighed = [(it, weigher.chance("rest", last, for_the_rest(context, tools[last.name], it))) for it in clauses]
    has_acted = any(context.model.of_acting(tools[it.name]) > 0 for it in calls)
    least = _MAY_BE_AN_ORDER if has_acted else _SURELY_AN_ORDER  # after a lookup, any clause may say what to report
    return Unserved(
        without(request, [it for it, chance in weighed if chance > least]),
        [request[it] for it, chance in weighed if chance > _SURELY_AN_ORDER],
    )
