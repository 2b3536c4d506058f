"""A call that a tool has refused, with one value written as the error asks. A weak model only reports the error.

It must stay the value that the user gave. To take another seat or a smaller amount is the user's decision.
"""

import json
import math
from dataclasses import dataclass

from rawcall.aids.literals import repeats
from rawcall.aids.records import records_of_a_list
from rawcall.aids.respellings import CORRECTS, is_same_but_for_spelling, spelling_asked_for
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.words import is_within
from rawcall.turn.exchanges import PastCall, identity
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers import Call
from rawcall_templates.phrasing import constant, phrase

_LONGEST_ERROR, _LONGEST_VALUE = 400, 60  # characters
_MOST_TRIES, _MOST_SLOTS = 3, 4
_LEAST_ODDS = -math.log(100)  # a whole value is always less likely than the one word of giving up


@dataclass(frozen=True)
class Mended:
    call: Call
    odds: float  # the model's log-odds of it, against giving up
    is_same_value: bool  # only its case, its separators or the form of its date has changed


def mended(plan: Plan, model: Likelihoods) -> Mended | None:
    past = plan.exchanges[-1].past_calls
    if not past or not _was_refused(failed := past[-1]) or failed.call.name not in plan.request.allowed:
        return None
    if sum(it.call.name == failed.call.name and _was_refused(it) for it in past) >= _MOST_TRIES:
        return None
    sent, tool = failed.call.arguments, plan.request.allowed[failed.call.name]
    if failed.has_served and model.of_acting(tool) > 0:  # it does not say that it failed, so it may have been done
        return None
    slots = [it for it in slots_of(tool) if isinstance(value := sent.get(it.key), str) and len(value) <= _LONGEST_VALUE]
    named = [it for it in slots if is_within(it.key, failed.result) or is_within(sent[it.key], failed.result)]
    tried = {identity(it.call) for it in past}
    found = filter(None, (_for_slot(plan, model, failed, it) for it in (named or slots)[:_MOST_SLOTS]))
    return max((it for it in found if identity(it.call) not in tried), key=lambda it: it.odds, default=None)


def _was_refused(past: PastCall) -> bool:
    if len(past.result) > _LONGEST_ERROR or past.is_pending or (past.has_served and records_of_a_list(past.result)):
        return False
    return bool(CORRECTS.search(past.result))


def _for_slot(plan: Plan, model: Likelihoods, failed: PastCall, slot: Slot) -> Mended | None:
    sent, error, described = failed.call.arguments[slot.key], failed.result, slot.described_by(failed.result)
    said = plan.mentions.dates.candidates(described) if described.date_format else {}
    dates = {*said.values()} if slot.is_date or repeats(sent, said) else set()
    value = dates.pop() if (is_a_date := len(dates) == 1) else spelling_asked_for(error, sent)
    call = plan.request.allowed.check(failed.call.name, {**failed.call.arguments, slot.key: value})
    if value == sent or not isinstance(call, Call):
        return None
    texts = {"label": slot.label, "value": json.dumps(sent, ensure_ascii=False), "error": error}
    prompt = plan.settings.layout.bos + phrase("mend", **{name: one_line(plan, it) for name, it in texts.items()})
    answer = f" {one_line(plan, json.dumps(value, ensure_ascii=False))}\n"
    again, giving_up = model.scores(prompt, [answer, constant("mend", "nothing")])
    is_same_value = is_a_date or is_same_but_for_spelling(value, sent)
    return Mended(call, again - giving_up, is_same_value) if again - giving_up > _LEAST_ODDS else None
