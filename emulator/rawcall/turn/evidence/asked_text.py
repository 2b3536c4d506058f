"""The features by which a reply to our question for a text is found to be that text."""

from rawcall.aids.stances import calls_off
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.value_question import Lack
from rawcall_templates.phrasing import constant, phrase


def for_an_asked_text(plan: Plan, model: Likelihoods, lack: Lack, as_a_lapse: Features) -> Features:
    said = plan.thread.opening or plan.exchanges[-2].request, lack.about, plan.exchanges[-1].request
    request, about, message = (one_line(plan, clipped(it, BRIEF)) for it in said)
    bos = plan.settings.layout.bos
    asked = bos + phrase("asked_text", request=request, about=about, message=message)
    gives, *others = model.scores(asked, constant("asked_text", "answers"))
    openings = (bos + str(constant("asked_text", it)(request, about)) for it in ("as_the_text", "as_something_else"))
    as_the_text, as_something_else = (model.scores(it, [f" {message}\n"])[0] for it in openings)
    return {
        **as_a_lapse,
        **{
            f"over_{kind}": bounded(gives - it, -6, 6) / 2
            for kind, it in zip(("off", "back", "later"), others, strict=True)
        },
        "explains": bounded(as_the_text - as_something_else, -10, 10) / 2,
        "calls_off": calls_off(message),
    }
