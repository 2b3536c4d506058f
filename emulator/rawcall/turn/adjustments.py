"""A request to change a number by some step, for an action that only takes the new number.

Told to lower a limit by 200, a weak model sets it to 200.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rawcall.aids.facts import Fact, number_of
from rawcall.aids.literals import numbers_by_words
from rawcall.aids.numerals import plain
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_SETS = {"set", "update", "change", "resize", "scale", "edit"}
_TAKES_A_STEP = stems_of("delta step increment increase decrease add difference relative discount direction")
_BEFORE_A_STEP = r"\b(?:by|another|add|up|down) [$€£]?"
_AFTER_A_STEP = (
    r" off\b|%?(?: \w+)? (?:more|extra|less|(?:few|long|short|high|low|hott|warm|cool|cold|loud|quiet|soon)er)\b"
)
_UP = re.compile(r"(?i)\b(?:up|more|extra|another|add|raise|increase|extend|(?:high|long|hott|warm|loud)er)\b")
_DOWN = re.compile(r"(?i)\b(?:down|less|off|cut|drop|reduce|decrease|shorten|(?:low|few|short|cool|cold|quiet)er)\b")
_SURE, _AGREES = 0.75, 0.25  # the model's probability of a direction: by itself, and of one that the words have too


@dataclass(frozen=True)
class Adjustment:
    slot: Slot
    about: str  # the names of the tool and the parameter
    words: str  # of the step, as they were said
    step: float  # below 0 for a lower number
    is_clear: bool  # as to its direction

    def outcome(self, facts: Sequence[Fact]) -> float | None:
        """None unless one of the facts is plainly the present number."""
        about = stems_of(self.about)
        numbers = [(len(stems_of(label) & about), it) for label, fact in facts if (it := number_of(fact)) is not None]
        present = {it for share, it in numbers if share == max(numbers)[0]}
        return plain(present.pop() + self.step) if len(present) == 1 else None

    def spelled_out(self, request: str, outcome: float) -> str:
        without_the_step = re.sub(_around(self.words), "…", request, count=1, flags=re.IGNORECASE)
        return f"{without_the_step} {constant('adjustment', 'outcome')(self.slot.label, outcome)}"


class Adjustments:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self._plan, self._model, self._request = plan, model, plan.exchanges[-1].request

    def of(self, action: ToolSpec) -> Adjustment | None:
        if not self._steps or _SETS.isdisjoint(words_of(action.name)):
            return None
        slots = [it for it in slots_of(action) if it.kind == "number" and it.is_required and not it.is_an_id]
        if len(slots) != 1 or _takes_a_step(action, slots[0]):
            return None
        higher, lower, given = self._chances
        (words, step), *_ = self._steps.items()
        says_up, says_down = (bool(it.search(self._request)) for it in (_UP, _DOWN))
        is_up, enough = (says_up, _AGREES) if says_up != says_down else (higher > lower, _SURE)
        is_clear = (higher if is_up else lower) > enough * (higher + lower)
        is_clear &= not re.search("%|percent", self._request)
        about = f"{action.name} {slots[0].key}"
        return Adjustment(slots[0], about, words, step if is_up else -step, is_clear) if given < 0.5 else None

    @cached_property
    def _steps(self) -> dict[str, float]:
        request = self._request if len(self._request) <= BRIEF else ""
        return {
            words: number
            for words, number in numbers_by_words(request).items()
            if re.search(f"(?i){_BEFORE_A_STEP}{_around(words)}|{_around(words)}(?:{_AFTER_A_STEP})", request)
        }

    @cached_property
    def _chances(self) -> list[float]:
        asked = self._plan.settings.layout.bos + phrase("adjustment", message=self._model.said(BRIEF)[1])
        scores = self._model.scores(asked, constant("adjustment", "answers"))
        shares = [math.exp(it - max(scores)) for it in scores]
        return [it / sum(shares) for it in shares]


def _takes_a_step(action: ToolSpec, slot: Slot) -> bool:
    about = " ".join([*action.parameters["properties"], slot.description])
    return "by" in words_of(about) or not _TAKES_A_STEP.isdisjoint(stems_of(about))


def _around(words: str) -> str:
    """A pattern for them as a number of their own, and not in an id or a time."""
    return rf"(?<![\w.-]){re.escape(words)}(?![\w:]|\.\d| ?[ap]m\b)"
