"""The fixed answers to "What can you do?" and "Did that go through?".

To the first, a weak model makes up a list of skills. To the second, it says that it does not know.
"""

from collections.abc import Sequence
from functools import cached_property

from rawcall.aids.languages import line_in_language_of, opens_with_line
from rawcall.aids.proposals import in_brackets
from rawcall.aids.thread import purpose_of
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.inquiry import for_inquiries
from rawcall.turn.exchanges import PastCall
from rawcall.turn.lapses import last_question
from rawcall.turn.plan import Plan, with_messages
from rawcall.turn.result_lines import lines_of
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call

_LONGEST_MESSAGE, _LONGEST_ENTRY = 100, 300  # characters
_MOST_ENTRIES = 12
_LIKELY, _SURE = 0.5, 0.75
_KINDS = "overview", "recap"  # also those of their fixed lines


class Inquiries:
    def __init__(self, context: MessageContext, weigher: EvidenceWeigher) -> None:
        self._context, self._plan, self._weigher = context, context.plan, weigher
        self._question = last_question(self._plan)

    @property
    def leave_no_call_due(self) -> bool:
        """Only for an overview. "Is it done?" may well want a lookup."""
        mentions = self._plan.mentions
        if mentions.has_new_value or any(mentions.share_of(it.name) for it in self._plan.request.tools):
            return False
        return self._chances.get("overview", 0.0) > _SURE

    def answer(self, said: str, would_ask: bool) -> str:
        """Empty where the message is no inquiry. `would_ask` is whether we have a question for the user instead."""
        kind = next((kind for kind, it in self._chances.items() if it > (_SURE if would_ask else _LIKELY)), "")
        if kind == "recap" and self._question:  # "Is it done?" is then about what we have only offered
            return self._plan.request.messages[self._plan.exchanges[-1].start - 1].text
        return "\n".join([line_in_language_of(said, kind), *_as_a_list(self._entries[kind])]) if kind else ""

    @cached_property
    def _chances(self) -> dict[str, float]:
        plan, latest = self._plan, self._plan.exchanges[-1]
        is_led = plan.settings.aids.whether and plan.request.mode == "auto" and plan.request.answer is None
        if not is_led or latest.past_calls or len(latest.request) > _LONGEST_MESSAGE:
            return {}
        if self._question and self._question.wants_a_value:  # "What are my options?" is about that value
            return {}
        kinds = [it for it in _KINDS if self._entries[it] or self._question]
        if not kinds or not (
            features := for_inquiries(self._context, kinds, [it.call.name for it in self._last_actions])
        ):
            return {}
        chances = self._weigher.chances("inquiry", [Call(it, {}) for it in kinds], [*features.values(), {}])
        return dict(zip(kinds, chances, strict=False))

    @cached_property
    def _entries(self) -> dict[str, list[str]]:
        tools = (it for it in self._plan.request.allowed if it not in self._plan.retrieval.finishers)
        return {"overview": [*dict.fromkeys(map(purpose_of, tools))], "recap": [*map(self._step, self._last_actions)]}

    @cached_property
    def _last_actions(self) -> list[PastCall]:
        plan, tools = self._plan, self._plan.request.tools
        calls = next((it.past_calls for it in plan.exchanges[::-1] if it.past_calls), ())
        return [it for it in calls if it.call.name in tools and self._context.model.of_acting(tools[it.call.name]) > 0]

    def _step(self, past: PastCall) -> str:
        call = purpose_of(self._plan.request.tools[past.call.name]) + in_brackets(past.call.arguments)
        return " → ".join(_short(it) for it in (call, ", ".join(lines_of(past.result, is_an_action=True))))


def without_inquiries(plan: Plan) -> Plan:
    """Their answers look like our question whether to go ahead, and a later "ok" would then be a yes."""
    messages, left_out = plan.request.messages, set[int]()
    for exchange, following in zip(plan.exchanges, plan.exchanges[1:], strict=False):
        last = messages[following.start - 1]
        is_ours = last.role == "assistant" and any(opens_with_line(last.text, it) for it in _KINDS)
        if is_ours and not exchange.past_calls:
            left_out.update(range(exchange.start, following.start))
    kept = [it for at, it in enumerate(messages) if at not in left_out or it.role == "system"]
    return with_messages(plan, kept) if left_out else plan


def _short(text: str) -> str:
    return " ".join(text[:_LONGEST_ENTRY].split()) + "…" * (len(text) > _LONGEST_ENTRY)


def _as_a_list(entries: Sequence[str]) -> list[str]:
    further = [f"… (+{len(entries) - _MOST_ENTRIES})"] * (len(entries) > _MOST_ENTRIES)
    return [f"- {it}" for it in (*entries[:_MOST_ENTRIES], *further)]
