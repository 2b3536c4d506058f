"""The features by which a tool is chosen among the few that are still in the running.

Each of these readings costs a pass of the model, so they are taken only where the first choice was in doubt.
"""

import math
from collections.abc import Sequence

from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import words_of
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.likelihoods import BRIEF
from rawcall.turn.spelling import one_line, signature_of
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_LONGEST_NAME = 60  # characters
_WEIGHED_AGAIN = ("explains_request", "explains_thread", "shared_words", "earlier_words", "called_last")


def for_a_reranking(
    context: MessageContext, tools: Sequence[ToolSpec], chances: Sequence[float], first: Sequence[Features]
) -> list[Features]:
    """`chances` and `first` are what the choice among all tools gave them."""
    with_turns_before = {
        "named_next": _behind_the_best(context.next_function.scores(tools)),
        "named_by_habit": _behind_the_best(context.next_function.by_habit(tools)),
    }
    alone = {
        "signature_explains": _behind_the_best(_given_signatures(context, tools)),
        "in_plain_words": _behind_the_best(_in_plain_words(context, tools)),
        "acts": [float(context.model.of_acting(it) > 0) for it in tools],
    }
    in_thread = {f"{name}_in_thread": it for name, it in alone.items() if context.plan.thread.is_open}
    return [
        {
            "as_a_tool": math.log(chances[at]),
            **{name: first[at].get(name, 0.0) for name in _WEIGHED_AGAIN},
            **{name: each[at] for name, each in (with_turns_before | alone | in_thread).items()},
        }
        for at in range(len(tools))
    ]


def _behind_the_best(scores: Sequence[float]) -> list[float]:
    return [bounded(it - max(scores), -20, 0) / 5 for it in scores]


def _given_signatures(context: MessageContext, tools: Sequence[ToolSpec]) -> list[float]:
    """Of the message. A tool's parameters and their choices often say more about it than its description does."""
    plan, model, entry = context.plan, context.model, constant("signatures", "entry")
    examples, said = f"{plan.settings.layout.bos}{phrase('signatures')}\n\n", f"User: {model.said(BRIEF)[1]}\n"
    entries = (str(entry(signature_of(plan, it), model.description(it))) for it in tools)
    return [model.scores(examples + it, [said])[0] for it in entries]


def _in_plain_words(context: MessageContext, tools: Sequence[ToolSpec]) -> list[float]:
    """Of each name, as what the message means. Backwards, `start_pump` and `stop_pump` explain "fire it up" alike."""
    plan, model = context.plan, context.model
    names = [" " + one_line(plan, " ".join(words_of(it.name[:_LONGEST_NAME]))) for it in tools]
    return model.scores(plan.settings.layout.bos + phrase("plain_words", message=model.said(BRIEF)[1]), names)
