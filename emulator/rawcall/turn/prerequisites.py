"""The lookup that has to come before an action: to check its condition, or to find the number that it changes."""

from collections.abc import Callable, Sequence
from functools import cached_property

from rawcall.aids.facts import Fact, facts_in
from rawcall.aids.parts import Part
from rawcall.aids.records import records_of_a_list
from rawcall.aids.slots import slots_of
from rawcall.aids.words import stems_of
from rawcall.turn.adjustments import Adjustments
from rawcall.turn.conditions import Conditions
from rawcall.turn.exchanges import PastCall
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers.toolset import ToolSpec

_MOST_TOOLS, _MOST_LOOKUPS = 8, 3


class Prerequisites:
    def __init__(self, plan: Plan, model: Likelihoods, weigher: EvidenceWeigher) -> None:
        self._plan, self._model = plan, model
        self.conditions, self.adjustments = Conditions(plan, model, weigher), Adjustments(plan, model)
        self.actions: list[ToolSpec] = []  # that wait for a lookup
        self.wanted: ToolSpec | None = None  # that lookup, while it has yet to be made

    def find_among(self, ranked: Sequence[ToolSpec], may_be_ordered: Callable[[ToolSpec], bool]) -> None:
        self.actions = [*filter(may_be_ordered, self.conditions.actions_among(ranked) or self._adjusted_among(ranked))]
        self.wanted = self._lookup_for(self.actions[0]) if self.actions and not self.made else None

    def _adjusted_among(self, ranked: Sequence[ToolSpec]) -> list[ToolSpec]:
        """The likeliest action, which may rank behind its own lookup, or else one whose number has been found."""
        if not any(map(self.adjustments.of, ranked[:2])):
            return []
        actions = [it for it in ranked[:2] if self._model.of_acting(it) > 0]
        found = [it for it in actions if self.made and self.outcome_for(it) is not None]
        return [it for it in actions[:1] if self.adjustments.of(it)] or found

    @cached_property
    def made(self) -> PastCall | None:
        """The latest lookup for this request."""
        tools, past = self._plan.request.tools, reversed(self._plan.exchanges[-1].past_calls)
        known = (it for it in past if it.call.name in tools)
        return next((it for it in known if self._model.of_acting(tools[it.call.name]) <= 0), None)

    @cached_property
    def facts(self) -> list[Fact]:
        return [*facts_in(self.made.result, self.made.call.arguments)] if self.made else []

    def outcome_for(self, action: ToolSpec) -> float | None:
        """The new number, where the request changes one by a step."""
        adjustment = self.adjustments.of(action)
        return adjustment.outcome(self.facts) if adjustment else None

    @property
    def parts(self) -> list[Part]:
        """Shown the result, a weak model puts its numbers into the action. It may need an id from it, though."""
        if not (self.actions and self.made) or self._plan.thread.is_open or records_of_a_list(self.made.result):
            return []
        ids = {it.key for tool in self.actions for it in slots_of(tool) if it.is_an_id and it.is_required}
        if ids - self.made.call.arguments.keys():
            return []
        return [Part(it, self._worded_for(it, [*self.made.call.arguments.values()]), ()) for it in self.actions]

    def _worded_for(self, action: ToolSpec, sought: Sequence[object]) -> str:
        request = self._plan.exchanges[-1].request
        if condition := self.conditions.of(action):
            request = condition.left_out_of(request, sought)
        adjustment, outcome = self.adjustments.of(action), self.outcome_for(action)
        return adjustment.spelled_out(request, outcome) if adjustment and outcome is not None else request

    def _lookup_for(self, action: ToolSpec) -> ToolSpec | None:
        """The one that explains the request best. A word of the condition comes first, and then a shared value."""
        retrieval, keys = self._plan.retrieval, action.parameters["properties"].keys()
        related = (it for it in retrieval.ranked[:_MOST_TOOLS] if self._model.of_acting(it) < 0)
        lookups = [it for it in related if retrieval.may_tell_about(it, action)]
        condition = self.conditions.of(action)
        words = stems_of(condition.clause if condition else "") - stems_of(f"{action.name} {' '.join(keys)}")
        lookups = ([it for it in lookups if words & stems_of(f"{it.name} {it.description}")] or lookups)[:_MOST_LOOKUPS]
        lookups = [it for it in lookups if it.parameters["properties"].keys() & keys] or lookups
        if len(lookups) < 2:
            return next(iter(lookups), None)
        scores = self._model.of_request_given_tools(lookups)
        return lookups[scores.index(max(scores))]
