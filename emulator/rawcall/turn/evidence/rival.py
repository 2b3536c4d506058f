"""The features by which the value that a user has settled on is told from its rivals.

A weak model takes the first value that fits, even one that the user has taken back, and then calls again for the rest.
"""

import math

from rawcall.aids.rivals import Rivals
from rawcall.aids.weights import Features, bounded
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_templates.phrasing import constant, phrase


def for_rivals(plan: Plan, model: Likelihoods, rivals: Rivals) -> list[Features]:
    """For each value alone, and last for several of them."""
    message, label = one_line(plan, rivals.request), one_line(plan, rivals.slot.label)
    asked = phrase("rivals", message=message, purpose=model.description(rivals.tool), label=label)
    words, joiner = [f" {one_line(plan, it.words)}" for it in rivals.said], constant("rivals", "joiner")
    scores = model.scores(plan.settings.layout.bos + asked, [it + end for end in ("\n", joiner) for it in words])
    alone, best = scores[: len(words)], max(scores)
    several = math.log(sum(math.exp(it - best) for it in scores[len(words) :]) or 1e-9)
    return [
        *(
            {"likely": bounded(score - best, -8, 0) / 2, **rivals.signs(it)}
            for it, score in zip(rivals.said, alone, strict=True)
        ),
        {"several_likely": bounded(several, -8, 0) / 2, **rivals.signs_of_several()},
    ]
