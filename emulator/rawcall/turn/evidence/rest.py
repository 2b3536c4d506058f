"""The features by which a clause that no call has used is found to be an order of its own.

Told to stop one server and start another, a weak model that has done the first says that it has done both.
"""

import math
import re
from collections.abc import Sequence

from rawcall.aids.clauses import OPENS_AS_A_QUESTION, is_joined
from rawcall.aids.literals import NAME, numbers_in, unbroken_in
from rawcall.aids.stances import has_a_denial, past_lead_in
from rawcall.aids.thread import purpose_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_OPENS_NO_ORDER = frozenset(
    "i we it he she they the a an my our his her their this that there to for in on at with from by as".split()  # noqa: SIM905
)
_ENDS_AS_A_QUESTION = re.compile(r"[^.!]*\?")
_ONLY_SHAPES = re.compile(
    r"(?i)(?:please )?(?:make (?:it|that|sure)|keep|leave|be|use|hold|(?:tell|give|show|let) (?:me|us))\b"
)


def for_the_rest(context: MessageContext, used: ToolSpec, clause: slice) -> Features:
    latest = context.plan.exchanges[-1]
    request, given = latest.request, [it for past in latest.past_calls for it in past.call.arguments.values()]
    words, about = request[clause], stems_of(f"{used.name} {used.description} {used.parameters}")
    return {
        "bias": 1.0,
        "joined": is_joined(request, clause),
        "tool_named": context.plan.mentions.share_of(used.name) > 0,
        "comes_first": clause.start == 0,
        "only_looked_up": context.model.of_acting(used) <= 0,
        "unsaid_argument": not all(map(context.plan.mentions.is_said, given)),
        "points_back": bool({"it", "them"} & {*words_of(words)}),
        "request_length": math.log(1 + len(request) / 50),
        "opens_no_order": not _OPENS_NO_ORDER.isdisjoint(past_lead_in(words)[:1]),
        "only_shapes": bool(_ONLY_SHAPES.match(words)),
        "asks": bool(_ENDS_AS_A_QUESTION.match(request, clause.stop)),
        "opens_as_a_question": bool(OPENS_AS_A_QUESTION.match(words)),
        "denies": has_a_denial(words),
        "has_a_value": bool([*numbers_in(words)] or unbroken_in(words) or NAME.search(words)),
        "about_the_tool": len(stems_of(words) & about) / max(len(words_of(words)), 1),
        **as_another_task(context.plan, context.model, used, words),
        **_backwards(context, used, words),
    }


def as_another_task(plan: Plan, model: Likelihoods, used: ToolSpec, words: str) -> Features:
    """That is, another than the one for which a tool is `used`, against each other kind of clause."""
    message, done = one_line(plan, plan.exchanges[-1].request), one_line(plan, purpose_of(used))
    asked = plan.settings.layout.bos + phrase("rest", message=message, done=done, clause=one_line(plan, words))
    return _against_each_kind("forwards", model.scores(asked, [f" {it}" for it in constant("rest", "kinds")]))


def _backwards(context: MessageContext, used: ToolSpec, words: str) -> Features:
    plan, kinds = context.plan, [f" {it}:" for it in constant("rest", "kinds")]
    asked = plan.settings.layout.bos + phrase("rest", done=one_line(plan, purpose_of(used)))
    return _against_each_kind("backwards", context.model.scores_after(asked, kinds, f" {one_line(plan, words)}\n"))


def _against_each_kind(way: str, scores: Sequence[float]) -> Features:
    others = zip(constant("rest", "kinds")[1:], scores[1:], strict=True)
    return {f"{way}_{kind.split()[-1]}": bounded(scores[0] - score, -6, 6) / 2 for kind, score in others}
