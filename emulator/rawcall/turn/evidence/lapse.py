"""The features by which a message is found to pass over our own question, and not to answer it."""

from rawcall.aids.stances import has_a_denial, is_a_yes
from rawcall.aids.weights import Features, bounded
from rawcall.turn.evidence.topic import for_a_new_topic
from rawcall.turn.intents import Intents
from rawcall.turn.lapses import OwnQuestion
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.next_function import NextFunction
from rawcall.turn.plan import Plan
from rawcall_parsers.toolset import ToolSpec

_OF_A_TOPIC = ("bias", "explains_as_new", "is_clear", "tool_outdoes_exchange", "length", "points_back", "echoes")


def for_a_lapse(
    whole: Plan, alone: Plan, model: Likelihoods, question: OwnQuestion, tool: ToolSpec, chance: float
) -> Features:
    """`tool` is the one that the message calls for when it is read `alone`, with this `chance`."""
    intents, mentions, request = Intents(whole, model), whole.mentions, whole.exchanges[-1].request
    topic, is_another = for_a_new_topic(whole, alone, model, tool, chance), tool not in question.tools
    next_function = NextFunction(alone, model)
    by_tool, by_its_own = model.of_request_given_tools([tool, question.tools[0]], alone=True)
    readings = {
        f"{way}_{kind}": bounded(odds, -8, 8) / 2
        for kind in ("report", "question", "thanks", "prohibition")
        for way, odds in zip(("retold", "explained"), intents.odds_as_a_reply(kind), strict=True)
    }
    return {
        **{name: topic[name] for name in _OF_A_TOPIC},
        **readings,
        **{f"as_{kind}": intents.reply[kind] for kind in ("yes", "detail", "change")},
        "another_tool": is_another,
        "another_chance": is_another * chance,
        "another_named_next": next_function.margin(tool, question.tools[0]),
        "none_next": next_function.odds_of_none(question.tools[0]),
        **{f"another_{name}": is_another * topic[name] for name in ("tool_explains", "shared_words", "name_said")},
        "another_explains_more": bounded(by_tool - by_its_own, -4, 12) / 4,
        "own_name_said": max(mentions.share_of(it.name) for it in question.tools),
        "says_yes": is_a_yes(request),
        "denies": has_a_denial(request),
        "is_fragment": whole.thread.is_fragment,
        "asks": intents.is_a_question,
        "wants_a_value": question.wants_a_value,
        "brings_a_value": question.wants_a_value and mentions.has_new_value,
        "changes_a_value": not question.wants_a_value and mentions.has_new_value,
    }
