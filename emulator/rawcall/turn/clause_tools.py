"""Which tool each clause of a short request is for, when the model reads it as a message of its own.

Words cannot tell `check_in` from `check_out`, or that "fire up" means `start`. Shown the whole request, a weak model
serves one of its orders, or gives every value to one tool.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise

from rawcall.aids.clauses import may_lack_a_verb, possible_orders, up_to, verb_to_lend
from rawcall.aids.dictations import slot_for_a_text
from rawcall.aids.particles import has_a_particle, with_its_particle
from rawcall.aids.parts import Order, Part
from rawcall.errors import ContextOverflowError
from rawcall.reply import Trace
from rawcall.turn.asking import ENOUGH_TO_ADD_AN_ACTION
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.part import Clause, for_a_part
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan, clause_alone
from rawcall.turn.ranking import rank
from rawcall.turn.runner import Runner
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

# For a further action, since a weak model takes an order that no tool serves for the nearest one.
_ENOUGH_IN_OTHER_WORDS = 0.95
_SURELY = 0.9  # that a clause leans on an earlier verb


def parts_by_clause(whole: Plan, main: ToolSpec, runner: Runner, weigher: EvidenceWeigher) -> list[Part] | None:
    """None where the model is not asked. There are no parts unless several tools are wanted.

    The `main` tool is the likeliest for the request as a whole.
    """
    request, tools = whole.exchanges[-1].request, whole.retrieval.features
    if len(tools) < 2 or not (places := possible_orders(request)):
        return None
    with suppress(ContextOverflowError):  # the tools that a clause calls for may be larger than the request's
        clauses = [_read(whole, runner, *it) for it in _with_verbs(request, places, Likelihoods(runner, whole))]
        if len({it.tool.name for it in clauses}) == 1:
            return []
        if any(slot_for_a_text(it.tool) for it in clauses[:-1]):  # what follows may be that text
            return None
        orders = [(it, _order_in(whole, main, it, clauses, weigher)) for it in clauses]
        parts = _parts(request, [(clause, it) for clause, it in orders if it.chance > 0.5])
        shown = replace(whole, offered=[*{it.tool.name: it.tool for it in parts}.values()])
        return parts if not parts or shown.has_room_beside(whole) else None
    return None


def _with_verbs(request: str, places: Sequence[slice], model: Likelihoods) -> list[tuple[slice, str]]:
    """Each with the verb that it takes over, if any, as the second of "Turn the fan off and the lamp on" does."""
    clauses: list[tuple[slice, str]] = []
    order = ""
    for place in places:
        words, verb = request[place], verb_to_lend(order, request[place])
        may_lean = verb and may_lack_a_verb(request, place)
        if not (may_lean and model.chance_of_sharing(verb, request[: place.start], words) > _SURELY):
            clauses.append((place, ""))
            order = words
        elif has_a_particle(words) and with_its_particle(verb, order) == verb:  # "Turn the fan and the lamp off"
            earlier, lent = clauses.pop()
            clauses.append((slice(earlier.start, place.stop), lent))
        else:
            clauses.append((place, f"{verb} "))
    return clauses


def _read(whole: Plan, runner: Runner, place: slice, verb: str) -> Clause:
    alone = clause_alone(whole, verb + whole.exchanges[-1].request[place])
    context = MessageContext(alone, Likelihoods(runner, alone))
    ranking = rank(context, EvidenceWeigher(whole.settings.weights, Trace()))
    return Clause(place, verb, context, ranking.tools[0], ranking.chance)


def _order_in(
    whole: Plan, main: ToolSpec, clause: Clause, clauses: Sequence[Clause], weigher: EvidenceWeigher
) -> Order:
    request, features = whole.exchanges[-1].request, for_a_part(whole, clause, clauses)
    chance = weigher.chance("part", Call(clause.tool.name, {"clause": request[clause.place]}), features)
    enough = ENOUGH_TO_ADD_AN_ACTION if features.get("action_worded") or clause.tool is main else _ENOUGH_IN_OTHER_WORDS
    return Order(chance, "action" in features and chance <= enough, clause.points_back)


def _parts(request: str, orders: Sequence[tuple[Clause, Order]]) -> list[Part]:
    """A clause that orders nothing, or more of the same, stays with the one before."""
    firsts = [next(alike) for _, alike in groupby(orders, key=lambda it: it[0].tool.name)]
    if len(firsts) < 2:
        return []
    starts = [0, *(clause.place.start for clause, _ in firsts[1:]), len(request)]
    return [
        Part(clause.tool, clause.verb * (start > 0) + up_to(request, start, end), (), clause.is_complete, order)
        for (clause, order), (start, end) in zip(firsts, pairwise(starts), strict=True)
    ]
