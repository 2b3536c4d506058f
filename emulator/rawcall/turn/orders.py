"""Sees to the orders for several tools that `clause_tools.py` has found: which are left, and which calls are due."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from rawcall.aids.clauses import unused_clauses
from rawcall.aids.literals import stands_in
from rawcall.aids.parts import Part
from rawcall.turn.agenda import Agenda
from rawcall.turn.asides import chance_alone
from rawcall.turn.clause_tools import parts_by_clause
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.runner import Runner
from rawcall.turn.screening import Screening
from rawcall.turn.steps import Draft
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec


class Orders:
    def __init__(self, runner: Runner, context: MessageContext, weigher: EvidenceWeigher, screening: Screening) -> None:
        self._runner, self._context, self._plan, self._weigher = runner, context, context.plan, weigher
        self._asking, self._progress = screening.asking, screening.progress
        self._request = self._plan.exchanges[-1].request

    def find(self, main: ToolSpec) -> list[Part] | None:
        """The parts that are still to be served. None where the model is not asked."""
        aids, is_new = self._plan.settings.aids, self._context.stands_alone and not self._progress.settled.entry
        if not (aids.how_many and aids.whether and is_new) or self._is_served_by_one_tool:
            return None
        if not (parts := parts_by_clause(self._plan, main, self._runner, self._weigher)):
            return parts
        texts = defaultdict[str, list[str]](list)
        for part in parts:
            texts[part.tool.name].append(part.text)
        self._progress.ordered = {name: " ".join(it) for name, it in texts.items()}
        self._asking.unclear = {it.tool.name for it in parts if it.order and it.order.needs_a_yes}
        return self._left_of(parts)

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
        part, decide = agenda.part, self._weigher.decide
        if any(it.name == call.name for it in self._progress.done) and self._takes_from_another_part(call):
            return decide(call, False, "its values are from another tool's part of the request")
        if not (part and part.order) or agenda.calls:
            return None
        if not self._has_its_values(replace(draft, calls=[call]), part):
            has_results = bool(self._plan.exchanges[-1].past_calls)
            return decide(call, False, "its clause lacks a value, which a result may have") if has_results else None
        due = self._progress.chances["due"] = part.order.chance
        if part.order.needs_a_yes:
            self._asking.offer_as_well(call, None)
        return decide(call, not part.order.needs_a_yes, "how surely its clause asks for it", due)

    def needs_a_yes(self, call: Call) -> bool:
        return call.name in self._progress.ordered and call.name in self._asking.unclear

    def _has_its_values(self, draft: Draft, part: Part) -> bool:
        """Whether the call would be due for its clause alone, and no earlier one may have looked up an id for it."""
        providers = {it.name for it in self._plan.retrieval.providers(part.tool)}
        if any(it.name in providers for it in self._progress.made) or self._takes_from_another_part(draft.calls[0]):
            return False
        return chance_alone(draft, part.text, self._plan, self._runner) > 0

    def _takes_from_another_part(self, call: Call) -> bool:
        own = self._progress.ordered.get(call.name, self._request)
        used = [value for it in self._progress.done if it.name == call.name for value in it.arguments.values()]
        values = (it for it in call.arguments.values() if not isinstance(it, bool) and it not in used)
        return any(stands_in(self._request, it) and not stands_in(own, it) for it in values)
