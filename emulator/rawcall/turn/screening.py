"""What speaks against a tool before any call of it is drafted, though the message reads as an order.

Where a reason is in doubt, the action is drafted all the same, and put to the user.
"""

from dataclasses import dataclass

from rawcall.aids.conditions import bearing_of
from rawcall.aids.facts import in_a_line
from rawcall.turn.adjustments import Adjustment
from rawcall.turn.asking import Asking
from rawcall.turn.conditions import is_wanted_otherwise
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.fit import for_a_fit
from rawcall.turn.evidence.look import for_a_look
from rawcall.turn.evidence.paste import for_a_paste
from rawcall.turn.evidence.remark import for_a_remark
from rawcall.turn.prerequisites import Prerequisites
from rawcall.turn.progress import TurnProgress
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_MAY_ONLY_LOOK = 0.25  # the chance that a message wants no action, but to be shown something
_MAY_ONLY_REMARK, _SURELY_A_REMARK = 0.3, 0.8  # that it tells of a plan or a thought, or quotes a text
_MAY_BE_UNFIT = 0.6  # that it orders something which no tool does
_MAY_BE_PASTED, _SURELY_PASTED = 0.4, 0.75  # that it only asks about a pasted text
_MAY_BE_MET, _SURELY_MET = 0.25, 0.75  # that a condition is met
_MOST_FACTS = 3  # that the user is shown


@dataclass(frozen=True)
class Objection:
    kind: str
    reason: str  # for the trace
    chance: float = 1.0


class Screening:
    def __init__(
        self, context: MessageContext, weigher: EvidenceWeigher, asking: Asking, progress: TurnProgress
    ) -> None:
        self._plan, self._model, self._context, self._weigher = context.plan, context.model, context, weigher
        self.asking, self.progress = asking, progress
        self.prerequisites = Prerequisites(self._plan, self._model, weigher)
        self._pasted: dict[str, float] = {}  # by tool
        self._to_actions: dict[str, Objection | None] = {}

    def as_pasted(self, tool: ToolSpec) -> Objection | None:
        if tool.name not in self._pasted:
            lines = for_a_paste(self._plan, self._model, tool)
            calls = [Call(tool.name, {})] * len(lines)
            self._pasted[tool.name] = 1 - self._weigher.chances("paste", calls, [*lines, {}])[-1] if lines else 0.0
        chance = self._doubt(tool, self._pasted[tool.name], _MAY_BE_PASTED)
        if chance <= _SURELY_PASTED:
            return None
        return Objection("unrelated", "the message only asks about a pasted text", chance)

    def as_waiting(self, action: ToolSpec) -> Objection | None:
        """For a lookup, or for a condition to be met."""
        needs = self.prerequisites
        condition, adjustment = needs.conditions.of(action), self._adjustment_of(action)
        if (condition and not needs.made) or (adjustment and needs.outcome_for(action) is None):
            self.asking.unclear.add(action.name)
            return (
                None if self.progress.may_ask else Objection("unchecked", "it depends on what has not been looked up")
            )
        if not condition:
            return None
        met = needs.conditions.chance_of_being_met(condition, action, needs.facts)
        self._doubt(action, 1 - met, 1 - _SURELY_MET)
        facts = in_a_line(bearing_of(needs.facts, condition.clause).facts[:_MOST_FACTS])
        if met >= (_MAY_BE_MET if self.progress.may_ask else _SURELY_MET):
            self.asking.facts[action.name] = facts
            return None
        if not is_wanted_otherwise(action, condition):
            self.asking.unmet = action, facts
        return Objection("unmet", "its condition is not met", 1 - met)

    def check_the_outcome(self, action: ToolSpec, call: Call) -> None:
        """A number that was to change by a step needs a yes unless the call has the sum, in a clear direction."""
        if adjustment := self._adjustment_of(action):
            has_it = call.arguments.get(adjustment.slot.key) == self.prerequisites.outcome_for(action)
            self._doubt(action, not (has_it and adjustment.is_clear), 0)

    def _adjustment_of(self, action: ToolSpec) -> Adjustment | None:
        """Not one that stands in another tool's part of the request."""
        found = self.prerequisites.adjustments.of(action)
        return found if found and found.words in self.progress.ordered.get(action.name, found.words) else None

    def as_an_action(self, action: ToolSpec) -> Objection | None:
        if action.name not in self._to_actions:
            checks = [self._as_a_remark]
            checks += [] if action.name in self.progress.ordered else [self._as_a_look, self._as_unfit]
            self._to_actions[action.name] = next(filter(None, (check(action) for check in checks)), None)
        return self._to_actions[action.name]

    def _as_a_look(self, action: ToolSpec) -> Objection | None:
        """Where no lookup could serve instead, that is only a doubt."""
        features = for_a_look(self._context, action)
        chance = self._doubt(action, self._weigher.chance("look", Call(action.name, {}), features), _MAY_ONLY_LOOK)
        is_served_by_a_lookup = chance > 0.5 and (features["has_lookup"] or self.progress.made)
        if is_served_by_a_lookup or (chance > _MAY_ONLY_LOOK and not self.progress.may_ask):
            return Objection("question", "the message only asks to see something", chance)
        return None

    def _as_a_remark(self, action: ToolSpec) -> Objection | None:
        if not (features := for_a_remark(self._context, action)):
            return None
        chance = self._doubt(action, self._weigher.chance("remark", Call(action.name, {}), features), _MAY_ONLY_REMARK)
        if chance <= (_MAY_ONLY_REMARK if self.progress.has_acted else _SURELY_A_REMARK):
            return None
        kind = "unrelated" if features["only_quoted"] or features["named_in_quote"] else "report"
        return Objection(kind, "the message only remarks on this action", chance)

    def _as_unfit(self, action: ToolSpec) -> Objection | None:
        """This is never more than a doubt, since the model mistakes an idiom for another action too often."""
        thread = self._plan.thread
        is_no_reply = self._context.stands_alone or not (thread.invites_a_reply or thread.is_fragment)
        is_asked = self.progress.may_ask and is_no_reply and action not in self.prerequisites.actions
        features = for_a_fit(self._plan, self._model, action) if is_asked else {}
        unfit = 1 - self._weigher.chance("fit", Call(action.name, {}), features) if features else 0.0
        if self._doubt(action, unfit, _MAY_BE_UNFIT) > _MAY_BE_UNFIT:
            self.asking.unfit.add(action.name)
        return None

    def _doubt(self, action: ToolSpec, chance: float, most: float) -> float:
        """Above the `most`, the action needs a yes."""
        if chance > most:
            self.asking.unclear.add(action.name)
        return chance
