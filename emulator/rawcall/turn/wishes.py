"""Checks a led model's call against what the message rules out, and against the flags that it speaks of.

A weak model copies "theatre" from "any layout but theatre", drafts `keep_backup=false` for "keep a backup", and
adds flags that nobody wanted.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import replace
from typing import Any

from rawcall.aids.exclusions import flag_stance, lays_down_a_rule
from rawcall.aids.languages import is_plain_english
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.thread import purpose_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of, words_of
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
_UNSPOKEN = math.log(0.5)  # by which a message changes the odds of any wish about a flag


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

    def without_invented_flags(self, action: Call) -> Call:
        """Only where nothing can have asked for one, since to lose a `dry_run` is worse than any question."""
        tool, amended = self._plan.request.allowed[action.name], action
        if len(self._plan.exchanges) > 1 or not is_plain_english(self._request, words_of(tool.name)):
            return action
        for slot in self._flags_of(tool):
            is_set = action.arguments.get(slot.key) is (not _is_on_by_default(tool, slot)) and not slot.is_required
            if not is_set or self._mentions.share_with(slot) or self._is_set_beforehand(tool, slot):
                continue
            may_be_a_rule = lays_down_a_rule(self._mentions.system, tool.description, slot.description)
            if not may_be_a_rule and max(self._gains(tool, slot).values()) < _UNSPOKEN:
                amended = replace(amended, arguments=slot.put(None, amended.arguments))
        return self._weigher.amend(action, amended)

    def with_its_flags(self, action: Call, but: Collection[str]) -> Call:
        """With each flag turned round that the message probably wants the other way. Only the user may settle that."""
        tool = self._plan.request.allowed[action.name]
        for slot in () if self._plan.thread.has_proposed(tool) else self._flags_of(tool):
            is_on = action.arguments.get(slot.key, _default_of(tool, slot)) is True
            if slot.key not in but and (features := self._for_turning(tool, slot, to_on=not is_on)):
                turned = replace(action, arguments=action.arguments | {slot.key: not is_on})
                if self._weigher.chances("flag", [action, turned], [{}, features])[1] > 0.5:
                    action = turned
        return action

    def _flags_of(self, tool: ToolSpec) -> list[Slot]:
        flags = [it for it in slots_of(tool) if it.kind == "flag" and len(self._request) <= _LONGEST_REQUEST]
        return sorted(flags, key=self._mentions.share_with, reverse=True)[:_MOST_FLAGS]

    def _for_turning(self, tool: ToolSpec, slot: Slot, to_on: bool) -> Features:
        """Empty where the message has no word of the flag, and something before it may have set it."""
        stance, described = flag_stance(self._request, slot.key), _own_stems(tool, slot) & stems_of(self._request)
        if not (stance or described) and (len(self._plan.exchanges) > 1 or self._is_set_beforehand(tool, slot)):
            return {}
        by_default, words_object = _is_on_by_default(tool, slot), stance == (-1 if to_on else 1)
        if words_object and to_on != by_default:  # "extra rinse off" speaks of the flag as loudly as a wish for it
            return {}
        gains, way = self._gains(tool, slot), "back" if to_on == by_default else "away"
        return {
            way: 1.0,
            f"{way}_spoken_of": bounded(gains[not by_default], -4, 12) / 4,
            f"{way}_described": min(len(described), 2) / 2,
            "likelier": bounded(gains[to_on] - gains[not to_on], -4, 4) / 2,
            f"{way}_words_agree": stance == (1 if to_on else -1),
            "words_object": words_object,
        }

    def _gains(self, tool: ToolSpec, slot: Slot) -> dict[bool, float]:
        """How much likelier a wish for each value is after the message than after the tool's bare purpose."""
        label, note = (one_line(self._plan, it) for it in (slot.label, slot.description[:_LONGEST_NOTE].rstrip(".")))
        wishes = [str(constant("flag_wish", "wish")(it, label, note)) for it in (True, False)]
        asked = (phrase("flag_wish", message=one_line(self._plan, it)) for it in (self._request, purpose_of(tool)))
        now, by_habit = (self._model.scores(self._bos + it, wishes) for it in asked)
        return {True: now[0] - by_habit[0], False: now[1] - by_habit[1]}

    def _is_set_beforehand(self, tool: ToolSpec, slot: Slot) -> bool:
        """The system text or an example may set a flag once and for all, and the model is not shown them here."""
        is_spoken_of = bool(stems_of(self._mentions.system) & (stems_of(slot.key) | _own_stems(tool, slot)))
        return is_spoken_of or self._plan.examples.holds(tool.name, slot.key, not _is_on_by_default(tool, slot))


def _own_stems(tool: ToolSpec, slot: Slot) -> Set[str]:
    return stems_of(slot.description) - stems_of(f"{tool.name} {tool.description}")


def _is_on_by_default(tool: ToolSpec, slot: Slot) -> bool:
    return _default_of(tool, slot) is True


def _default_of(tool: ToolSpec, slot: Slot) -> Any:
    schema = tool.parameters["properties"][slot.key]
    return schema.get("default") if isinstance(schema, Mapping) else None
