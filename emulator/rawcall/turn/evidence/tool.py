"""The features by which a led model's tool is chosen."""

from collections.abc import Sequence

from rawcall.aids.slots import slots_of
from rawcall.aids.stances import stance_towards
from rawcall.aids.weights import Features, bounded
from rawcall.turn.evidence.context import MessageContext
from rawcall_parsers.toolset import ToolSpec


def for_tools(context: MessageContext, tools: Sequence[ToolSpec]) -> list[Features]:
    explained = context.model.of_request_given_tools(tools, context.stands_alone)
    acting = {tool.name: bounded(context.model.of_acting(tool), -2, 2) / 2 for tool in tools}
    mixed, first = min(acting.values()) < 0 < max(acting.values()), 1 - context.replying
    asks = bounded(context.intents.odds["question"], -4, 2) / 2 if mixed else 0.0
    looks = bounded(context.intents.odds_of_looking, -4, 3) / 2 if mixed and context.stands_alone else 0.0
    in_thread, consent = context.in_thread.for_tools(tools, explained, acting), context.plan.thread.consent
    retrieved = context.plan.retrieval.features
    is_unasked = context.replying * (not context.plan.thread.invites_a_reply)
    return [
        {
            **retrieved[tool.name],
            **in_thread.get(tool.name, {}),
            "explains_request": (explains := bounded(score - max(explained), -20, 0) / 5),
            "acts_in_reply": (acts := context.replying * acting[tool.name]),
            "acts_if_asked": first * acting[tool.name] * max(asks, 0),
            "acts_if_ordered": first * acting[tool.name] * max(-asks, 0),
            "acts_if_reply_asks": acts * asks,
            "acts_after_yes": acts * context.agrees(),
            "acts_after_results": acts * bool(context.plan.earlier_calls),
            "lacks_days": context.plan.mentions.dates.days_lacking(slots_of(tool)),
            "explains_reply": context.replying * explains,
            "acts_with_consent": acting[tool.name] * consent.is_given,
            "acts_with_reservation": acting[tool.name] * consent.has_a_reservation,
            "asked_with_consent": acts * asks * consent.is_given,
            "explains_with_consent": explains * consent.is_given,
            "verb_ordered": stance_towards(tool, context.plan.mentions.request).has_an_order,
            "acts_if_look": acting[tool.name] * looks,
            "takes_nothing": (is_bare := not tool.parameters["properties"]),
            "drops_a_value": (drops := is_bare and context.plan.mentions.count_of_values > 0),
            "drops_a_value_in_chat": drops * context.replying,
            "acts_unworded": is_bare and acting[tool.name] > 0 and not retrieved[tool.name]["shared_words"],
            **(_for_its_numbers(context, tool) if is_unasked else {}),
            "acts_unasked": acts * is_unasked,
            "explains_unasked": explains * is_unasked,
        }
        for tool, score in zip(tools, explained, strict=True)
    ]


def _for_its_numbers(context: MessageContext, tool: ToolSpec) -> Features:
    numeric, has_one = [it for it in slots_of(tool) if it.kind == "number"], context.plan.mentions.has_a_number
    return {
        "takes_its_number": has_one and bool(numeric),
        "lacks_an_amount": not has_one and any(it.is_required and not it.is_an_id for it in numeric),
    }
