"""The features by which a tool is chosen among siblings: actions that are alike, or a lookup and what may follow it.

`start_pump` and `stop_pump` explain "fire it up" almost equally well, so the model also puts it into plain words.
"""

import math
from collections.abc import Sequence

from rawcall.aids.thread import has_a_question
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_MOST_SIBLINGS = 3
_LONGEST_NAME = 60  # characters


def siblings_of(plan: Plan, model: Likelihoods, ranked: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The best tool with the actions that are like it or, if it is the last lookup, that may use what it found."""
    best, *others = ranked
    if not others or plan.thread.opening or plan.retrieval.parts:
        return []
    if model.of_acting(best) > 0:
        others = [it for it in others if _are_alike(best, it) and not plan.thread.is_open]
    elif best.name not in [it.call.name for it in plan.earlier_calls[-1:]] or has_a_question(
        plan.exchanges[-1].request
    ):
        return []
    return [best, *(it for it in others if model.of_acting(it) > 0)][:_MOST_SIBLINGS]


def _are_alike(tool: ToolSpec, other: ToolSpec) -> bool:
    """Whether they have a word of their names in common, or take the same values."""
    keys, other_keys = ({*it.parameters["properties"]} for it in (tool, other))
    return bool(stems_of(tool.name) & stems_of(other.name)) or keys == other_keys


def for_siblings(plan: Plan, model: Likelihoods, tools: Sequence[ToolSpec], chances: Sequence[float]) -> list[Features]:
    """`chances` are those that the choice among all tools gave them."""
    names = [" " + one_line(plan, " ".join(words_of(it.name[:_LONGEST_NAME]))) for it in tools]
    messages = model.said(BRIEF)[1], constant("plain_words", "any_message")
    now, by_habit = (
        model.scores(plan.settings.layout.bos + phrase("plain_words", message=it), names) for it in messages
    )
    gains = [score - habit for score, habit in zip(now, by_habit, strict=True)]
    said, words = {*words_of(messages[0])}, [{*words_of(it.name)} for it in tools]
    return [
        {
            "as_a_tool": math.log(max(chance, 1e-4)),
            "in_plain_words": bounded(score - max(now), -8, 0) / 2,
            "gain": bounded(gain - max(gains), -8, 0) / 2,
            "own_word_said": bool((own - set.intersection(*words)) & said),
            "looks_again": (looks := model.of_acting(tool) <= 0),
            "looks_for_more": looks and plan.mentions.has_new_value,
        }
        for tool, chance, score, gain, own in zip(tools, chances, now, gains, words, strict=True)
    ]
