"""Which of the values that have been proposed for a led model's draft take the place of its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.rivals import Rivals, is_same, rivals_in
from rawcall.aids.slots import slots_of
from rawcall.aids.weights import Features
from rawcall.aids.words import leaves
from rawcall.turn.evidence.choice import ChoiceEvidence
from rawcall.turn.evidence.direction import DirectionEvidence
from rawcall.turn.evidence.pick import PickEvidence
from rawcall.turn.evidence.rival import for_rivals
from rawcall.turn.evidence.thread import ThreadEvidence
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.likelihoods import CLEARLY, Likelihoods
from rawcall.turn.picking import Pick, pick_for
from rawcall.turn.plan import Plan
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_templates.dialects import CallLike

_ENOUGH_TO_REPLACE = 0.5  # the chance that a rival is meant, and nothing else
_MOST_IMPLIED = 3  # parameters of a call
_ENOUGH_TO_SWAP = 0.7  # two values; more than that, since most pairs have no direction


class Revision:
    def __init__(self, plan: Plan, model: Likelihoods, weigher: EvidenceWeigher) -> None:
        self._plan, self._model, self._weigher = plan, model, weigher
        self.picked: dict[str, str] = {}  # by tool, the entry of a list that its latest call is for, in words
        self.picked_keys = frozenset[str]()  # of the arguments that say which entry the user chose

    def with_units_checked(self, written: Call) -> Call:
        """A weak model gives a number to the first parameter that takes one, on a form too, but not backwards."""
        keys = self._plan.request.allowed[written.name].parameters["properties"]
        moved = replace(written, arguments=self._plan.mentions.by_units(written.arguments, keys))
        if moved == written or not self._is_valid(moved):
            return written
        return self._weigher.amend(written, moved) if self._model.is_clearly_better(moved, written) else written

    def with_its_entry(self, call: Call, plan: Plan, done: Sequence[CallLike], chosen: str) -> Pick | None:
        """None unless the call takes its values from a list that was fetched for this request."""
        picks = PickEvidence(plan, self._model, call)
        if not (picks.is_fetched and picks.calls):
            return None
        alike = [replace(call, arguments=dict(it.arguments)) for it in done if it.name == call.name]
        if alike and picks.matches.wants_all:  # each entry gets what the first one got
            picks = PickEvidence(plan, self._model, call := alike[-1])
        if not (picks.calls and all(map(self._is_valid, picks.calls))):
            return None
        pick = pick_for(call, picks, self._weigher, done, chosen)
        self.picked[call.name] = pick.in_words
        return pick

    def by_the_form(self, written: Call, values: ValueEvidence, kept: Sequence[str]) -> tuple[Call, float]:
        """With the chance that every line of the form got the right value. The `kept` keys are left as they are."""
        call, chance, settled, nested = values.fields.flat(written), 1.0, dict[str, object](), values.fields.nested
        for line in values.lines:
            options = [(it, replace(call, arguments=line.slot.put(it.value, call.arguments))) for it in line.entries]
            options[1:] = [
                (entry, other)
                for entry, other in options[1:]
                if self._is_valid(nested(other)) and values.may_take(line.slot, entry.value, settled)
            ]
            if values.must_keep_a_value(line.slot, call):
                options = [(entry, other) for entry, other in options if entry.value is not None]
            if len(options) > 1 and not values.is_worked_out(line) and line.slot.key not in kept:
                features = [values.features(line, entry, settled) for entry, _ in options]
                chances = self._weigher.chances("arguments", [nested(other) for _, other in options], features)
                best = values.preferred(line.slot, options, chances)
                call, chance = options[best][1], chance * chances[best]
            settled[line.slot.key] = call.arguments.get(line.slot.key)
        call = self._with_implied_choices(call, values, kept)
        is_changed = call != values.fields.flat(written)
        return self._weigher.amend(written, nested(call), chance) if is_changed else written, chance

    def _with_implied_choices(self, call: Call, values: ValueEvidence, kept: Sequence[str]) -> Call:
        """Whatever the signs say, another choice must make the message clearly likelier than the one that stands."""
        nested, settled = values.fields.nested, {*kept, *(values.pick.keys if values.pick else ())}
        for slot in [it for it in slots_of(values.fields.tool) if it.choices and it.key not in settled][:_MOST_IMPLIED]:
            evidence = ChoiceEvidence(self._model, values, slot, call)
            if not evidence.choices:
                continue
            chances = self._weigher.chances("choice", [*map(nested, evidence.calls)], evidence.features())
            chance, best = max(zip(chances, [*evidence.choices, None], strict=True), key=itemgetter(0))
            if chance <= _ENOUGH_TO_REPLACE or self._is_for_an_earlier_part(best, values.plan):
                continue
            other = replace(call, arguments=slot.put(best, call.arguments))
            margin = evidence.gain(best) - evidence.gain(call.arguments.get(slot.key))
            if margin > math.log(CLEARLY if best else 1 / 3) and self._is_valid(nested(other)):
                call = other
            if call == other and best and evidence.is_singled_out(best):
                values.implied[slot.key] = chance
        return call

    def _is_for_an_earlier_part(self, choice: Any, part: Plan) -> bool:
        """One that the model is not shown. The whole message is likelier for it, whichever call it is given to."""
        before = self._plan.exchanges[-1].request.partition(part.exchanges[-1].request or " ")[0]
        return stands_in(before, choice) and not part.mentions.is_said(choice)

    def as_agreed(self, call: Call, in_thread: ThreadEvidence) -> Call:
        """A yes is to the values that the user was shown, but for those that the message itself speaks of."""
        thread, mentions, tool = self._plan.thread, self._plan.mentions, self._plan.request.allowed[call.name]
        if not (shown := thread.proposed_for(tool)) or not thread.consent.is_given or mentions.has_new_value:
            return call
        written = [(it, call.arguments[it.key]) for it in slots_of(tool) if it.key in call.arguments]
        said = {it.key: value for it, value in written if mentions.brings(it, value)}
        agreed = replace(call, arguments=shown | said)
        if agreed == call or not self._is_valid(agreed) or not in_thread.is_rather_a_yes_than_a_change:
            return call
        self._weigher.note(f"the user has agreed to {agreed.arguments}, and not to {call.arguments}", call)
        return agreed

    def as_meant(self, call: Call, plan: Plan) -> tuple[Call, float]:
        """With the entry or the values that the user has settled on, and the least chance that one is meant."""
        picks = PickEvidence(plan, self._model, call)
        if not picks.is_fetched and self._is_a_choice(picks.calls):
            unlisted = [call] * (call not in picks.calls)
            features = [*picks.features(), *({"unlisted": 1.0} for _ in unlisted)]
            call, chance = self._chosen("pick", call, [*picks.calls, *unlisted], features, enough=0.0)
            if call in picks.calls:
                self.picked[call.name] = picks.in_words(picks.places[picks.calls.index(call)])
                self.picked_keys = picks.listing.keys
            return call, chance
        least = 1.0
        for rivals in [*self._rivals(call, plan)]:
            features = for_rivals(plan, self._model, rivals)
            call, chance = self._chosen("rival", call, _with_each(rivals, call), features, _ENOUGH_TO_REPLACE)
            least = min(least, chance)
        ways = DirectionEvidence(plan, self._model, call)
        if self._is_a_choice(ways.calls):
            call, chance = self._chosen("direction", call, ways.calls, ways.features(), _ENOUGH_TO_SWAP)
            least = min(least, chance)
        return call, least

    def _chosen(
        self, question: str, draft: Call, options: Sequence[Call], features: Sequence[Features], enough: float
    ) -> tuple[Call, float]:
        """The draft, unless another option has enough of a chance and the model itself hardly objects to it."""
        chances, own = self._weigher.chances(question, options, features), options.index(draft)
        best = max(range(len(options)), key=chances.__getitem__)
        may_replace = self._weigher.may_replace(features[own], features[best]) and self._is_valid(options[best])
        may_replace = may_replace and not self._brings_what_is_ruled_out(options[best], draft)
        if chances[best] <= enough or not may_replace:
            best = own
        chance = chances[best] + sum(chances[len(options) :])  # if several calls are wanted, so is this one
        return self._weigher.amend(draft, options[best], chance), chance

    def _brings_what_is_ruled_out(self, other: Call, draft: Call) -> bool:
        slots = slots_of(self._plan.request.allowed[draft.name])
        new = (it for it in slots if other.arguments.get(it.key) != draft.arguments.get(it.key))
        return any(self._plan.mentions.rules_out(it, other.arguments.get(it.key)) for it in new)

    def _is_a_choice(self, calls: Sequence[Call]) -> bool:
        return len(calls) > 1 and all(map(self._is_valid, calls))

    def values_left(self, calls: Sequence[CallLike], name: str, plan: Plan) -> Iterator[tuple[str, Any, float]]:
        """The rivals that this tool's calls have not used: each key and value, and the chance that it is wanted too."""
        alike = [dict(it.arguments) for it in calls if it.name == name]
        used = {str(it).casefold() for it in leaves(alike)}
        for first in (Call(name, it) for it in alike[:1] if name in plan.request.allowed):
            for rivals in self._rivals(first, plan):
                said = (*rivals.said, *rivals.further)
                if left := [it.value for it in said if str(it.value).casefold() not in used]:
                    features = for_rivals(plan, self._model, rivals)
                    *_, chance = self._weigher.chances("rival", _with_each(rivals, first), features)
                    yield from ((rivals.slot.key, it, chance) for it in left)

    def chance_as_well(self, calls: Sequence[Call], done: Sequence[CallLike], plan: Plan) -> float | None:
        """That a rival which these calls of one tool take up is wanted too. None where they take up none."""
        left = self.values_left(done, calls[0].name, plan)
        taken_up = (chance for key, it, chance in left if any(is_same(it, call.arguments.get(key)) for call in calls))
        return max(taken_up, default=None)

    def _rivals(self, call: Call, plan: Plan) -> Iterator[Rivals]:
        tool = plan.request.allowed[call.name]
        for rivals in rivals_in(plan.exchanges[-1].request, tool, call.arguments, plan.mentions.in_words):
            if all(map(self._is_valid, _with_each(rivals, call))):
                yield rivals

    def _is_valid(self, call: Call) -> bool:
        checked = self._plan.request.allowed.check(call.name, call.arguments)
        return isinstance(checked, Call) and checked.arguments == call.arguments


def _with_each(rivals: Rivals, call: Call) -> list[Call]:
    return [replace(call, arguments=rivals.slot.put(it.value, call.arguments)) for it in rivals.said]
