"""Whether an action depends on a condition, and whether the results so far show that it is met.

Told to merge a branch if its tests pass, a weak model merges it, even after it has seen that they failed.
"""

import re
from collections.abc import Sequence

from rawcall.aids.conditions import Condition, bearing_of, conditions_in
from rawcall.aids.facts import Fact, in_a_line
from rawcall.aids.stances import stance_towards
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import first_words, stems_of, words_of
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_WATCHES = {"if", "when", "whenever", "threshold", "alert", "condition", "trigger", "rule"}
_COURTESY = re.compile(
    r"(?i)\b(?:poss|possible|trouble|mind|please|kind|okay|ok|möglich|geht|pla[iî]t|posible|amable)\b"
)
_OF_THE_SPEAKERS = re.compile(r"(?i)(?:you|u|(?:I|we) (?:may|could|can|might)|du|sie|tu|vous|puedes?)\b")
_ONLY_ASKS = re.compile(r"(?i)\b(?:wonder\w*|see|check|ask|know|what|even|as|sorry|great|nice|it|happens)\W*$")


class Conditions:
    def __init__(self, plan: Plan, model: Likelihoods, weigher: EvidenceWeigher) -> None:
        self._plan, self._model, self._weigher, self._bos = plan, model, weigher, plan.settings.layout.bos
        thread = plan.thread
        is_pending = thread.was_asked_back and not thread.consent.is_asked_for  # the user was asked for a value
        self._found = conditions_in(plan.exchanges[-1].request) or conditions_in(thread.opening * is_pending)
        self._by_action: dict[str, Condition | None] = {}
        self._chances: dict[str, float] = {}

    def of(self, action: ToolSpec) -> Condition | None:
        """The one that this action depends on."""
        if action.name not in self._by_action:
            governing = (it for it in self._found if _share(action, it.ungoverned) <= _share(action, it.governed))
            self._by_action[action.name] = next((it for it in governing if self._is_real(it, action)), None)
        return self._by_action[action.name]

    def actions_among(self, ranked: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Those that depend on a condition, and that are the likeliest tool or are ordered by their own verb."""
        said = {word for it in self._found for word in words_of(f"{it.governed} {it.otherwise}".replace(it.clause, ""))}
        said = said or {word for it in self._found for word in words_of(it.governed)}
        ordered = (it for it in ranked if self._found and (it is ranked[0] or first_words(it.name) & said))
        actions = [it for it in ordered if self._model.of_acting(it) > 0 and self.of(it)]
        return actions[: 1 + any(it.otherwise for it in self._found)]

    def chance_of_being_met(self, condition: Condition, action: ToolSpec, facts: Sequence[Fact]) -> float:
        """For an action that is wanted otherwise, the chance that it is not."""
        if action.name not in self._chances:
            sign = -1 if condition.is_inverted != is_wanted_otherwise(action, condition) else 1
            features = {name: sign * it for name, it in self._for_its_truth(condition, facts).items()}
            self._chances[action.name] = self._weigher.chance("met", Call(action.name, {}), features)
        return self._chances[action.name]

    def _is_real(self, condition: Condition, action: ToolSpec) -> bool:
        """Against a courtesy such as "if you can", or a part of a question."""
        words = one_line(self._plan, f"{condition.marker} {condition.clause}".strip())
        asked = self._bos + phrase("condition", words=words)
        real, courtesy = self._model.scores(asked, constant("condition", "answers"))
        features = {
            "bias": 1.0,
            "is_real": bounded(real - courtesy, -6, 6) / 2,
            "courtesy": bool(_COURTESY.search(condition.clause)),
            "of_the_speakers": bool(_OF_THE_SPEAKERS.match(condition.clause)),
            "only_asks": bool(_ONLY_ASKS.search(condition.before)) and not _share(action, condition.before),
            "is_a_question": condition.governed.rstrip().endswith("?"),
            "is_ordered": stance_towards(action, condition.governed).has_an_order,
            "agrees": self._plan.thread.consent.is_given,
            "takes_a_condition": not _WATCHES.isdisjoint(words_of(f"{action.description} {action.parameters}")),
            "has_a_number": any(map(str.isdigit, condition.clause)) and bool(condition.before.strip()),
        }
        return self._weigher.chance("condition", Call(action.name, {}), features) > 0.5

    def _for_its_truth(self, condition: Condition, facts: Sequence[Fact]) -> Features:
        bearing, denial = bearing_of(facts, condition.clause), -1 if condition.is_denied else 1
        known, claim = (one_line(self._plan, it) for it in (in_a_line(bearing.facts), condition.clause))
        asked = self._bos + phrase("claim", facts=known, claim=claim)
        true, false = self._model.scores(asked, constant("claim", "answers"))
        is_numeric = bool(bearing.by_number or bearing.by_nearest_number)
        return {
            "bias": not is_numeric,
            "is_true": (not is_numeric) * bounded(true - false, -4, 4),
            "by_number": denial * bearing.by_number,
            "by_nearest_number": denial * bearing.by_nearest_number,
            "by_flag": denial * bearing.by_flag,
            "word_said": denial * (bearing.by_word > 0),
            "word_unsaid": denial * (bearing.by_word < 0),
        }


def is_wanted_otherwise(action: ToolSpec, condition: Condition) -> bool:
    return _share(action, condition.otherwise) > _share(action, condition.governed)


def _share(tool: ToolSpec, text: str) -> int:
    """How far the text speaks of the tool. Its verb counts twice."""
    verbs = first_words(tool.name, tool.description)
    return len(stems_of(tool.name) & stems_of(text)) + bool(verbs & set(words_of(text)))
