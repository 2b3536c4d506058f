"""Tries out whether a request is several requests for one tool. Nothing that is drafted here is sent.

Shown "Send 20 to Ines, and 300 to Tomas at once" whole, a weak model sends the first payment at once. But a later
clause may as well add to the first call, and then the model drafts the same values for it again.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.parts import Part
from rawcall.aids.rivals import is_same, sort_of
from rawcall.aids.sequels import may_lean_on, own_words, refers_back
from rawcall.aids.slots import slots_of
from rawcall.aids.words import stems_of
from rawcall.turn.agenda import Agenda
from rawcall.turn.plan import Plan
from rawcall_parsers import Call


class TrialRun:
    def __init__(self, plan: Plan, parts: Sequence[Part]) -> None:
        self.parts, self._agenda = [*parts], Agenda(plan, parts)
        self.drafts: list[Call] = []
        self._said: list[dict[str, Any]] = []  # for each draft, the arguments that its own part has
        self._has_failed = False

    @property
    def plan(self) -> Plan | None:
        """For the next draft."""
        return None if self._has_failed else self._agenda.plan

    @property
    def holds(self) -> bool:
        return not self._has_failed and len(self.drafts) == len(self.parts)

    def take(self, drafted: Sequence[Call]) -> None:
        if not (drafted and (plan := self.plan)):
            self._has_failed = True
            return
        call, place = drafted[0], len(self.drafts)
        part, said = self.parts[place], _said_in(plan, self.parts[place], call)
        is_whole = all(it.key in said for it in slots_of(part.tool) if it.is_required)
        follows_an_option = any(it.key in one for one in self._said for it in slots_of(part.tool) if not it.is_required)
        self._said.append(said)
        self.drafts.append(call)
        may_lean = may_lean_on(part, self.parts[0], self.drafts[0].arguments)
        self.parts[place] = replace(part, stands_alone=is_whole and follows_an_option and not may_lean)
        self._agenda.calls.append(call)
        self._agenda.go_on()
        is_a_call = (is_whole or refers_back(part.text)) and all(map(_renews_a_value, self._said, self._said[1:]))
        self._has_failed = not is_a_call or self._ends_with_a_shared_value()

    def _ends_with_a_shared_value(self) -> bool:
        """One that the first call lacks, and that may be meant for every part."""
        part, latest = self.parts[len(self._said) - 1], self._said[-1]
        lacking = [it for it in slots_of(part.tool) if it.key in latest and it.key not in self._said[0]]
        return any(not stands_in(own_words(part), latest[it.key]) for it in lacking)


def _said_in(plan: Plan, part: Part, call: Call) -> dict[str, Any]:
    """Without what a weak model fills in for want of a value: a word of the tool's, or another parameter's value."""
    about, said = stems_of(" ".join([part.tool.name, *part.tool.parameters["properties"]])), dict[str, Any]()
    for key, value in call.arguments.items():
        is_spent = value in said.values() and part.text.count(str(value)) <= [*said.values()].count(value)
        if plan.mentions.is_asked_for(value, ()) and not is_spent and not stems_of(str(value)) & about:
            said[key] = value
    return said


def _renews_a_value(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    pairs = ((earlier[key], later[key]) for key in earlier.keys() & later.keys())
    return any(not is_same(one, other) and sort_of(str(one)) == sort_of(str(other)) for one, other in pairs)
