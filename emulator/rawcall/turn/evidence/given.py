"""The features by which a required value is told from words that only stand in for one.

Asked "Is this laptop under warranty?", a weak model sends `asset_tag="laptop"`, and finds on a form that it was said.
"""

import json
from collections.abc import Collection, Iterator, Mapping

from rawcall.aids.dates import is_only_a_moment
from rawcall.aids.literals import repeats
from rawcall.aids.references import is_a_pointer
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import has_a_denial
from rawcall.aids.thread import has_a_question
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped, is_within, stems_of, words_of
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.value_question import Lack
from rawcall_parsers import Call
from rawcall_templates.phrasing import constant, phrase

_LONGEST_REQUEST, _LONGEST_VALUE, _LONGEST_NOTE = 400, 80, 120  # characters
_MOST_VALUES = 6
_POINTERS = frozenset("my our your his her their that this these those".split())  # noqa: SIM905
_IDENTIFIERS = frozenset("id number no code tag serial reference phone".split())  # noqa: SIM905


class GivenEvidence:
    def __init__(
        self, plan: Plan, model: Likelihoods, values: ValueEvidence, call: Call, odds: Mapping[str, float]
    ) -> None:
        """`odds` are the log-odds that each value is missing, by key, as far as the form has them."""
        self._odds = odds
        self._plan, self._model, self._values, self._mentions = plan, model, values, plan.mentions
        self._request, self._tool = plan.exchanges[-1].request, values.fields.tool
        self._arguments = values.fields.flat(call).arguments

    def against(self, exempt: Collection[str]) -> list[tuple[Call, Features]]:
        """Not after a question, or the user could be asked for the same value without end."""
        if len(self._request) > _LONGEST_REQUEST or self._plan.thread.was_asked_back:
            return []
        slots = [it for it in self._slots() if it.key not in exempt][:_MOST_VALUES]
        return [(Call("missing", {"key": it.key}), self._features(it)) for it in slots]

    def against_an_answer(self, lack: Lack) -> Features:
        """That the message does not give the value that we have asked for, as "the usual" and "no idea" do not."""
        slot, mentions, bos = lack.slot, self._mentions, self._plan.settings.layout.bos
        value, request = self._arguments.get(slot.key), self._request
        if value is None or slot.kind not in ("text", "number", "choice") or len(request) > _LONGEST_REQUEST:
            return {}
        about, message = (one_line(self._plan, clipped(it, _LONGEST_NOTE)) for it in (lack.about, request))
        asked = bos + phrase("asked_value", about=about, message=message)
        given, not_given = self._model.scores(asked, constant("asked_value", "answers"))
        openings = (bos + str(constant("asked_value", "opening")(about, it)) for it in (True, False))
        giving, evading = (self._model.scores(it, [f" {message}\n"])[0] for it in openings)
        is_fresh = mentions.signs(slot, value)["fresh"] or (slot.is_date and mentions.has_new_value)
        return {
            **self._features(slot),
            "carried": bool(mentions.as_carried_over(value)),
            "evades": bounded(not_given - given, -6, 6) / 2,
            "explains": bounded(evading - giving, -10, 10) / 2,
            "fresh": is_fresh,
            "fresh_number": is_fresh and slot.kind == "number",
            "stands_out": is_fresh and mentions.stands_out(value),
            "brings_a_value": mentions.has_new_value,
            "length": min(len(words_of(request)), 6) / 3,
            "asks": has_a_question(request),
            "denies": has_a_denial(request),
        }

    def _slots(self) -> Iterator[Slot]:
        """Those whose value comes from the latest message, or from nowhere."""
        mentions, worked_out = self._mentions, [it.slot for it in self._values.lines if self._values.is_worked_out(it)]
        for slot in slots_of(self._tool):
            value = self._arguments.get(slot.key)
            if not slot.is_required or slot.kind not in ("text", "number") or slot.is_date or value is None:
                continue
            signs = mentions.signs(slot, value)
            is_known = signs["in_system"] or signs["earlier"] or signs["proposed"] or mentions.lists.has(value)
            is_own = signs["fresh"] or not signs["said"]
            if is_own and not is_known and slot not in worked_out and len(str(value)) <= _LONGEST_VALUE:
                yield slot

    def _features(self, slot: Slot) -> Features:
        value, odds = self._arguments[slot.key], self._odds
        others = [it for key, it in self._arguments.items() if key != slot.key]
        features = {"bias": 1.0}
        if slot.is_an_id and is_only_a_moment(value, self._request):  # the form would only find that it was said
            return features | {"moment_for_an_id": 1.0}
        if line := next((it for it in self._values.lines if it.slot == slot and slot.key in odds), None):
            form = bounded(line.entry_for(value).odds, -6, 6) / 2
            features |= {"on_form": 1.0, "form": form, "doubt": bounded(odds[slot.key], -6, 1) / 2}
        if not isinstance(value, str):
            is_spent = self._mentions.is_spent(value, [value if it == str(value) else it for it in others])
            is_unsaid = not self._mentions.signs(slot, value)["said"]
            return features | {"number": 1.0, "unsaid_number": is_unsaid, "spent": is_spent}
        return features | self._of_words(slot, value) | {"taken": repeats(value, others)}

    def _of_words(self, slot: Slot, value: str) -> dict[str, float]:
        request, words, said = self._request.casefold(), words_of(value), words_of(self._request)
        at = next((at for at in range(len(said)) if words and said[at : at + len(words)] == words), 0)
        has_digits, stands_out = any(map(str.isdigit, value)), self._mentions.stands_out(value)
        is_small_number = value.isdigit() and len(value) < 3
        about = f"{self._tool.name} {self._tool.description} {slot.key} {slot.description.partition('e.g')[0]}"
        return {
            "is_real": 0.0 if stands_out else bounded(self._odds_of_being_real(slot, value), -8, 8) / 3,
            "digits": has_digits,
            "small_number": is_small_number,
            "lacks_digits": not has_digits and not _IDENTIFIERS.isdisjoint(words_of(slot.key)),
            "pointed_at": not stands_out and not _POINTERS.isdisjoint(said[max(at - 2, 0) : at] + words),
            "pointer": is_a_pointer(value),
            "describes": bool(stems_of(value) & stems_of(about)) and value not in slot.examples,
            "opens_request": len(words) > 1 and request.startswith(value.casefold()),
            "has_an_example": any(is_within(it, value) for it in slot.examples),
        }

    def _odds_of_being_real(self, slot: Slot, value: str) -> float:
        """The log-odds of these words as a real value, against their being typed for want of one."""
        label, note = (one_line(self._plan, it[:_LONGEST_NOTE]) for it in (slot.label, slot.description))
        field = f"{self._plan.settings.layout.bos}{phrase('given', label=label, description=note)}\n"
        typed = one_line(self._plan, json.dumps(value, ensure_ascii=False))
        stand_in, real = self._model.scores_after(field, constant("given", "prefixes"), f" {typed}\n")
        return real - stand_in
