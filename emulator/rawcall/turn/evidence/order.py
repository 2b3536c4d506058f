"""The features by which an order is told from a prohibition, a question, a report or thanks."""

from functools import cached_property

from rawcall.aids.literals import stands_in
from rawcall.aids.stances import has_a_denial, stance_towards
from rawcall.aids.thread import has_a_question
from rawcall.aids.weights import Features, bounded, named
from rawcall.turn.evidence.context import MAY_BE_FORBIDDEN, MessageContext, Reasons
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

NO_ORDERS, _NO_LOOKUPS = ("prohibition", "question", "report", "thanks"), ("prohibition", "thanks")
_IN_DOUBT = -0.5  # the log-odds of any other reading of a message, against an order


class OrderEvidence:
    def __init__(self, context: MessageContext) -> None:
        self._context, self._plan, self._model = context, context.plan, context.model
        self._intents, self._replying = context.intents, context.replying
        self._mentions, self._thread = context.plan.mentions, context.plan.thread

    def against(self, tool: ToolSpec) -> Reasons:
        """The reasons against a call that need no draft. A question or a report may well ask for a lookup."""
        acting, reasons = self._model.of_acting(tool), Reasons()
        about_it = self._about_the_action(tool) if acting > MAY_BE_FORBIDDEN else {}
        for_none = self._context.for_none(tool)
        for intent in NO_ORDERS:
            if intent == "prohibition" and self._context.is_polled(tool):  # a weak model retells "Done yet?" as one
                continue
            if intent == "question" and self._context.in_thread.is_a_yes_and_then_a_question:
                continue
            acts = acting > (MAY_BE_FORBIDDEN if intent == "prohibition" else 0)
            if not acts and not (self._replying and intent in _NO_LOOKUPS):
                continue
            # An example of the tool is no evidence here: "Don't cancel it" is very near to "Cancel it".
            features = {"bias": 1.0, intent: 1.0, **self._by_clause}
            if intent == "prohibition":
                features["forbids"] = self._net_of_other_readings(tool, self._intents.odds[intent])
            else:
                features |= {"agrees": self._context.agrees(), f"spoken_{intent}": self._intents.is_unpunctuated}
                features["odds"] = bounded(self._intents.odds[intent], -6, 6)
            if acts:
                features |= {**about_it[intent], **self._of_its_stance(tool, intent)}
            else:
                features |= {"new_value": self._mentions.has_new_value, "was_asked": self._mentions.was_asked}
                features |= self._for_wanting_more(tool)
            features |= {f"{intent}_{name}": it for name, it in for_none.items()}
            as_a_reply = named(
                "reply",
                {**self._context.in_thread.for_intent(intent, features), **self._context.in_thread.for_consent(tool)},
            )
            reasons.append((Call(intent, {}), {**named("no_order" if acts else "no_lookup", features), **as_a_reply}))
        return reasons

    def _for_wanting_more(self, lookup: ToolSpec) -> Features:
        """That a message which is no plain order is a further request all the same, and neither a no nor thanks."""
        references, odds = self._mentions.references, self._intents.odds
        return {
            "asks": has_a_question(self._plan.exchanges[-1].request),
            "wonders": bounded(odds["question"] - max(odds[it] for it in _NO_LOOKUPS), -6, 6) / 2,
            "goes_on": references.goes_on,
            "new_words": references.has_new_words,
            "name_said": self._mentions.share_of(lookup.name),
            "other_named": self._context.margin_of_another_name(lookup),
            "denies": has_a_denial(self._mentions.request),
        }

    def after_the_draft(self, reasons: Reasons, call: Call) -> Reasons:
        """The reasons against a lookup, with what its draft shows: a no or thanks brings no new value."""
        is_same = self._context.was_made(call)
        is_fresh = any(stands_in(self._mentions.request, it) for it in call.arguments.values()) and not is_same
        signs = named("no_lookup", {"drafted": 1.0, "same_call": is_same, "fresh_value": is_fresh})
        return [(reason, {**it, **signs} if "no_lookup.bias" in it else it) for reason, it in reasons]

    @cached_property
    def _by_clause(self) -> Features:
        """A message that is no order as a whole may hold one, as "No, leave that. Stop the other one" does."""
        if max(self._intents.odds[it] for it in NO_ORDERS) <= _IN_DOUBT:
            return {}
        clauses = self._intents.by_clause
        return {
            "in_doubt": 1.0,
            "reply_in_doubt": self._replying,
            "no_clause_orders": bounded(min(max(it[intent] for intent in NO_ORDERS) for it in clauses), -6, 6) / 2,
            "new_value_in_doubt": self._replying * self._mentions.has_new_value,
        }

    def _about_the_action(self, tool: ToolSpec) -> dict[str, Features]:
        """By intent. To ask backwards reads the message four times more, which a plain order is spared."""
        forbidden = self._intents.odds_of_forbidding(tool)
        net_odds = self._net_of_other_readings(tool, forbidden)
        is_in_doubt = max(forbidden, *(self._intents.odds[it] for it in NO_ORDERS)) > _IN_DOUBT
        backwards = self._intents.backwards(tool) if is_in_doubt else {}

        def features(intent: str) -> Features:
            name = "forbids_this" if intent == "prohibition" else "not_for_this"
            explains = bounded(backwards.get(intent, 0.0), -8, 8)
            if_read = {"explains": explains, f"{intent}_explains": explains} if is_in_doubt else {"undoubted": 1.0}
            return {name: net_odds, f"{intent}_in_reply": self._replying, **if_read}

        return {intent: features(intent) for intent in NO_ORDERS}

    def _of_its_stance(self, tool: ToolSpec, intent: str) -> Features:
        """A weak model retells "Reject it" as a prohibition, "Refund 44 arrived" as an order, and a yes as anything."""
        stance, consent = stance_towards(tool, self._mentions.request), self._thread.consent
        features: dict[str, float] = {
            "ordered": stance.has_an_order,
            f"{intent}_or_repeat": self._context.may_repeat(tool),
            f"{intent}_ordered": stance.has_an_order,
            "consent": consent.is_given,
            f"{intent}_with_consent": consent.is_given,
            "reservation": consent.has_a_reservation and not self._mentions.has_new_value,
            "consent_with_change": consent.has_a_reservation and self._mentions.has_new_value,
            "no_consent": consent.is_asked_for and not consent.is_given and not consent.has_a_reservation,
            "taken_back": intent == "prohibition" and stance.takes_it_back and not self._mentions.has_rivals,
            "verb_as_noun": intent == "report" and stance.has_it_as_a_noun,
        }
        if self._context.stands_alone and intent in self._intents.by_reply:
            features[f"{intent}_by_reply"] = bounded(self._intents.by_reply[intent], -3, 3)
            features["by_reply"] = 1.0
        return features

    def _net_of_other_readings(self, tool: ToolSpec, odds: float) -> float:
        """The odds of a prohibition, less those of a yes as a reading of the whole message."""
        intents = self._intents.odds
        odds -= self._replying * max(intents["agreement"], 0)
        if MAY_BE_FORBIDDEN < self._model.of_acting(tool) <= 0 and not self._mentions.share_of(tool.name):
            odds -= max(intents["question"], 0)  # a question, too, asks for what may be a lookup
        return bounded(odds, -6, 6)
