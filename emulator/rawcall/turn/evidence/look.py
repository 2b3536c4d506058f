"""The features by which an order is told from a wish to be shown something."""

from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of
from rawcall.turn.evidence.context import MessageContext
from rawcall_parsers.toolset import ToolSpec


def for_a_look(context: MessageContext, tool: ToolSpec) -> Features:
    """That the message only wants to see something, and so does not order this action."""
    model, retrieval = context.model, context.plan.retrieval
    others = [it for it in retrieval.contenders if it is not tool]
    own_words = stems_of(tool.name) - stems_of(" ".join(it.name for it in others))
    lookups = [it for it in others if model.of_acting(it) < 0]
    own, *rest = model.of_request_given_tools([tool, *lookups], context.stands_alone) if lookups else [0.0]
    meaning, *meanings = (retrieval.features.get(it.name, {}).get("meaning", 0.0) for it in (tool, *others))
    return {
        "bias": 1.0,
        "meaning_lead": bounded(meaning - max(meanings, default=meaning), -1, 1),
        "looks": bounded(context.intents.odds_of_looking, -4, 3),
        "own_word_said": bool(own_words & stems_of(context.plan.exchanges[-1].request)),
        "name_said": context.plan.mentions.share_of(tool.name),
        "acting": bounded(model.of_acting(tool), 0, 2),
        "agrees": context.agrees(),
        "has_lookup": bool(lookups),
        "lookup_explains": bounded(max(rest, default=own) - own, -6, 6) / 2,
    }
