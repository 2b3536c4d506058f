"""Which way a request sets a switch: the one required flag of an action such as `set_light(room, on)`.

A weak model drafts `true` even for "close the valve", and finds on a form that neither value was given.
"""

from dataclasses import dataclass, replace

from rawcall.aids.clauses import order_for
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import may_object
from rawcall.aids.thread import purpose_of
from rawcall.aids.weights import Features, bounded, log_sum
from rawcall.aids.words import words_of
from rawcall.turn.asking import SURELY_MEANT
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.phrasing import constant, phrase

_SWITCHES = frozenset(("set", "toggle", "switch", "mark", "or", "whether"))  # words of a tool's name or purpose
_ENOUGH_TO_TURN = 0.9  # without asking


@dataclass(frozen=True)
class Switched:
    call: Call
    key: str
    needs_a_yes: bool


def switched(
    action: Call, plan: Plan, context: MessageContext, weigher: EvidenceWeigher, after: CallLike | None = None
) -> Switched | None:
    """None where the request names no state. `plan` may be for one part of the request.

    `after` another call of its tool, the action is read by the clause that has what is new in it.
    """
    tool = plan.request.allowed[action.name]
    if not (slot := _switch_of(tool)) or not isinstance(drafted := action.arguments.get(slot.key), bool):
        return None
    lack = context.in_thread.asked_for(tool)
    was_asked_for = lack is not None and lack.slot == slot
    said = plan.exchanges[-1].request if was_asked_for else _words_about(tool, plan, context)
    if len(said) > BRIEF or not (said := _clause_for(action, after, said) if after else said):
        return None
    turned = replace(action, arguments=action.arguments | {slot.key: not drafted})
    features = _features(plan, context.model, slot, said, drafted)
    kept, turn, unsaid = weigher.chances("switch", [action, turned], features)
    if max(kept, turn) <= unsaid and not was_asked_for:
        return None
    if turn <= kept or features[1]["likelier"] <= 0:
        return Switched(action, slot.key, needs_a_yes=kept <= SURELY_MEANT)
    return Switched(weigher.amend(action, turned, turn), slot.key, needs_a_yes=turn <= _ENOUGH_TO_TURN)


def _switch_of(tool: ToolSpec) -> Slot | None:
    flags = [it for it in slots_of(tool) if it.kind == "flag" and it.is_required]
    return flags[0] if len(flags) == 1 and _SWITCHES.intersection(words_of(f"{tool.name} {purpose_of(tool)}")) else None


def _words_about(tool: ToolSpec, plan: Plan, context: MessageContext) -> str:
    """Empty where the state may come from elsewhere: the last call, a proposal, or a correction in the thread."""
    thread, latest = plan.thread, plan.exchanges[-1].request
    if context.may_repeat(tool) or thread.has_proposed(tool) or thread.consent.is_given:
        return ""
    if not thread.was_asked_back:
        return latest
    return "" if may_object(latest) else ", ".join(text for speaker, text in thread.lines if speaker == "user")


def _clause_for(action: Call, after: CallLike, said: str) -> str:
    new = (it for key, it in action.arguments.items() if it != after.arguments.get(key) and not isinstance(it, bool))
    return next(filter(None, (order_for(str(it), said) for it in new)), "")


def _features(plan: Plan, model: Likelihoods, slot: Slot, said: str, drafted: bool) -> list[Features]:
    """For the drafted state, for the other, and for neither."""
    bos, message, label = plan.settings.layout.bos, one_line(plan, said), one_line(plan, slot.label)
    states = [str(constant("switch", "state")(label, it)) for it in (True, False)]
    on, off = model.scores(bos + phrase("switch", message=message), states)
    asked = bos + phrase("switch", message=message, label=label)
    yes, no, unsaid = model.scores(asked, constant("switch", "answers"))

    def of_a_state(is_on: bool) -> Features:
        sign = 1 if is_on else -1
        return {
            "on": is_on,
            "likelier": bounded(sign * (on - off), -4, 4) / 2,
            "answer": bounded(sign * (yes - no), -3, 3),
            "drafted": is_on == drafted,
            "drafted_off": is_on == drafted and not is_on,
        }

    neither = {
        "unsaid": 1.0,
        "not_said": bounded(unsaid - log_sum([yes, no]) + 2, -3, 3),
        "any_state": bounded(log_sum([on, off]) + 4, -6, 4) / 2,
    }
    return [of_a_state(drafted), of_a_state(not drafted), neither]
