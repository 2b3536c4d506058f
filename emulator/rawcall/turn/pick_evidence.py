"""The features by which the entry of an earlier list is found that a message picks, as "the second one" does.

A weak model takes the first or the last entry whatever was said, and sends the 3 of "number 3" as an id.
"""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.records import Record, places_named, records_listed
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped, is_within
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers import Call
from rawcall_templates.phrasing import constant, phrase

_LATEST_MESSAGES, _MOST_ENTRIES = 6, 8
_LONGEST_ENTRY = 120  # characters
_IDENTIFIERS = ("id", "no", "number", "code", "ref", "reference")


class PickEvidence:
    def __init__(self, plan: Plan, model: Likelihoods, draft: Call) -> None:
        self._plan, self._model, self._draft, self._request = plan, model, draft, plan.exchanges[-1].request

    @cached_property
    def calls(self) -> list[Call]:
        """The draft with each entry's values, and then as it is if it has none's. Empty where nothing is picked."""
        fields = {it.key: label for it in self._slots if self._entries and (label := self._field_for(it))}.items()
        drafted, calls = self._draft.arguments, list[Call]()
        for entry in self._entries if fields else ():
            values = {key: _typed(entry[label], drafted[key]) for key, label in fields}
            calls.append(replace(self._draft, arguments=drafted | values))
        return calls + [self._draft] * (bool(calls) and self._draft not in calls)

    def features(self) -> list[Features]:
        places, explained = places_named(self._request, len(self._entries)), self._explained()
        features: list[Features] = [
            {
                "drafted": call == self._draft,
                "explains": bounded(score - max(explained), -8, 0) / 2,
                "in_place": at in places,
            }
            for at, (call, score) in enumerate(zip(self.calls, explained, strict=False))
        ]
        return [*features, {"unlisted": 1.0}][: len(self.calls)]

    def _explained(self) -> list[float]:
        """How likely the message is after each entry."""
        plan, count = self._plan, len(self._entries)
        facts = (", ".join(f"{k} {v}" for k, v in it.items() if k.split()[-1:] != ["id"]) for it in self._entries)
        leads = [
            str(constant("picks", "lead")(at, count, one_line(plan, it[:_LONGEST_ENTRY])))
            for at, it in enumerate(facts)
        ]
        message = self._model.said(BRIEF)[1]
        return self._model.scores_after(plan.settings.layout.bos + phrase("picks"), leads, f" {message}\n")

    @cached_property
    def _entries(self) -> list[Record]:
        """Of the latest result, with the facts in which they differ. None where the message goes on with a request."""
        plan = self._plan
        recent = plan.request.messages[: plan.exchanges[-1].start][-_LATEST_MESSAGES:]
        results = [at for at, it in enumerate(recent) if it.role == "tool"]
        if not results or plan.exchanges[-1].past_calls or plan.thread.opening or len(self._request) > BRIEF:
            return []
        since = [clipped(it.text) for it in recent[results[-1] + 1 :]]
        listed = records_listed(recent[results[-1]].text, since)
        differing = {label for it in listed for label, fact in it.items() if fact != listed[0].get(label)}
        entries = [{label: fact for label, fact in it.items() if label in differing} for it in listed]
        return entries if 1 < len(entries) <= _MOST_ENTRIES else []

    @property
    def _slots(self) -> list[Slot]:
        slots = slots_of(self._plan.request.allowed[self._draft.name])
        return [it for it in slots if it.is_required and type(self._draft.arguments.get(it.key)) in (str, int)]

    def _field_for(self, slot: Slot) -> str:
        """The label of a fact that tells all the entries apart, and that this parameter takes.

        There is none where the drafted value is one that the user gave, or that comes from elsewhere.
        """
        entries, drafted = self._entries, str(self._draft.arguments[slot.key])
        labels = [it for it in entries[0] if len({entry.get(it) for entry in entries} - {None}) == len(entries)]
        ids = (slot.label, "id") if slot.label.rpartition(" ")[2] in _IDENTIFIERS else ()
        named = next((it for it in ids if it in labels), "")
        if used := next((it for it in labels if any(entry[it] == drafted for entry in entries)), ""):
            return "" if stands_in(self._request, drafted) and named in ("", used) else named or used
        is_of_an_entry = any(is_within(drafted, fact) for entry in entries for fact in entry.values())
        may_stand_in = is_of_an_entry or self._is_a_place(drafted) or not self._plan.mentions.is_said(drafted)
        return named if may_stand_in else ""

    def _is_a_place(self, drafted: str) -> bool:
        places = places_named(self._request, len(self._entries))
        return any(drafted == str(at + 1) for at in places) or bool(places_named(drafted, len(self._entries)))


def _typed(fact: str, like: Any) -> Any:
    return int(fact) if isinstance(like, int) and re.fullmatch(r"[0-9]{1,18}", fact) else fact
