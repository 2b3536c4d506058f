"""The features by which a message is found to imply one of a parameter's choices, as "on foot" does `walking`.

A weak model drafts the first choice by habit, and on a form it finds none that was not said. Backwards, it can tell.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from statistics import fmean

from rawcall.aids.slots import Slot
from rawcall.aids.stances import has_a_denial
from rawcall.aids.thread import purpose_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.spelling import one_line
from rawcall_parsers import Call
from rawcall_templates.phrasing import constant, phrase

_LONGEST_REQUEST, _LONGEST_CHOICE = 240, 40  # characters; the request is read twice for each choice
_MOST_CHOICES = 9
_SINGLED_OUT = math.log(3)


class ChoiceEvidence:
    """About one parameter of a call that has been through the form."""

    def __init__(self, model: Likelihoods, values: ValueEvidence, slot: Slot, call: Call) -> None:
        self._plan, self._model, self._slot, self._call = values.plan, model, slot, call
        self._tool, self._request = values.fields.tool, values.plan.exchanges[-1].request
        self._standing, self._drafted = call.arguments.get(slot.key), values.written.arguments.get(slot.key)
        self._entries = {str(it.value): it for line in values.lines if line.slot == slot for it in line.entries}

    @cached_property
    def choices(self) -> list[str]:
        """Those to be weighed. There are none where the user's own word settles it."""
        slot, plan = self._slot, self._plan
        words = [it for it in slot.choices if _is_a_word(it) and (it in self._entries or not self._entries)]
        if len(self._request) > _LONGEST_REQUEST or not 1 < len(words) <= _MOST_CHOICES:
            return []
        signs = {it: plan.mentions.signs(slot, it) for it in words}
        said = [it for it in words if signs[it]["fresh"] and not self._is_in_the_name(it)]
        is_denied = has_a_denial(self._request) or any(plan.mentions.rules_out(slot, it) for it in said)
        if self._standing in said or (said and is_denied):  # backwards, "not admin" is "admin"
            return []
        standing = signs.get(str(self._standing), {})
        is_agreed = standing.get("gathered") or (standing.get("in_proposal") and plan.thread.question)
        return [] if (is_agreed and not said) or self._standing not in (None, *words) else words

    @cached_property
    def calls(self) -> list[Call]:
        """With each choice, and then with none."""
        name, key = self._call.name, self._slot.key
        others = {other: it for other, it in self._call.arguments.items() if other != key}
        return [*(Call(name, {**others, key: it}) for it in self.choices), Call(name, others)]

    def features(self) -> list[Features]:
        """Of each of those calls."""
        readings = self._readings
        each = [
            {
                **{name: bounded(it[at] - it[-1], -8, 12) / 2 for name, it in readings.items()},
                **{f"{name}_most": bounded(it[at] - fmean(it[:-1]), -8, 8) / 2 for name, it in readings.items()},
                **self._signs(choice),
            }
            for at, choice in enumerate(self.choices)
        ]
        none = {"none_standing": self._standing is None, "none_drafted": self._drafted is None}
        return [*each, {**none, "optional": not self._slot.is_required}]

    def gain(self, choice: str | None) -> float:
        """How much likelier the message is with this choice than with none, as a logarithm."""
        return fmean(it[[*self.choices, None].index(choice)] - it[-1] for it in self._readings.values())

    def is_singled_out(self, choice: str) -> bool:
        """Whether it makes the message much likelier than no choice does, and than the other choices do."""
        others = fmean(self.gain(it) for it in self.choices if it != choice)
        return self.gain(choice) - max(others, 0) > _SINGLED_OUT

    @cached_property
    def _readings(self) -> dict[str, list[float]]:
        """Of the message, after each call and after each choice in words."""
        plan, prefix = self._plan, constant("implied", "prefix")
        purpose, label, said = (one_line(plan, it) for it in (purpose_of(self._tool), self._slot.label, self._request))
        prefixes = [str(prefix(label, one_line(plan, it.replace("_", " ")))) for it in (*self.choices, "")]
        scene = plan.settings.layout.bos + phrase("implied", purpose=purpose)
        return {
            "explains": self._model.of_message_given_calls(self.calls),
            "implies": self._model.scores_after(scene, prefixes, f" {said}\n"),
        }

    def _is_in_the_name(self, choice: str) -> bool:
        """As `merge` is in "squash merge it", where the tool merges."""
        return bool(stems_of(choice)) and stems_of(choice) <= stems_of(self._tool.name)

    def _signs(self, choice: str) -> Features:
        mentions, schema = self._plan.mentions, self._tool.parameters["properties"][self._slot.key]
        signs, entry, references = mentions.signs(self._slot, choice), self._entries.get(choice), mentions.references
        return {
            "bias": 1.0,
            "standing": choice == self._standing,
            "drafted": choice == self._drafted,
            "drafted_by_habit": choice == self._drafted == self._slot.choices[0],
            "default": isinstance(schema, Mapping) and schema.get("default") == choice,
            "support": bounded(entry.support, -4, 8) / 3 if entry else 0.0,
            "form": bounded(entry.odds, -8, 4) / 3 if entry else 0.0,
            "said": signs["said"],
            "fresh": signs["fresh"] and not self._is_in_the_name(choice),
            "earlier": signs["earlier"],
            "earlier_and_wanted": signs["earlier"] and references.wants_the_like,
            "denied": has_a_denial(self._request),
            "in_thread": self._plan.thread.is_open,
        }


def _is_a_word(choice: object) -> bool:
    return isinstance(choice, str) and len(choice) <= _LONGEST_CHOICE and any(map(str.isalpha, choice))
