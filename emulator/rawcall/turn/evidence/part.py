"""The features by which a clause is found to be a request of its own, for the tool that it calls for by itself."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rawcall.aids.clauses import OPENS_AS_A_QUESTION, is_joined
from rawcall.aids.literals import unbroken_in
from rawcall.aids.slots import slots_of
from rawcall.aids.stances import stance_towards
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.fit import for_a_fit
from rawcall.turn.evidence.order import OrderEvidence
from rawcall.turn.evidence.rest import as_another_task
from rawcall.turn.plan import Plan
from rawcall_parsers.toolset import ToolSpec

_CHANGES_NOTHING = re.compile(r"(?i)(?:keep|leave|let|hold) ")


@dataclass(frozen=True)
class Clause:
    place: slice  # in the request
    verb: str  # that it takes over from an earlier one, with a space
    context: MessageContext  # of the clause alone
    tool: ToolSpec
    chance: float  # of that tool among all

    @property
    def values(self) -> int:
        """How many stand out."""
        mentions = self.context.plan.mentions
        return max(mentions.count_of_values, len(unbroken_in(mentions.request)))

    @property
    def points_back(self) -> bool:
        return self.context.plan.mentions.references.points_back

    @property
    def is_complete(self) -> bool:
        """Whether it needs no value from an earlier clause."""
        return self.values >= len(slots_of(self.tool)) and not self.points_back


def for_a_part(whole: Plan, clause: Clause, clauses: Sequence[Clause]) -> Features:
    """Some of the request's `clauses` are for another tool."""
    request, tool, model = whole.exchanges[-1].request, clause.tool, clause.context.model
    others = (it for it in clauses if it.tool is not tool)
    other = min(others, key=lambda it: abs(it.place.start - clause.place.start)).tool
    words, slots, values = request[clause.place], slots_of(tool), clause.values
    by_tool, by_nothing = model.of_request_given_tools([tool, None])
    is_worded = _has_its_own_word(words, tool, other)
    asks = bool(OPENS_AS_A_QUESTION.match(words)) or request.startswith("?", clause.place.stop)
    return {
        "bias": 1.0,
        "likeliest": _log_odds(clause.chance),
        "explains": bounded(by_tool - by_nothing, -10, 25) / 8,
        "ordered": stance_towards(tool, words).has_an_order,
        "leans": bool(clause.verb),
        "joined": is_joined(request, clause.place),
        "changes_nothing": bool(_CHANGES_NOTHING.match(words)),
        "values_lacking": bounded(sum(it.is_required for it in slots) - values, 0, 2) / 2,
        "values_beyond": values > len(slots),
        "clauses": math.log(len(clauses) - 1),
        **as_another_task(whole, model, other, words),
        **(_for_an_action(clause, is_worded, asks) if model.of_acting(tool) > 0 else _for_a_lookup(is_worded, asks)),
    }


def _for_an_action(clause: Clause, is_worded: bool, asks: bool) -> Features:
    context, weights = clause.context, clause.context.plan.settings.weights
    reasons = OrderEvidence(context).against(clause.tool)
    fit = {} if is_worded else for_a_fit(context.plan, context.model, clause.tool)
    return {
        "action": 1.0,
        "action_worded": is_worded,
        "action_asked_about": asks,
        "action_due": _log_odds(weights.chances("first_call", [{}, *(it for _, it in reasons)])[0]),
        "action_fits": bounded(weights.score("fit", fit), -4, 4) / 2,
        "action_reported": bounded(context.intents.odds["report"], -4, 4) / 2,
    }


def _for_a_lookup(is_worded: bool, asks: bool) -> Features:
    return {"lookup_worded": is_worded, "lookup_asked_for": asks}


def _has_its_own_word(clause: str, tool: ToolSpec, other: ToolSpec) -> bool:
    """Even one as small as "out" may be all that tells two names apart."""
    in_name = {*words_of(tool.name)} - {*words_of(other.name)}
    described = stems_of(f"{tool.name} {tool.description}") - stems_of(f"{other.name} {other.description}")
    return bool(in_name & {*words_of(clause)} or described & stems_of(clause))


def _log_odds(chance: float) -> float:
    return bounded(math.log(max(chance, 1e-6) / max(1 - chance, 1e-6)), -4, 4) / 2
