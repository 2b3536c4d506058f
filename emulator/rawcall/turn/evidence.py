"""The features by which a led model's tool is chosen, and whether a call is due. docs/accuracy.md explains them."""

from collections.abc import Sequence
from functools import cached_property

from rawcall.aids.literals import repeats, stands_in
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import has_a_denial, stance_towards
from rawcall.aids.thread import has_a_question
from rawcall.aids.weights import Features, bounded, named
from rawcall.aids.words import stems_of
from rawcall.turn.argument_form import FormLine
from rawcall.turn.intents import Intents
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.recall import Recall
from rawcall.turn.remark_evidence import for_a_remark
from rawcall.turn.thread_evidence import ThreadEvidence
from rawcall.turn.value_evidence import ValueEvidence
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

NO_ORDERS, _NO_LOOKUPS = ("prohibition", "question", "report", "thanks"), ("prohibition", "thanks")
_MAY_BE_FORBIDDEN = -0.75  # a tool that leans only this little towards being a lookup is guarded like an action
_IN_DOUBT = -0.5  # the log-odds of any other reading of a message, against an order

Reasons = list[tuple[Call, Features]]  # against a call


class Evidence:
    def __init__(self, plan: Plan, likelihoods: Likelihoods, intents: Intents, recall: Recall) -> None:
        self._plan, self._model, self.intents, self._recall = plan, likelihoods, intents, recall
        self._mentions, self._thread = plan.mentions, plan.thread
        self.in_thread = ThreadEvidence(plan, likelihoods, intents)
        self._past = plan.earlier_calls
        self._replying = float(len(plan.exchanges) > 1)
        # An answer that has closed a request would speak for that request's tool, whatever the user says next.
        self.stands_alone = not (self._thread.is_open or (self._thread.is_fragment and self._replying))

    def for_tools(self, tools: Sequence[ToolSpec]) -> list[Features]:
        explained = self._model.of_request_given_tools(tools, self.stands_alone)
        acting = {tool.name: bounded(self._model.of_acting(tool), -2, 2) / 2 for tool in tools}
        mixed, first = min(acting.values()) < 0 < max(acting.values()), 1 - self._replying
        asks = bounded(self.intents.odds["question"], -4, 2) / 2 if mixed else 0.0
        looks = bounded(self.intents.odds_of_looking, -4, 3) / 2 if mixed and self.stands_alone else 0.0
        in_thread, consent = self.in_thread.for_tools(tools, explained, acting), self._thread.consent
        retrieved = self._plan.retrieval.features
        is_unasked = self._replying * (not self._thread.invites_a_reply)
        return [
            {
                **retrieved[tool.name],
                **in_thread.get(tool.name, {}),
                "explains_request": (explains := bounded(score - max(explained), -20, 0) / 5),
                "acts_in_reply": (acts := self._replying * acting[tool.name]),
                "acts_if_asked": first * acting[tool.name] * max(asks, 0),
                "acts_if_ordered": first * acting[tool.name] * max(-asks, 0),
                "acts_if_reply_asks": acts * asks,
                "acts_after_yes": acts * self._agrees(),
                "acts_after_results": acts * bool(self._past),
                "lacks_days": self._mentions.dates.days_lacking(slots_of(tool)),
                "explains_reply": self._replying * explains,
                "acts_with_consent": acting[tool.name] * consent.is_given,
                "acts_with_reservation": acting[tool.name] * consent.has_a_reservation,
                "asked_with_consent": acts * asks * consent.is_given,
                "explains_with_consent": explains * consent.is_given,
                "verb_ordered": stance_towards(tool, self._mentions.request).has_an_order,
                "acts_if_look": acting[tool.name] * looks,
                "takes_nothing": (is_bare := not tool.parameters["properties"]),
                "drops_a_value": is_bare and self._mentions.count_of_values > 0,
                "acts_unworded": is_bare and acting[tool.name] > 0 and not retrieved[tool.name]["shared_words"],
                **(self._for_its_numbers(tool) if is_unasked else {}),
                "acts_unasked": acts * is_unasked,
                "explains_unasked": explains * is_unasked,
            }
            for tool, score in zip(tools, explained, strict=True)
        ]

    def _for_its_numbers(self, tool: ToolSpec) -> Features:
        numeric, has_one = [it for it in slots_of(tool) if it.kind == "number"], self._mentions.has_a_number
        return {
            "takes_its_number": has_one and bool(numeric),
            "lacks_an_amount": not has_one and any(it.is_required and not it.is_an_id for it in numeric),
        }

    def may_repeat(self, action: ToolSpec) -> bool:
        """Whether the message may want what has just been done, for something else, as "and locker 9" does."""
        just_done = [past.call.name for it in self._plan.exchanges[-2:-1] for past in it.past_calls[-1:]]
        mentions = self._mentions
        is_a_value = mentions.is_brief and mentions.has_new_value and not mentions.share_of(action.name)
        return action.name in just_done and (mentions.references.wants_the_like or is_a_value)

    def against_an_order(self, tool: ToolSpec) -> Reasons:
        """The reasons against a call that need no draft. A question or a report may well ask for a lookup."""
        acting, reasons = self._model.of_acting(tool), Reasons()
        about_it = self._about_the_action(tool) if acting > _MAY_BE_FORBIDDEN else {}
        for intent in NO_ORDERS:
            if intent == "prohibition" and self._is_polled(tool):  # a weak model retells "Done yet?" as one
                continue
            if intent == "question" and self.in_thread.is_a_yes_and_then_a_question:
                continue
            acts = acting > (_MAY_BE_FORBIDDEN if intent == "prohibition" else 0)
            if not acts and not (self._replying and intent in _NO_LOOKUPS):
                continue
            # An example of the tool is no evidence here: "Don't cancel it" is very near to "Cancel it".
            features = {"bias": 1.0, intent: 1.0, **self._by_clause}
            if intent == "prohibition":
                features["forbids"] = self._net_of_other_readings(tool, self.intents.odds[intent])
            else:
                features |= {"agrees": self._agrees(), f"spoken_{intent}": self.intents.is_unpunctuated}
                features["odds"] = bounded(self.intents.odds[intent], -6, 6)
            if acts:
                features |= {**about_it[intent], **self._of_its_stance(tool, intent)}
            else:
                features |= {"new_value": self._mentions.has_new_value, "was_asked": self._mentions.was_asked}
                features |= self._for_wanting_more(tool)
            as_a_reply = named(
                "reply", {**self.in_thread.for_intent(intent, features), **self.in_thread.for_consent(tool)}
            )
            reasons.append((Call(intent, {}), {**named("no_order" if acts else "no_lookup", features), **as_a_reply}))
        return reasons

    def _for_wanting_more(self, lookup: ToolSpec) -> Features:
        """That a message which is no plain order is a further request all the same, and neither a no nor thanks."""
        references, odds = self._mentions.references, self.intents.odds
        return {
            "asks": has_a_question(self._plan.exchanges[-1].request),
            "wonders": bounded(odds["question"] - max(odds[it] for it in _NO_LOOKUPS), -6, 6) / 2,
            "goes_on": references.goes_on,
            "new_words": references.has_new_words,
            "name_said": self._mentions.share_of(lookup.name),
            "other_named": self._lead_of_another_name(lookup),
            "denies": has_a_denial(self._mentions.request),
        }

    def _lead_of_another_name(self, tool: ToolSpec) -> float:
        """A lookup is tried after a question about an action, and may have nothing to do with it."""
        shares = (self._mentions.share_of(it.name) for it in self._plan.retrieval.contenders)
        return max(max(shares, default=0.0) - self._mentions.share_of(tool.name), 0.0)

    def after_the_draft(self, reasons: Reasons, call: Call) -> Reasons:
        """The reasons against a lookup, with what its draft shows: a no or thanks brings no new value."""
        is_same = self._was_made(call)
        is_fresh = any(stands_in(self._mentions.request, it) for it in call.arguments.values()) and not is_same
        signs = named("no_lookup", {"drafted": 1.0, "same_call": is_same, "fresh_value": is_fresh})
        return [(reason, {**it, **signs} if "no_lookup.bias" in it else it) for reason, it in reasons]

    def for_a_look(self, tool: ToolSpec) -> Features:
        """That the message only wants to see something, and so does not order this action."""
        model, retrieval = self._model, self._plan.retrieval
        others = [it for it in retrieval.contenders if it is not tool]
        own_words = stems_of(tool.name) - stems_of(" ".join(it.name for it in others))
        lookups = [it for it in others if model.of_acting(it) < 0]
        own, *rest = model.of_request_given_tools([tool, *lookups], self.stands_alone) if lookups else [0.0]
        meaning, *meanings = (retrieval.features.get(it.name, {}).get("meaning", 0.0) for it in (tool, *others))
        return {
            "bias": 1.0,
            "meaning_lead": bounded(meaning - max(meanings, default=meaning), -1, 1),
            "looks": bounded(self.intents.odds_of_looking, -4, 3),
            "own_word_said": bool(own_words & stems_of(self._plan.exchanges[-1].request)),
            "name_said": self._mentions.share_of(tool.name),
            "acting": bounded(model.of_acting(tool), 0, 2),
            "agrees": self._agrees(),
            "has_lookup": bool(lookups),
            "lookup_explains": bounded(max(rest, default=own) - own, -6, 6) / 2,
        }

    def for_a_remark(self, tool: ToolSpec) -> Features:
        """Empty for a reply, in which "I'll take the early one" is an order."""
        is_a_reply = self._replying and not self.stands_alone
        features = {} if is_a_reply else for_a_remark(self._plan, self._model, self.intents, tool)
        return features and {**features, "replying": self._replying}

    @cached_property
    def _by_clause(self) -> Features:
        """A message that is no order as a whole may hold one, as "No, leave that. Stop the other one" does."""
        if max(self.intents.odds[it] for it in NO_ORDERS) <= _IN_DOUBT:
            return {}
        clauses = self.intents.by_clause
        return {
            "in_doubt": 1.0,
            "reply_in_doubt": self._replying,
            "no_clause_orders": bounded(min(max(it[intent] for intent in NO_ORDERS) for it in clauses), -6, 6) / 2,
            "new_value_in_doubt": self._replying * self._mentions.has_new_value,
        }

    def _about_the_action(self, tool: ToolSpec) -> dict[str, Features]:
        """By intent. To ask backwards reads the message four times more, which a plain order is spared."""
        forbidden = self.intents.odds_of_forbidding(tool)
        net_odds = self._net_of_other_readings(tool, forbidden)
        is_in_doubt = max(forbidden, *(self.intents.odds[it] for it in NO_ORDERS)) > _IN_DOUBT
        backwards = self.intents.backwards(tool) if is_in_doubt else {}

        def features(intent: str) -> Features:
            name = "forbids_this" if intent == "prohibition" else "not_for_this"
            explains = bounded(backwards.get(intent, 0.0), -8, 8)
            doubts = {"explains": explains, f"{intent}_explains": explains} if is_in_doubt else {"undoubted": 1.0}
            return {name: net_odds, f"{intent}_in_reply": self._replying, **doubts}

        return {intent: features(intent) for intent in NO_ORDERS}

    def _of_its_stance(self, tool: ToolSpec, intent: str) -> Features:
        """A weak model retells "Reject it" as a prohibition, "Refund 44 arrived" as an order, and a yes as anything."""
        stance, consent = stance_towards(tool, self._mentions.request), self._thread.consent
        features: dict[str, float] = {
            "ordered": stance.has_an_order,
            f"{intent}_or_repeat": self.may_repeat(tool),
            f"{intent}_ordered": stance.has_an_order,
            "consent": consent.is_given,
            f"{intent}_with_consent": consent.is_given,
            "reservation": consent.has_a_reservation and not self._mentions.has_new_value,
            "consent_with_change": consent.has_a_reservation and self._mentions.has_new_value,
            "no_consent": consent.is_asked_for and not consent.is_given and not consent.has_a_reservation,
            "taken_back": intent == "prohibition" and stance.takes_it_back and not self._mentions.has_rivals,
            "verb_as_noun": intent == "report" and stance.has_it_as_a_noun,
        }
        if self.stands_alone and intent in self.intents.by_reply:
            features[f"{intent}_by_reply"] = bounded(self.intents.by_reply[intent], -3, 3)
            features["by_reply"] = 1.0
        return features

    def _net_of_other_readings(self, tool: ToolSpec, odds: float) -> float:
        """The odds of a prohibition, less those of a yes as a reading of the whole message."""
        intents = self.intents.odds
        odds -= self._replying * max(intents["agreement"], 0)
        if _MAY_BE_FORBIDDEN < self._model.of_acting(tool) <= 0 and not self._mentions.share_of(tool.name):
            odds -= max(intents["question"], 0)  # a question, too, asks for what may be a lookup
        return bounded(odds, -6, 6)

    def against_first_call(self, call: Call, values: ValueEvidence, is_second_choice: bool, backwards: bool) -> Reasons:
        """Each reason not to make a call is an option of its own, so that no other evidence can outweigh it.

        Without the `backwards` readings, the tool and its values count neither for the call nor against it.
        """
        model, tool = self._model, self._plan.request.allowed[call.name]
        retrieval, examples = self._plan.retrieval, self._plan.examples
        by_tool, by_nothing = model.of_request_given_tools([tool, None]) if backwards else (0.0, 0.0)
        by_call = model.of_opening_words_given(call) if backwards else 0.0
        filled = [line for line in values.lines if call.arguments.get(line.slot.key) is not None]
        given = {line.slot.key: self._given(line, call) for line in filled}
        needed = {
            line.slot.key: given[line.slot.key]
            for line in filled
            if line.slot.is_required and not values.is_worked_out(line)
        }
        common = {
            "bias": 1.0,
            "replying": self._replying,
            "agrees": self._agrees(),
            "was_asked": self._mentions.was_asked,
            "consent": self._thread.consent.is_given,
            "values_explain": bounded(by_call - by_tool, -10, 20) / 8,
        }
        unrelated = {
            "shared_words": retrieval.features.get(tool.name, {}).get("shared_words", 0.0) * (1 - self._replying),
            "example_cue": 3 * (examples.cue(tool.name) - examples.cue(None)),
            "example_meaning": 5 * (retrieval.example_meaning(tool.name) - retrieval.example_meaning(None)),
            "name_said": 2 * self._mentions.share_of(tool.name) * (1 - self._replying),
            "tool_explains": bounded(by_tool - by_nothing, -10, 25) / 8,
            "tool_explains_share": 8 * (by_tool - by_nothing) / max(-by_nothing, 1),
            "requires_nothing": not any(line.slot.is_required for line in filled),
            "least_given": min((it["given"] for it in needed.values()), default=0.0),
            "unsupported": max((it["unsupported"] for it in needed.values()), default=0.0),
            "acts": model.of_acting(tool) > 0,
            "opens_call": self._replying and self._opens_call(),
            "new_value": self._replying * self._mentions.has_new_value,
            "goes_on": self._replying * self._mentions.references.goes_on,
            "other_named": self._replying * self._lead_of_another_name(tool),
            "second_choice": self._replying * is_second_choice,
        }
        is_same = self._was_made(call)
        is_fresh = any(it["fresh"] and not it["earlier"] for it in given.values())
        if follows := self._as_a_follow_up(tool):  # the tool explains the assistant's answer, whatever follows that
            unrelated |= {"tool_explains": 0.0, "tool_explains_share": 0.0, "values_explain": 0.0}
            unrelated |= {"follows": 1.0, "talk": follows["talk"], "same_call": is_same, "fresh_value": is_fresh}
        unrelated |= self.in_thread.for_an_aside(tool)
        reasons = [(Call("unrelated", {}), named("unrelated", common | unrelated))]
        for key, signs in needed.items():
            is_read = backwards and not signs["said"]
            own = {"values_explain": 0.0, "value_explains": self._explained_by(call, key)} if is_read else {}
            reasons.append(
                (
                    Call("missing", {"key": key}),
                    named("missing", {**common, **signs, **own, "acts": unrelated["acts"]}),
                )
            )
        if self._past and not self._is_polled(tool):
            in_result = stems_of(self._plan.exchanges[-1].request) & stems_of(self._past[-1].result)
            in_call = stems_of(f"{tool.name} {call.arguments} {self._past[-1].call.arguments}")
            answered = {
                "same_call": is_same,
                "same_action": (is_done := is_same and unrelated["acts"] and not self._thread.opening),
                "same_action_agreed": is_done * self._agrees(),
                "in_thread": bool(self._thread.opening),
                "goes_on": self._mentions.references.goes_on,
                "other_tool": all(past.call.name != tool.name for past in self._past),
                "fresh_value": is_fresh,
                "idle_lookup": not (is_fresh or self._mentions.has_new_value or unrelated["acts"]),
                "new_value": self._mentions.has_new_value,
                "in_result": min(len(in_result - in_call), 2),
                "question": bounded(self.intents.odds["question"], -6, 6) / 2,
                "opens_call": self._opens_call(),
                "reading_out": bounded(self._recall.odds, -4, 4) / 2,
                "wants_a_fact": self._recall.odds > 0,
                "no_fact": not self._recall.asked_for,
                "fact": follows.get("fact", 0.0),
                "is_no_parameter": self._recall.asks_beyond([line.slot.label for line in values.lines]),
            }
            reasons.append((Call("answered", {}), named("answered", common | answered)))
        return reasons

    def _as_a_follow_up(self, tool: ToolSpec) -> Features:
        """Where this is a lookup that was made before."""
        earlier = [past.call for past in self._past if past.call.name == tool.name]
        if not earlier or self._model.of_acting(tool) > 0 or self._is_polled(tool):
            return {}
        return {kind: bounded(it, -8, 8) / 2 for kind, it in self.intents.after_a_lookup(tool, earlier[-1]).items()}

    def _was_made(self, call: Call) -> bool:
        return any(_is_part_of(call, past.call) for past in self._past)

    def _is_polled(self, tool: ToolSpec) -> bool:
        """Whether this is plainly a lookup, and its latest result said that something is still under way."""
        is_pending = any(past.call.name == tool.name and past.is_pending for past in self._past[-1:])
        return is_pending and self._model.of_acting(tool) <= _MAY_BE_FORBIDDEN

    def _given(self, line: FormLine, call: Call) -> Features:
        """The signs that the user has given a value."""
        entry = line.entry_for(value := call.arguments[line.slot.key])
        signs = self._mentions.signs(line.slot, value)
        is_taken = repeats(value, [it for key, it in call.arguments.items() if key != line.slot.key])
        return {
            **{name: signs[name] for name in ("said", "fresh", "earlier", "named", "of_result")},
            **self.in_thread.for_being_given(line, value, signs),
            **self._as_carried_over(line.slot, call),
            "another": self._replying * self._mentions.references.wants_another * (not signs["fresh"]),
            "given": bounded(entry.odds, -6, 6) / 2,
            "unsupported": (1 - signs["said"]) * bounded(3 - entry.support, 0, 3) / 1.5,
            "replaced": entry is not line.entries[0],
            "taken": is_taken,
            "no_date_in_reply": self._replying
            * (line.slot.is_date and not self._mentions.is_in_words(line.slot, value)),
            "names_itself": bool(stems_of(str(value)) & stems_of(f"{call.name} {line.slot.key}")),
            "choice": bool(line.slot.choices),
            "stands_out": self._mentions.stands_out(value) and not is_taken,
        }

    def _as_carried_over(self, slot: Slot, call: Call) -> Features:
        """A weak model fills a gap with an old value: "Sell some of those" gets the number that was bought."""
        value, mentions = call.arguments[slot.key], self._mentions
        if not (signs := mentions.as_carried_over(value)):
            return {}
        is_again = mentions.references.was_an_argument(value, call.name)
        acts = self._model.of_acting(self._plan.request.tools[call.name]) > 0
        return {
            **signs,
            "carried_again": is_again,
            "carried_to_act": acts,
            "carried_to_act_again": acts and is_again,
            "carried_amount": slot.kind == "number" and not slot.is_an_id,
            "carried_though_named": mentions.share_of(call.name),
            "carried_in_thread": self._thread.was_asked_back,
        }

    def _explained_by(self, call: Call, key: str) -> float:
        """What one value adds to the likelihood of the request. An invented one gets no credit for the others."""
        rest = Call(call.name, {other: value for other, value in call.arguments.items() if other != key})
        return bounded(self._model.of_opening_words_given(call) - self._model.of_opening_words_given(rest), -4, 8) / 3

    def _opens_call(self) -> float:
        """For replies only. After a first request, it says more about the model's habits than about the request."""
        return bounded(self._model.of_opening(), -6, 6) / 2

    def _agrees(self) -> float:
        """The probability that the message says yes to what the assistant proposed, times three."""
        return 3 * self.intents.agreement if self._replying else 0.0


def _is_part_of(call: Call, other: CallLike) -> bool:
    held = {key: str(value).casefold() for key, value in other.arguments.items()}
    return call.name == other.name and all(held.get(key) == str(it).casefold() for key, it in call.arguments.items())
