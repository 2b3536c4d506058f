"""The features against a request's first draft: it is unrelated, lacks a value, or has had its answer."""

import math

from rawcall.aids.literals import repeats
from rawcall.aids.slots import Slot
from rawcall.aids.weights import Features, bounded, named
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.argument_form import FormLine
from rawcall.turn.evidence.context import MessageContext, Reasons
from rawcall.turn.evidence.value import ValueEvidence
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_EVEN_DOUBT = 0.2  # about what a model gives to "I have not looked that up"


class FirstCallEvidence:
    def __init__(self, context: MessageContext) -> None:
        self._context, self._plan, self._model = context, context.plan, context.model
        self._intents, self._replying = context.intents, context.replying
        self._mentions, self._thread = context.plan.mentions, context.plan.thread
        self._recall, self._past = context.recall, context.plan.earlier_calls

    def against(self, call: Call, values: ValueEvidence, is_second_choice: bool, backwards: bool) -> Reasons:
        """Each reason not to make a call is an option of its own, so that no other evidence can outweigh it.

        Without the `backwards` readings, the tool and its values count neither for the call nor against it.
        """
        model, tool = self._model, self._plan.request.allowed[call.name]
        retrieval, examples = self._plan.retrieval, self._plan.examples
        by_tool, by_nothing = model.of_request_given_tools([tool, None]) if backwards else (0.0, 0.0)
        by_call = model.of_opening_words_given(call) if backwards else 0.0
        filled = [line for line in values.lines if call.arguments.get(line.slot.key) is not None]
        given = {line.slot.key: self._given(line, call) for line in filled if line.slot.key not in values.implied}
        needed = {
            line.slot.key: given[line.slot.key]
            for line in filled
            if line.slot.is_required and line.slot.key in given and not values.is_worked_out(line)
        }
        common = {
            "bias": 1.0,
            "replying": self._replying,
            "agrees": self._context.agrees(),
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
            "other_named": self._replying * self._context.margin_of_another_name(tool),
            "second_choice": self._replying * is_second_choice,
        }
        is_same = self._context.was_made(call)
        is_fresh = any(it["fresh"] and not it["earlier"] for it in given.values())
        if follows := self._as_a_follow_up(tool):  # the tool explains the assistant's answer, whatever follows that
            unrelated |= {"tool_explains": 0.0, "tool_explains_share": 0.0, "values_explain": 0.0}
            unrelated |= {"follows": 1.0, "talk": follows["talk"], "same_call": is_same, "fresh_value": is_fresh}
        for_none = self._context.for_none(tool)
        unrelated |= {**self._context.in_thread.for_an_aside(tool), **for_none}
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
        if self._past and not self._context.is_polled(tool):
            in_result = stems_of(self._plan.exchanges[-1].request) & stems_of(self._past[-1].result)
            in_call = stems_of(f"{tool.name} {call.arguments} {self._past[-1].call.arguments}")
            answered = {
                "same_call": is_same,
                "same_action": (is_done := is_same and unrelated["acts"] and not self._thread.opening),
                "same_action_agreed": is_done * self._context.agrees(),
                "in_thread": bool(self._thread.opening),
                "goes_on": self._mentions.references.goes_on,
                "other_tool": all(past.call.name != tool.name for past in self._past),
                "fresh_value": is_fresh,
                "idle_lookup": not (is_fresh or self._mentions.has_new_value or unrelated["acts"]),
                "new_value": self._mentions.has_new_value,
                "in_result": min(len(in_result - in_call), 2),
                "question": bounded(self._intents.odds["question"], -6, 6) / 2,
                "opens_call": self._opens_call(),
                "reading_out": bounded(self._recall.odds, -4, 4) / 2,
                "wants_a_fact": self._recall.odds > 0,
                "no_fact": not self._recall.asked_for,
                "fact": follows.get("fact", 0.0),
                **for_none,
                "is_no_parameter": self._recall.asks_beyond([line.slot.label for line in values.lines]),
                **({} if unrelated["acts"] else self._of_what_is_known()),
            }
            reasons.append((Call("answered", {}), named("answered", common | answered)))
        return reasons

    def _of_what_is_known(self) -> Features:
        """Whether the model, asked to answer from the latest results, would say that it cannot."""
        if (doubt := self._context.short_answers.doubt) is None:
            return {}
        knows, asks = bounded(-math.log(max(doubt, 1e-6) / _EVEN_DOUBT), -2, 2), self._intents.is_a_question
        return {"was_put": 1.0, "knows": knows, "knows_if_asked": knows * asks, "asks": asks}

    def _as_a_follow_up(self, tool: ToolSpec) -> Features:
        """Where this is a lookup that was made before."""
        earlier = [past.call for past in self._past if past.call.name == tool.name]
        if not earlier or self._model.of_acting(tool) > 0 or self._context.is_polled(tool):
            return {}
        return {kind: bounded(it, -8, 8) / 2 for kind, it in self._intents.after_a_lookup(tool, earlier[-1]).items()}

    def _given(self, line: FormLine, call: Call) -> Features:
        """The signs that the user has given a value."""
        entry = line.entry_for(value := call.arguments[line.slot.key])
        signs = self._mentions.signs(line.slot, value)
        signs = {**signs, "said": signs["said"] or signs["items_said"]}
        is_taken = repeats(value, [it for key, it in call.arguments.items() if key != line.slot.key])
        return {
            **{name: signs[name] for name in ("said", "fresh", "earlier", "named", "of_result", "opens_request")},
            "composed": signs["grounded"] * (not signs["said"]) * (len(words_of(str(value))) > 1),
            **self._context.in_thread.for_being_given(line, value, signs),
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
