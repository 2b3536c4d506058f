"""Checks a led model's call against what the message rules out, and against the flags that it speaks of.

A weak model copies "theatre" from "any layout but theatre", and drafts `keep_backup=false` for "keep a backup".
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rawcall.aids.exclusions import flag_stance
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.thread import purpose_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_LONGEST_REQUEST, _LONGEST_NOTE = 400, 80  # characters
_MOST_FLAGS = 6
_OBJECTS = math.log(5)  # the model's odds for a choice that seemed to be ruled out


class Wishes:
    def __init__(self, plan: Plan, model: Likelihoods, weigher: EvidenceWeigher) -> None:
        self._plan, self._model, self._weigher, self._mentions = plan, model, weigher, plan.mentions
        self._bos, self._request = plan.settings.layout.bos, plan.exchanges[-1].request

    def ruled_out_in(self, call: Call) -> Iterator[Slot]:
        """Where the words seem to rule the value out, and the model does not object to that reading."""
        for slot in slots_of(self._plan.request.allowed[call.name]) if len(self._request) <= _LONGEST_REQUEST else ():
            if self._mentions.rules_out(slot, value := call.arguments.get(slot.key)):
                thing, prefix = one_line(self._plan, str(value).replace("_", " ")), constant("ruled_out", "prefix")
                entries, said = [str(prefix(it, thing)) for it in (True, False)], one_line(self._plan, self._request)
                wanted, unwanted = self._model.scores_after(self._bos + phrase("ruled_out"), entries, f" {said}\n")
                if wanted - unwanted < _OBJECTS:
                    yield slot

    def without_ruled_out_choices(self, call: Call, may_drop: bool) -> Call:
        """Each gives way to the one other choice that was said, or else to none where that means another."""
        tool, amended = self._plan.request.allowed[call.name], call
        for slot in (it for it in self.ruled_out_in(call) if it.choices):
            said = [it for it in slot.choices if self._mentions.asks_for_choice(slot, it)]
            may_go = may_drop and not slot.is_required and _default_of(tool, slot) != call.arguments[slot.key]
            if len(said) == 1 or may_go:
                amended = replace(amended, arguments=slot.put(said[0] if len(said) == 1 else None, amended.arguments))
        if amended == call or not isinstance(self._plan.request.allowed.check(call.name, amended.arguments), Call):
            return call
        self._weigher.note(f"the message rules out a choice of {call.arguments}", call)
        return amended

    def with_its_flags(self, action: Call) -> Call:
        """With each flag turned round that the message probably wants the other way. Only the user may settle that."""
        tool = self._plan.request.allowed[action.name]
        if len(self._request) > _LONGEST_REQUEST or self._plan.thread.has_proposed(tool):
            return action
        flags = sorted((it for it in slots_of(tool) if it.kind == "flag"), key=self._mentions.share_with, reverse=True)
        for slot in flags[:_MOST_FLAGS]:
            is_on = action.arguments.get(slot.key, _default_of(tool, slot)) is True
            if features := self._for_turning(tool, slot, to_on=not is_on):
                turned = replace(action, arguments=action.arguments | {slot.key: not is_on})
                if self._weigher.chances("flag", [action, turned], [{}, features])[1] > 0.5:
                    action = turned
        return action

    def _for_turning(self, tool: ToolSpec, slot: Slot, to_on: bool) -> Features:
        """Empty where a later message has no word of the flag, since an earlier one may have set it."""
        about_the_tool = stems_of(f"{tool.name} {tool.description}")
        stance = flag_stance(self._request, slot.key)
        described = (stems_of(slot.description) - about_the_tool) & stems_of(self._request)
        if len(self._plan.exchanges) > 1 and not (stance or described):
            return {}
        label, note = (one_line(self._plan, it) for it in (slot.label, slot.description[:_LONGEST_NOTE].rstrip(".")))
        wishes = [str(constant("flag_wish", "wish")(it, label, note)) for it in (to_on, not to_on)]
        asked = (phrase("flag_wish", message=one_line(self._plan, it)) for it in (self._request, purpose_of(tool)))
        now, by_habit = (self._model.scores(self._bos + it, wishes) for it in asked)
        turned, kept = (score - habit for score, habit in zip(now, by_habit, strict=True))
        way, spoken_of = "on" if to_on else "off", bounded((turned + kept) / 2, 0, 16) / 4
        return {
            way: 1.0,
            f"{way}_spoken_of": spoken_of,
            f"{way}_described": min(len(described), 2) / 2,
            "likelier": bounded(turned - kept, -4, 4) / 2,
            "words_agree": stance == (1 if to_on else -1),
            "words_object": stance == (-1 if to_on else 1),
        }


def _default_of(tool: ToolSpec, slot: Slot) -> Any:
    schema = tool.parameters["properties"][slot.key]
    return schema.get("default") if isinstance(schema, Mapping) else None
