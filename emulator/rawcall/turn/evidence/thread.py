"""The features that a message gets only where it may answer something that the assistant has said."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from rawcall.aids.slots import Slot
from rawcall.aids.weights import Features, bounded
from rawcall.turn.argument_form import FormEntry, FormLine
from rawcall.turn.intents import Intents
from rawcall.turn.lapses import OwnQuestion, last_question
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.value_question import Lack
from rawcall_parsers.toolset import ToolSpec


class ThreadEvidence:
    def __init__(self, plan: Plan, likelihoods: Likelihoods, intents: Intents) -> None:
        self._thread, self._model, self._intents = plan.thread, likelihoods, intents
        self._plan, self._mentions = plan, plan.mentions

    def for_tools(
        self, tools: Sequence[ToolSpec], explained: Sequence[float], acting: Mapping[str, float]
    ) -> dict[str, Features]:
        """What led up to the message counts as far as the message goes on with it."""
        if not self._thread.is_open:
            return {}
        earlier, reply = self._model.of_thread_given_tools(tools), self._intents.reply
        latest = [whole - part for whole, part in zip(explained, earlier, strict=True)]
        asks = bounded(self._intents.opening["question"], -4, 2) / 2
        return {
            tool.name: {
                "explains_thread": (explains := bounded(part - max(earlier), -20, 0) / 5),
                "explains_answer": bounded(rest - max(latest), -20, 0) / 5,
                "explains_dropped": explains * (reply["report"] + reply["prohibition"]),
                "explains_closed": explains * (not self._thread.question),
                "acts_in_thread": acting[tool.name] * bool(self._thread.opening),
                "acts_if_agreed": acting[tool.name] * reply["yes"],
                "acts_if_first_asked": acting[tool.name] * asks,
            }
            for tool, part, rest in zip(tools, earlier, latest, strict=True)
        }

    def for_intent(self, intent: str, alone: Features) -> Features:
        """A bare answer is retold as almost anything, so the features that it has `alone` get a second weight."""
        if not self._thread.is_open:
            return {}
        retold, explained = self._intents.odds_as_a_reply(intent)
        first = max(self._intents.opening["prohibition"], 0) if intent == "prohibition" else 0.0
        return {
            intent: 1.0,
            "retold": bounded(retold + 2, -6, 6) / 2,
            "explains": bounded(explained, -8, 8) / 2,
            "alone": alone.get("odds", alone.get("forbids", 0.0)),
            "alone_for_this": alone.get("not_for_this", alone.get("forbids_this", 0.0)),
            "alone_explains": alone.get("explains", 0.0),
            "first_forbade": min(first, 4) * (1 - self._intents.reply["yes"]),
        }

    def for_an_aside(self, tool: ToolSpec) -> Features:
        """A tool that explains the thread need have nothing to do with the latest message."""
        if not self._thread.is_open:
            return {}
        by_tool, by_nothing = self._model.of_thread_given_tools([tool, None])
        _, explained = self._intents.odds_as_a_reply("report")
        return {
            "in_thread": 1.0,
            "thread_explained": bounded(by_tool - by_nothing, -10, 25) / 8,
            "explained_aside": bounded(explained, -8, 8) / 2,
            "asks_aside": bounded(self._intents.odds["question"], -4, 4) / 2,
        }

    def for_being_given(self, line: FormLine, value: Any, signs: Features) -> Features:
        """Whether the user has given a required value, or agreed to it."""
        if not self._thread.is_open:
            return {}
        slot, entry = line.slot, line.entry_for(value)
        yes, is_asked = self._intents.reply["yes"], self._thread.asks_for(slot)
        return {
            "gathered": signs["gathered"],
            "in_thread": 1.0,
            "given_in_thread": bounded(entry.odds, -6, 6) / 2,
            "yes": yes,
            "agreed": yes * signs["proposed"],
            "unanswered": is_asked and not signs["fresh"] and not signs["proposed"],
            "loose_words": slot.kind == "text" and signs["answers_anew"] and not self._mentions.stands_out(value),
            "unsaid_choice": bool(slot.choices) and not signs["said"] and not is_asked,
        }

    def for_a_value(self, line: FormLine, entry: FormEntry, signs: Features) -> Features:
        """Which of a parameter's candidates is meant."""
        if not self._thread.is_open:
            return {}
        agreement, has_key, consent = self._intents.agreement, signs["key_in_thread"], self._thread.consent
        return {
            "agreed": agreement * signs["in_proposal"],
            "consented": consent.is_given and signs["in_proposal"],
            "beside_consent": consent.is_given and not signs["in_proposal"] and not line.slot.is_required,
            "reserved": consent.has_a_reservation and signs["answers_anew"],
            "agreed_in_question": self._intents.reply["yes"] * signs["in_question"],
            "unagreed": (1 - agreement) * signs["assistants_own"],
            "flag_in_thread": entry.value is True and has_key,
            "key_in_thread": line.slot.kind != "flag" and has_key * signs["said"],
            "drafted_in_thread": entry is line.entries[0],
            "said_in_thread": signs["said"],
        }

    @cached_property
    def _question(self) -> OwnQuestion | None:
        return last_question(self._plan)

    def asked_for(self, tool: ToolSpec) -> Lack | None:
        """The value for which our own question, just before the message, has asked."""
        return self._question.lack_in(tool) if self._question and tool in self._question.tools else None

    def for_consent(self, tool: ToolSpec) -> Features:
        """Our own question begins with a "not", after which a weak model retells even a yes as a prohibition."""
        has_a_value = self._mentions.has_new_value
        if self._question and self._question.wants_a_value and tool in self._question.tools:
            return {"value_wanted": 1.0, "value_given": has_a_value}
        if not self._thread.has_proposed(tool):
            return {}
        return {"was_asked": 1.0, "consent": 3 * self._intents.reply["yes"], "corrects": has_a_value}

    @property
    def is_a_yes(self) -> bool:
        return self._intents.reply["yes"] > 0.5

    @property
    def is_rather_a_yes_than_a_change(self) -> bool:
        """After a question that shows a flag, a weak model may read even a bare "yes" as a detail."""
        return self._intents.reply["yes"] > self._intents.reply["change"]

    @property
    def only_thanks(self) -> bool:
        return self._intents.reply["thanks"] > self._intents.reply["yes"] and not self._thread.consent.is_given

    @property
    def is_a_yes_and_then_a_question(self) -> bool:
        """As "Yes, that's right. Is there parking?" is, where the assistant has asked for a confirmation."""
        return self._thread.consent.is_given and self._thread.asks_only_later and self._intents.surely_agrees

    def is_unordered(self, tool: ToolSpec) -> bool:
        """Whether the thread began by forbidding or asking, and the latest message is no yes and names no action."""
        began, is_named = self._intents.opening, self._mentions.share_of(tool.name)
        goes_on = bool(self._thread.question) or self._thread.is_fragment  # otherwise a question has had its answer
        is_no_order = began["prohibition"] > 0 or (began["question"] > 0 and goes_on)
        return is_no_order and not is_named and self._intents.agreement <= 0.5

    def is_agreed(self, slot: Slot, value: Any) -> bool:
        """Whether the assistant has just named the value, and the user has said yes."""
        return bool(self._thread.signs(slot, value).get("in_proposal")) and self._intents.agreement > 0.5
