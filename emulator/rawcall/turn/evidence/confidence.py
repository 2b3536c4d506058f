"""The features from which the chance is estimated that a whole call is right."""

import math
from collections.abc import Mapping, Sequence

from rawcall.aids.literals import repeats
from rawcall.aids.slots import slots_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.plan import Plan
from rawcall.turn.steps import Draft
from rawcall_parsers import Call
from rawcall_templates.dialects import CallLike


def for_confidence(
    plan: Plan, call: Call, draft: Draft, chances: Mapping[str, float], checked: ValueEvidence, made: Sequence[CallLike]
) -> Features:
    """`chances` are those of the choices that led to the call, by question, and `made` the calls before it."""
    mentions, exchange, tool = plan.mentions, plan.exchanges[-1], plan.request.tools[call.name]
    values = [*call.arguments.values()]
    shared_words = plan.retrieval.features.get(call.name, {}).get("shared_words", 0.0)
    used = stems_of(f"{tool.name} {tool.description} {call.arguments}")
    used |= stems_of(str([(it.name, it.arguments) for it in made]))
    filled = [it for it in slots_of(tool) if call.arguments.get(it.key) is not None]
    signs = (mentions.signs(it, call.arguments[it.key]) for it in filled[:16])
    carried = [mentions.as_carried_over(it) for it in values[:16]]
    is_unworded = not shared_words and not plan.thread.invites_a_reply
    return {
        "bias": 1.0,
        **{question: math.log(max(chance, 0.01)) for question, chance in chances.items()},
        "likely": draft.likely,
        "least_key": bounded(min(draft.key_logprobs.values(), default=0), -4, 0) / 2,
        "amended": call not in draft.calls,
        "plain": checked.is_plain,
        "picked": checked.pick is not None,
        "after_results": bool(exchange.past_calls),
        "unworded": min(sum(not it["said"] and not it["fresh"] for it in signs), 2),
        "all_stand_out": bool(values) and all(map(mentions.stands_out, values)),
        "flags": any(isinstance(it, bool) for it in values),
        "repeats": any(repeats(it, values[:at]) for at, it in enumerate(values[:16])),
        "shared_words": shared_words,
        "no_shared_words": not shared_words and len(plan.exchanges) == 1,
        "unworded_in_chat": is_unworded and len(plan.exchanges) > 1 and not mentions.references.wants_the_like,
        "unworded_and_bare": is_unworded and not tool.parameters["properties"],
        "carried": any(carried),
        "passed_over": any(it.get("passed_over") for it in carried),
        "leaves_a_value": len(plan.exchanges) > 1 and mentions.left_by([call, *made], plan.request.tools),
        "words_left": math.log1p(len(stems_of(exchange.request) - used)),
        "request_length": math.log(1 + len(exchange.request) / 100),
    }
