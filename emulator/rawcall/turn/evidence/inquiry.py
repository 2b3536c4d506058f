"""The features by which a message is found to ask about the assistant itself."""

from collections.abc import Sequence

from rawcall.aids.weights import Features, bounded, log_sum, named
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.spelling import one_line
from rawcall_templates.phrasing import constant, phrase

_HOPELESS = -10  # the log-probability of a plain form; most messages are spared the readings backwards


def for_inquiries(context: MessageContext, kinds: Sequence[str], just_done: Sequence[str]) -> dict[str, Features]:
    """Empty where the message is plainly none of these kinds."""
    plan, model, questions = context.plan, context.model, constant("inquiry", "questions")
    bos, message = plan.settings.layout.bos, one_line(plan, plan.exchanges[-1].request)
    asked = bos + phrase("inquiry", message=message)
    plain = {it: bounded(log_sum(model.scores(asked, questions[it])), -14, 0) for it in kinds}
    if max(plain.values()) < _HOPELESS:
        return {}
    opening = constant("inquiry", "opening")
    explains = {it: model.scores(bos + str(opening(it)), [f" {message}\n"])[0] for it in constant("inquiry", "kinds")}
    signs = {
        "bias": 1.0,
        "asks": context.intents.is_a_question,
        "foreign": context.intents.is_foreign,
        "brings_a_value": plan.mentions.has_new_value,
        "names_the_action": any(map(plan.mentions.share_of, just_done)),
    }

    def features(kind: str) -> Features:
        margin = explains[kind] - max(score for other, score in explains.items() if other != kind)
        return named(kind, {**signs, "plain": plain[kind] / 3 + 1, "explains": bounded(margin, -10, 10) / 3})

    return {it: features(it) for it in kinds}
