"""The features by which a message in a conversation is taken for a request of its own."""

import math

from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped, is_within, share_among, stems_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_LONGEST_EARLIER = 120  # characters of the user's message before this one
_LATEST_EXCHANGES, _MOST_CHOICES = 8, 32


def for_a_new_topic(whole: Plan, alone: Plan, model: Likelihoods, tool: ToolSpec, chance: float) -> Features:
    """`tool` is the one that the message calls for when it is read `alone`, with this `chance`."""
    before, message = model.said(BRIEF)
    earlier = one_line(whole, clipped(whole.exchanges[-2].request, _LONGEST_EARLIER))
    bos, stems, slots = whole.settings.layout.bos, stems_of(message), slots_of(tool)
    scene = f"{bos}{phrase('topic', earlier=earlier, before=before)}\n"
    going_on, as_new = model.scores_after(scene, constant("topic", "prefixes"), f" {message}\n")
    unclear, clear = model.scores(bos + phrase("topic", message=message), constant("topic", "verdicts"))
    by_tool, by_nothing = model.of_request_given_tools([tool, None], alone=True)
    called, references = [past.call.name for past in whole.earlier_calls], whole.mentions.references
    return {
        "bias": 1.0,
        "as_a_tool": math.log(chance),
        "explains_as_new": bounded(as_new - going_on, -8, 8) / 2,
        "is_clear": bounded(clear - unclear, -4, 4),
        "tool_outdoes_exchange": bounded(by_tool - going_on, -20, 20) / 5,
        "tool_explains": bounded(by_tool - by_nothing, -10, 25) / 8,
        "shared_words": alone.retrieval.features[tool.name]["shared_words"],
        "name_said": whole.mentions.share_of(tool.name),
        "length": math.log1p(len(message.encode(errors="replace"))) - 3,
        "points_back": references.points_back or references.wants_the_like or references.wants_another,
        "wants_the_like": references.wants_the_like,
        "wants_another": references.wants_another,
        "touches_a_result": references.touches_a_result and any(slot.is_required for slot in slots),
        "new_value": whole.mentions.has_new_value,
        "drops_a_value": not slots and whole.mentions.has_new_value,
        "echoes": len(stems & stems_of(f"{earlier} {before}")) / max(len(stems), 1),
        "consents": whole.thread.consent.is_given or whole.thread.consent.has_a_reservation,
        "consent_asked": whole.thread.consent.is_asked_for,
        "was_asked": bool(whole.thread.question),
        "in_thread": bool(whole.thread.opening),
        "named_in_thread": share_among(tool.name, stems_of(whole.thread.text)),
        "called_before": tool.name in called,
        "required": min(sum(slot.is_required for slot in slots), 3) / 2,
        "optional": min(sum(not slot.is_required for slot in slots), 3) / 2,
        "told_before": any(_was_told(whole, slot) for slot in slots),
    }


def _was_told(plan: Plan, slot: Slot) -> bool:
    """Whether the user has named a parameter or one of its choices before, and does not now."""
    *earlier, latest = (clipped(it.request, BRIEF * 2) for it in plan.exchanges[-_LATEST_EXCHANGES:])
    names = [slot.label, *(it for it in slot.choices[:_MOST_CHOICES] if isinstance(it, str) and stems_of(it))]
    return any(is_within(it, " ".join(earlier)) for it in names) and not any(is_within(it, latest) for it in names)
