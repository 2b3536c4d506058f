"""The features by which the value that a user has settled on is told from its rivals.

A weak model takes the first value that fits, even one that the user has taken back, and then calls again for the rest.
It does so too where the rest are for another verb, as in "Close 12, and reopen 19".
"""

import math

from rawcall.aids.clauses import clause_around
from rawcall.aids.rivals import Rivals
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import words_of
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_templates.phrasing import constant, phrase


def for_rivals(plan: Plan, model: Likelihoods, rivals: Rivals) -> list[Features]:
    """For each value alone, and last for several of them."""
    signs = [*map(rivals.signs, rivals.said), rivals.signs_of_several()]
    readings = (read(plan, model, rivals) for read in (_as_meant, _as_orders, _by_clause))
    return [{**own, **meant, **orders, **clause} for own, meant, orders, clause in zip(signs, *readings, strict=True)]


def _as_meant(plan: Plan, model: Likelihoods, rivals: Rivals) -> list[Features]:
    message, label = one_line(plan, rivals.request), one_line(plan, rivals.slot.label)
    asked = phrase("rivals", message=message, purpose=model.description(rivals.tool), label=label)
    words, joiner = [f" {one_line(plan, it.words)}" for it in rivals.said], constant("rivals", "joiner")
    scores = model.scores(plan.settings.layout.bos + asked, [it + end for end in ("\n", joiner) for it in words])
    alone, best = scores[: len(words)], max(scores)
    several = math.log(sum(math.exp(it - best) for it in scores[len(words) :]) or 1e-9)
    return [
        *({"likely": bounded(it - best, -8, 0) / 2} for it in alone),
        {"several_likely": bounded(several, -8, 0) / 2},
    ]


def _as_orders(plan: Plan, model: Likelihoods, rivals: Rivals) -> list[Features]:
    """How a list of the message's orders does with the tool's verb for each value, against that verb for one."""
    orders = {it.start: f" {one_line(plan, f'{rivals.verb} {it.words}')}" for it in rivals.said}
    every = constant("orders", "separator").join(orders[start] for start in sorted(orders))
    asked = plan.settings.layout.bos + phrase("orders", message=one_line(plan, rivals.request))
    scores = model.scores(asked, [*(orders[it.start] for it in rivals.said), every])
    for_each_further = bounded(scores[-1] - max(scores), -8, 0) / (len(rivals.said) - 1)
    return [*({} for _ in rivals.said), {"several_as_orders": for_each_further / 2}]


def _by_clause(plan: Plan, model: Likelihoods, rivals: Rivals) -> list[Features]:
    """How far each value's clause falls behind the one that is most like the tool's verb, if it has a verb itself."""
    request, bos, verb = rivals.request, plan.settings.layout.bos, f" {one_line(plan, rivals.verb)}"
    clauses = [clause_around(request, it.start, it.end) for it in rivals.said]
    first = min(it.start for it in clauses)
    is_bare = [request[at] == it.words for it, at in zip(rivals.said, clauses, strict=True)]
    if all(it.start == first or bare for it, bare in zip(clauses, is_bare, strict=True)):
        return [{}] * (len(clauses) + 1)
    asked = [bos + phrase("plain_words", message=one_line(plan, request[it])) for it in clauses]
    scores = [score for (score,) in model.scores_after_each(asked, [verb])]
    verbs = [1.0 if it.start == first else _chance_of_a_verb(model, rivals, it) for it in clauses]
    behind = [has_one * bounded(it - max(scores), -6, 0) / 2 for it, has_one in zip(scores, verbs, strict=True)]
    later = (it for it, at in zip(verbs, clauses, strict=True) if at.start > first)
    return [*({"clause_behind": it} for it in behind), {"several_behind": min(behind), "another_verb": max(later)}]


def _chance_of_a_verb(model: Likelihoods, rivals: Rivals, clause: slice) -> float:
    """Other than the tool's."""
    words = rivals.request[clause]
    if rivals.verb in words_of(words) or any(words == it.words for it in rivals.said):
        return 0.0
    return 1 - model.chance_of_sharing(rivals.verb, rivals.request[: clause.start], words)
