"""Sees to the orders for several tools that `clause_tools.py` has found: which are left, and which calls are due."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from rawcall.aids.clauses import possible_orders, unused_clauses
from rawcall.aids.literals import stands_in
from rawcall.aids.mentions import Mentions
from rawcall.aids.parts import Part
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import opens_with_a_verb_of
from rawcall.turn.agenda import Agenda
from rawcall.turn.asides import chance_alone
from rawcall.turn.clause_tools import parts_by_clause
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.objections import Objections
from rawcall.turn.runner import Runner
from rawcall.turn.steps import Draft
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec


class Orders:
    def __init__(
        self, runner: Runner, context: MessageContext, weigher: EvidenceWeigher, objections: Objections
    ) -> None:
        self._runner, self._context, self._plan, self._weigher = runner, context, context.plan, weigher
        self._objections, self._asking, self._progress = objections, objections.asking, objections.progress
        self._request = self._plan.exchanges[-1].request
        self._pointing_back: set[str] = set()  # the tools whose clause has a word such as "it"
        self._left: list[Part] = []

    def find(self, main: ToolSpec) -> list[Part] | None:
        """The parts that are still to be served. None where the model is not asked."""
        aids = self._plan.settings.aids
        if not (aids.how_many and aids.whether and self._is_no_reply) or self._is_served_by_one_tool:
            return None
        if not (parts := parts_by_clause(self._plan, main, self._runner, self._weigher)):
            return parts
        texts = defaultdict[str, list[str]](list)
        for part in parts:
            texts[part.tool.name].append(part.text)
        self._progress.ordered = {name: " ".join(it) for name, it in texts.items()}
        self._asking.unclear = {it.tool.name for it in parts if it.order and it.order.needs_a_yes}
        self._pointing_back = {it.tool.name for it in parts if it.order and it.order.points_back}
        self._left = self._left_of(parts)
        return self._left

    @property
    def _is_no_reply(self) -> bool:
        """After a question such as "Anything else?", it takes two clauses that open with a tool's verb."""
        plan = self._plan
        if self._progress.settled.entry or plan.thread.consent.is_given:
            return False
        if self._context.stands_alone:
            return True
        clauses = (self._request[it] for it in possible_orders(self._request))
        return sum(any(opens_with_a_verb_of(tool, it) for tool in plan.request.allowed) for it in clauses) > 1

    @property
    def _is_served_by_one_tool(self) -> bool:
        made, tools = self._progress.made, self._plan.request.tools
        calls = [(tools[it.name], it.arguments) for it in made if it.name in tools]
        is_one = len({it.name for it in made}) == 1
        return is_one and not (unused_clauses(self._request, calls) or self._plan.mentions.left_by(made, tools))

    def _left_of(self, parts: Sequence[Part]) -> list[Part]:
        """A call that failed is seen to first."""
        made = self._progress.made
        runs, left = Counter(name for name, _ in groupby(it.name for it in made)), []
        for part in parts:
            left += [part] * (runs[part.tool.name] <= 0)
            runs[part.tool.name] -= 1
        return left if made == self._progress.done else []

    def is_due(self, call: Call, draft: Draft, agenda: Agenda) -> bool | None:
        """For a call that follows others. None where it is to be weighed like any such call."""
        decide = self._weigher.decide
        if call.name not in self._progress.ordered:
            return None
        if any(it.name == call.name for it in self._progress.done) and (agenda.calls or not agenda.part):
            is_mixed_up = self._taken_from_other_parts(call)
            return (
                decide(call, False, "its values are from another tool's part of the request") if is_mixed_up else None
            )
        if (part := agenda.part) and (order := part.order):
            if self._has_its_values(replace(draft, calls=[call]), part):
                self._progress.chances["due"] = order.chance
                if order.needs_a_yes:
                    self._asking.offer_as_well(call, None)
                return decide(call, not order.needs_a_yes, "how surely its clause asks for it", order.chance)
            if self._plan.exchanges[-1].past_calls:
                return decide(call, False, "its clause lacks a value, which a result may have")
        lacking = self._not_given_for(call) if self._progress.acts(call) else None
        return not self._objections.needs_another_value(call, lacking, "its clause lacks a value") if lacking else None

    def is_served(self, call: Call) -> bool:
        """Whether each order for its tool has had a call that worked."""
        is_left = any(it.tool.name == call.name for it in self._left)
        return call.name in self._progress.ordered and not is_left and self._progress.made == self._progress.done

    def words_for(self, tool: ToolSpec) -> str:
        return self._progress.ordered.get(tool.name, "").rstrip(".")

    def needs_a_yes(self, call: Call) -> bool:
        return call.name in self._progress.ordered and call.name in self._asking.unclear

    def _has_its_values(self, draft: Draft, part: Part) -> bool:
        """Whether the call would be due for its clause alone, and no earlier one may have looked up an id for it."""
        (call,), providers = draft.calls, {it.name for it in self._plan.retrieval.providers(part.tool)}
        if any(it.name in providers for it in self._progress.made):
            return False
        if self._taken_from_other_parts(call) or self._used_twice(call):
            return False
        return chance_alone(draft, part.text, self._plan, self._runner) > 0

    def _not_given_for(self, call: Call) -> Slot | None:
        """One that is made up, or is another's, as in "Freeze card 7731 and pay Nadia [7731]".

        A clause that has some value may share a name with an earlier one, as "and set the price to 35" does.
        """
        mentions, slots = self._plan.mentions, slots_of(self._plan.request.tools[call.name])
        may_share = self._own(call).count_of_values > 0
        earlier = {key for it in self._progress.done for key in it.arguments if may_share}
        shared = {it.key for it in slots if it.key in earlier and (it.kind == "text" or it.is_an_id)}
        taken = set() if call.name in self._pointing_back else {*self._taken_from_other_parts(call)} - shared
        taken.update(self._used_twice(call))
        needed = (it for it in slots if it.is_required and it.kind in ("text", "number") and it.key in call.arguments)
        return next(
            (it for it in needed if it.key in taken or not mentions.signs(it, call.arguments[it.key])["said"]), None
        )

    def _own(self, call: Call) -> Mentions:
        """Those of its tool's part."""
        return Mentions(self._progress.ordered[call.name], (), 0, self._plan.thread)

    def _used_twice(self, call: Call) -> list[str]:
        """The keys of numbers that its part has only in other values, as "CD-2" has the 2."""
        own, given = self._own(call), call.arguments
        return [key for key in given if own.is_spent(given[key], [it for other, it in given.items() if other != key])]

    def _taken_from_other_parts(self, call: Call) -> list[str]:
        """The keys of such values, if they are new to this tool."""
        own = self._progress.ordered.get(call.name, self._request)
        used = [value for it in self._progress.done if it.name == call.name for value in it.arguments.values()]
        new = {key: it for key, it in call.arguments.items() if not isinstance(it, bool) and it not in used}
        return [key for key, it in new.items() if stands_in(self._request, it) and not stands_in(own, it)]
