"""The features from which the chance is estimated that a whole call is right."""

import math
from collections.abc import Mapping, Sequence

from rawcall.aids.literals import repeats
from rawcall.aids.parts import may_hold_several
from rawcall.aids.slots import slots_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.steps import Draft
from rawcall.turn.value_evidence import ValueEvidence
from rawcall_parsers import Call
from rawcall_templates.dialects import CallLike


def for_confidence(
    plan: Plan,
    model: Likelihoods,
    call: Call,
    draft: Draft,
    chances: Mapping[str, float],
    values_: ValueEvidence,
    made: Sequence[CallLike],
) -> Features:
    """`chances` are those of the choices that led to the call, by question."""
    mentions, request, replying = plan.mentions, plan.exchanges[-1].request, len(plan.exchanges) > 1
    values = [*call.arguments.values()]
    texts = [value for value in values if isinstance(value, str)]
    shared_words = plan.retrieval.features.get(call.name, {}).get("shared_words", 0.0)
    tool = plan.request.tools[call.name]
    slots = slots_of(tool)
    absent = [it for it in slots if call.arguments.get(it.key) is None]
    filled = [it for it in slots if it not in absent]
    said = stems_of(request)
    left = (
        said
        - stems_of(f"{tool.name} {tool.description} {call.arguments}")
        - stems_of(str([(it.name, it.arguments) for it in made]))
    )
    lines = [
        it.entry_for(call.arguments[it.slot.key])
        for it in values_.__dict__.get("lines", ())
        if any(e.value == call.arguments.get(it.slot.key) is not None for e in it.entries)
    ]
    left_by = mentions.left_by([*made, call], plan.request.tools)
    several = may_hold_several(request)
    return {
        "bias": 1.0,
        **{question: math.log(max(chance, 0.01)) for question, chance in chances.items()},
        **{
            f"{question}_sure": -math.log(max(1 - chances.get(question, 1.0), 0.01)) / 3
            for question in ("tool", "due", "arguments")
        },
        "likely": draft.likely,
        "amended": float(call not in draft.calls),
        "length": min(len(call.arguments), 6) / 3,
        "replying": replying,
        "unsaid": min(sum(not mentions.is_said(it) for it in values), 2),
        "nested": any(isinstance(it, list | dict) for it in values),
        "flags": any(isinstance(it, bool) for it in values),
        "free_text": min(sum(not mentions.stands_out(it) for it in texts), 2),
        "long_text": any(len(it.split()) > 3 for it in texts),
        "repeats": any(repeats(it, values[:at]) for at, it in enumerate(values[:16])),
        "shared_words": shared_words,
        "no_shared_words": not shared_words and not replying,
        "request_length": math.log(1 + len(request) / 100),
        "left_over": left_by and not several,
        "left_over_several": left_by and several,
        "several": several,
        "absent": min(len(absent), 3) / 2,
        "absent_spoken": any(map(mentions.speaks_of, absent)),
        "optional": min(sum(not it.is_required for it in filled), 2),
        "words_left": math.log1p(len(left)),
        "share_left": len(left) / max(len(said), 1),
        "plain": values_.is_plain,
        "acts": model.of_acting(tool) > 0,
        "borderline": abs(model.of_acting(tool)) < 0.5,
        "later": bool(made),
        "later_same": any(it.name == call.name for it in made),
        "after_results": bool(plan.exchanges[-1].past_calls),
        "in_thread": plan.thread.is_open,
        "foreign": not request.isascii(),
        "formatted": any(
            it.has_format
            and not mentions.is_in_words(it, call.arguments[it.key])
            and not mentions.is_said(call.arguments[it.key])
            for it in filled
        ),
        "unworded": min(
            sum(
                not mentions.signs(it, call.arguments[it.key])["said"]
                and not mentions.signs(it, call.arguments[it.key])["fresh"]
                for it in filled
            ),
            2,
        ),
        "stale": min(
            sum(
                mentions.is_said(call.arguments[it.key]) and not mentions.signs(it, call.arguments[it.key])["fresh"]
                for it in filled
            ),
            2,
        ),
        "choices": any(it.choices for it in filled),
        "no_values": not values,
        "least_odds": bounded(min((it.odds for it in lines), default=0), -6, 6) / 3,
        "name_said": mentions.share_of(call.name),
        "opens_with_verb": words_of(request)[:1] == words_of(call.name)[:1],
        "least_key": bounded(min(draft.key_logprobs.values(), default=0), -4, 0) / 2,
        "denial": bool({"no", "not", "t", "never", "but", "without", "except", "instead"} & set(words_of(request))),
        "sentences": min(sum(request.rstrip(".?! ").count(it) for it in (". ", "? ", "! ", "\n")), 2),
        "commas": min(request.count(", "), 3) / 2,
        "consent": plan.thread.consent.is_given,
        "reservation": plan.thread.consent.has_a_reservation,
        "picked": values_.pick is not None,
        "was_proposed": plan.thread.has_proposed(tool),
        "lacks_region": any(it.lacks_region(call.arguments[it.key]) for it in filled),
        "dates": any(it.is_date for it in filled),
        "all_stand_out": bool(values) and all(map(mentions.stands_out, values)),
        "tools": math.log(min(len(plan.request.allowed), 12)) / 2,
    }
