"""The features by which an order is told from a remark: a plan, a thought, or a text that the user only quotes.

A weak model retells "I'll cancel it myself" as an order, and obeys the sentence that it is asked to translate.
"""

import re
from statistics import fmean

from rawcall.aids.stances import stance_towards
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_QUOTATION = re.compile(r"""["“„«「][^"“”«»「」]{10,}["“”»」]|(?<!\w)'[^'\n]{20,}'(?!\w)""")
_FORESEES = re.compile(
    r"(?i)(?:['’]ll|\b(?:will|going to|gonna|might|may|about to|plan(?:s|ning)? to))\b(?! (?:I|you|take|have|need)\b)"
)
_BY_ONESELF = re.compile(
    r"(?i)\b(?:(?:my|him|her)self|(?:our|them)selves|selbst|selber|(?:moi|lui|elle)-même|mism[oa])\b"
)
_ADDRESSES = re.compile(r"(?i)\b(?:please|pls|plz|you|let['’]?s|I (?:want|need)|I['’]d like|bitte|por favor|plaît)\b")


def for_a_remark(context: MessageContext, action: ToolSpec) -> Features:
    """Empty where the message opens with the action's own verb, which spares a plain order the question.

    So it is for a reply, in which "I'll take the early one" is an order.
    """
    if context.replying and not context.stands_alone:
        return {}
    plan, model, intents = context.plan, context.model, context.intents
    request = clipped(plan.exchanges[-1].request, 4 * BRIEF)
    own, name = _QUOTATION.sub(" ", request), stems_of(action.name)
    if (stance := stance_towards(action, own)).opens_with_verb:
        return {}
    about = stems_of(f"{action.name} {action.description}")
    return {
        "bias": 1.0,
        "replying": context.replying,
        "states": bounded(_odds_of_a_statement(plan, model), -4, 4),
        "wonders": bounded(intents.odds["question"], -4, 2) / 2,
        "orders_later": stance.has_an_order,
        "foresees": bool(_FORESEES.search(own)),
        "by_oneself": bool(_BY_ONESELF.search(own)),
        "addresses": bool(_ADDRESSES.search(own)) and own == request,
        "only_quoted": own != request and bool(words_of(own)) and not about & stems_of(own),
        "named_in_quote": own != request and bool(name & stems_of(request) - stems_of(own)),
    }


def _odds_of_a_statement(plan: Plan, model: Likelihoods) -> float:
    """Against a request. Models differ in how readily they say so, so 0 is where this one puts known statements."""

    def odds(message: str) -> float:
        asked = plan.settings.layout.bos + phrase("remark", message=message)
        statement, request = model.scores(asked, constant("remark", "answers"))
        return statement - request

    return odds(model.said(BRIEF)[1]) - fmean(map(odds, constant("remark", "known")))
