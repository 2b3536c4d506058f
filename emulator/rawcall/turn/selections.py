"""The calls for several entries of a list that the user has seen, or for those that are not ruled out.

A weak model makes one call for "both", and for "all but the first" it takes the first.
"""

from dataclasses import dataclass, replace

from rawcall.aids.records import places_named
from rawcall.aids.selections import selection_in
from rawcall.aids.stances import narrows_down
from rawcall.aids.words import stems_of
from rawcall.turn.evidence.pick import PickEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall_parsers import Call


@dataclass(frozen=True)
class Selected:
    calls: list[tuple[Call, str]]  # each with its entry in words; empty where only something is ruled out
    keys: frozenset[str]  # of the arguments that say which entry it is

    def holds(self, call: Call) -> bool:
        return any(all(it.arguments[key] == call.arguments.get(key) for key in self.keys) for it, _ in self.calls)


def selected_for(call: Call, plan: Plan, model: Likelihoods) -> Selected | None:
    """None where the message simply means one entry, which is for the model to find."""
    picks = PickEvidence(plan, model, call, is_shown=True)
    if len(picks.calls) < 2 or not picks.listing.keys:
        return None
    selection = selection_in(plan.exchanges[-1].request, picks.listing, picks.accounted_for)
    calls = [(picks.calls[at], picks.in_words(at)) for at in selection.places]
    if not all(isinstance(plan.request.allowed.check(it.name, it.arguments), Call) for it, _ in calls):
        return None
    return Selected(calls, picks.listing.keys) if len(calls) > 1 or selection.rules_some_out else None


def agreed_beside(call: Call, plan: Plan) -> list[Call] | None:
    """The other calls that our question showed with this one. None unless the message agrees to all of them."""
    thread, tools = plan.thread, plan.request.allowed
    shown, reply = thread.all_proposed_for(tools[call.name]), plan.exchanges[-1].request
    if len(shown) < 2:
        return []
    names_one = places_named(reply, len(shown)) or stems_of(reply) & stems_of(thread.last_words.partition("[")[2])
    is_plain = thread.consent.is_given and not (names_one or narrows_down(reply) or plan.mentions.has_new_value)
    others = [replace(call, arguments=it) for it in shown if it != call.arguments]
    is_valid = all(isinstance(tools.check(it.name, it.arguments), Call) for it in others)
    return others if is_plain and is_valid and call.arguments in shown and plan.request.parallel else None
