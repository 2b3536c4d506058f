"""The features that each of a led model's questions is decided by. docs/accuracy.md explains them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rawcall.aids.mentions import Mentions
from rawcall.aids.weights import Features
from rawcall.aids.words import stems_of
from rawcall.turn.argument_form import FormEntry, FormLine
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.steps import Draft
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

_NO_ORDERS, _NO_LOOKUPS = ("prohibition", "question", "report", "thanks"), ("prohibition", "thanks")
_MAY_BE_FORBIDDEN = -1.0  # a tool that leans only this little towards being a lookup is guarded like an action
_MEANT_FLAG = 0.25  # the probability of writing it, key and value
_NO_HABIT, _WELL_SUPPORTED = -5.0, 5.0  # log-odds of a value under no conversation, and its gain under this one


class Evidence:
    def __init__(self, plan: Plan, likelihoods: Likelihoods, mentions: Mentions) -> None:
        self._plan = plan
        self._model = likelihoods
        self._mentions = mentions
        self._past = [past for exchange in plan.exchanges[:-1] for past in exchange.past_calls]
        self._replying = float(len(plan.exchanges) > 1)

    def for_tools(self, tools: Sequence[ToolSpec]) -> list[Features]:
        explained = self._model.of_request_given_tools(tools)
        return [
            {
                **self._plan.retrieval.features[tool.name],
                "explains_request": _bounded(score - max(explained), -20, 0) / 5,
                "acts_in_reply": (acts := self._replying and _bounded(self._model.of_acting(tool), -2, 2) / 2),
                "acts_after_yes": acts * self._agrees(),
                "acts_after_results": acts * bool(self._past),
            }
            for tool, score in zip(tools, explained, strict=True)
        ]

    def for_value(self, line: FormLine, entry: FormEntry, draft: Draft, settled: Mapping[str, Any]) -> Features:
        """`settled` are the arguments of the lines above this one."""
        slot, value, written = line.slot, entry.value, draft.calls[0]
        shown, held = self._plan.examples.holding(written.name, slot.key, value)
        odds = entry.likelihood - max(other.likelihood for other in line.entries)
        features = {"form": _bounded(odds, -10, 0) / 2, "shown": shown}
        if value is None:
            return features | {"none": 1.0}
        signs = self._mentions.signs(slot, value)
        others = [it for key, it in {**written.arguments, **settled}.items() if key != slot.key]
        features |= {
            **signs,
            f"support_{slot.kind}": _support(entry) * (1 - signs["said"]),
            "drafted_elsewhere": _repeats(value, others),
            "taken": _repeats(value, settled.values()),
            "copied_from_example": held * (1 - signs["said"]) * (slot.kind != "choice"),
        }
        if entry is line.entries[0]:
            features |= {"drafted": 1.0, "drafted_first": 1 - self._replying, "sure": _sureness(draft, slot.key)}
            features["habit"] = _bounded(entry.odds - entry.support, -10, 0) / 4
        return features

    def is_worked_out(self, line: FormLine, draft: Draft) -> bool:
        """Whether the drafted value, which nobody said, came to the model from the conversation and not by habit."""
        entry, chance = line.entries[0], math.exp(draft.key_logprobs.get(line.slot.key, 0.0))
        if entry.value is None or self._mentions.is_said(entry.value):
            return False
        # With two values only, a flag always looks like a habit. To lose a `dry_run` costs too much.
        if isinstance(entry.value, bool) and chance > _MEANT_FLAG and entry.odds > 0 and entry.support > 0:
            return True
        least = _WELL_SUPPORTED / 2 if chance > 0.5 else math.inf if line.slot.is_required else _WELL_SUPPORTED
        return entry.odds - entry.support < _NO_HABIT and entry.support > least

    def against_an_order(self, tool: ToolSpec) -> list[tuple[Call, Features]]:
        """The reasons against a call that need no draft. A question or a report may well ask for a lookup."""
        acting, reasons = self._model.of_acting(tool), []
        for intent in _NO_ORDERS:
            acts = acting > (_MAY_BE_FORBIDDEN if intent == "prohibition" else 0)
            if not acts and not (self._replying and intent in _NO_LOOKUPS):
                continue
            odds, features = self._model.of_intents[intent], {"bias": 1.0, intent: 1.0, **self._nearest_examples(tool)}
            if intent == "prohibition":  # a yes counts against it only as a reading of the whole message
                odds -= self._replying * max(self._model.of_intents["agreement"], 0)
            else:
                features["agrees"] = self._agrees()
            if not acts:
                features |= {"new_value": self._mentions.has_new_value, "was_asked": self._mentions.was_asked}
            features["odds"] = _bounded(odds, -6, 6)
            reasons.append((Call(intent, {}), _named("no_order" if acts else "no_lookup", features)))
        return reasons

    def against_first_call(self, call: Call, draft: Draft, lines: Sequence[FormLine]) -> list[tuple[Call, Features]]:
        """Each reason not to make a call is an option of its own, so that no other evidence can outweigh it."""
        model, tool = self._model, self._plan.request.allowed[call.name]
        by_tool, by_nothing = model.of_request_given_tools([tool, None])
        filled = [line for line in lines if call.arguments.get(line.slot.key) is not None]
        given = {line.slot.key: self._given(line, call) for line in filled}
        needed = {
            line.slot.key: given[line.slot.key]
            for line in filled
            if line.slot.is_required and not self.is_worked_out(line, draft)
        }
        common = {
            "bias": 1.0,
            "replying": self._replying,
            "agrees": self._agrees(),
            "was_asked": self._mentions.was_asked,
            "values_explain": _bounded(model.of_opening_words_given(call) - by_tool, -10, 20) / 8,
        }
        unrelated = {
            **self._nearest_examples(tool),
            "name_said": 2 * self._mentions.share_of(tool.name) * (1 - self._replying),
            "tool_explains": _bounded(by_tool - by_nothing, -10, 25) / 8,
            "tool_explains_share": 8 * (by_tool - by_nothing) / max(-by_nothing, 1),
            "requires_nothing": not any(line.slot.is_required for line in filled),
            "least_given": min((it["given"] for it in needed.values()), default=0.0),
            "unsupported": max((it["unsupported"] for it in needed.values()), default=0.0),
            "acts": model.of_acting(tool) > 0,
            "opens_call": self._replying and self._opens_call(),
            "new_value": self._replying * self._mentions.has_new_value,
        }
        reasons = [(Call("unrelated", {}), _named("unrelated", common | unrelated))]
        for key, signs in needed.items():
            own = {} if signs["said"] else {"values_explain": 0.0, "value_explains": self._explained_by(call, key)}
            reasons.append(
                (
                    Call("missing", {"key": key}),
                    _named("missing", {**common, **signs, **own, "acts": unrelated["acts"]}),
                )
            )
        if self._past:
            in_result = stems_of(self._plan.exchanges[-1].request) & stems_of(self._past[-1].result)
            in_call = stems_of(f"{tool.name} {call.arguments} {self._past[-1].call.arguments}")
            answered = {
                "same_call": any(_is_part_of(call, past.call) for past in self._past),
                "fresh_value": any(it["fresh"] and not it["earlier"] for it in given.values()),
                "new_value": self._mentions.has_new_value,
                "in_result": min(len(in_result - in_call), 2),
                "question": _bounded(model.of_intents["question"], -6, 6) / 2,
                "opens_call": self._opens_call(),
            }
            reasons.append((Call("answered", {}), _named("answered", common | answered)))
        return reasons + self.against_an_order(tool)

    def for_next_call(self, call: Call, draft: Draft, done: Sequence[CallLike], drafted: Sequence[Call]) -> Features:
        """`done` are all the calls that serve the request so far, and `drafted` those of them in this reply."""
        model = self._model
        (before,), (now,) = (
            model.of_request_given_calls(done[-1:], done[:-1]),
            model.of_request_given_calls([call], done),
        )
        new_tool = float(all(other.name != call.name for other in done))
        used = [value for other in done for value in other.arguments.values()]
        new_values = [value for value in call.arguments.values() if value not in used and not isinstance(value, bool)]
        # One tool's result may feed another. A weak model also feeds a tool its own, by mistake.
        results = [past.result for past in self._plan.exchanges[-1].past_calls if past.call.name != call.name]
        news = [self._mentions.is_asked_for(value, results) for value in new_values]
        return {
            "bias": 1.0,
            "new_tool": new_tool,
            "said_value": any(news),
            "unsaid_value": not all(news),
            "same_keys": any(it.name == call.name and it.arguments.keys() == call.arguments.keys() for it in done),
            "name_said": 2 * self._mentions.share_of(call.name) * new_tool,
            "new_tool_likely": new_tool * _likely(draft),
            "said_two": sum(news) > 1,
            "after_results": float(not drafted),
            "explains_more": _bounded(now - before, -8, 16) / 4,
            "new_tool_explains_more": new_tool * _bounded(now - before, -8, 24) / 4,
            "goes_on": _bounded(model.of_going_on(drafted) if drafted else model.of_opening(), -6, 6) / 2,
            "likely": _likely(draft),
        }

    def for_confidence(self, call: Call, draft: Draft, chances: dict[str, float]) -> Features:
        """`chances` are those of the choices that led to the call, by question."""
        return {
            "bias": 1.0,
            **{question: math.log(max(chance, 0.01)) for question, chance in chances.items()},
            "likely": _likely(draft),
            "amended": float(call not in draft.calls),
            "length": min(len(call.arguments), 6) / 3,
            "replying": self._replying,
        }

    def _given(self, line: FormLine, call: Call) -> Features:
        """The signs that the user has given a value."""
        entry = line.entry_for(value := call.arguments[line.slot.key])
        signs = self._mentions.signs(line.slot, value)
        return {
            **{name: signs[name] for name in ("said", "fresh", "earlier", "named")},
            "given": _bounded(entry.odds, -6, 6) / 2,
            "unsupported": (1 - signs["said"]) * _bounded(3 - entry.support, 0, 3) / 1.5,
            "replaced": entry is not line.entries[0],
            "taken": _repeats(value, [it for key, it in call.arguments.items() if key != line.slot.key]),
            "names_itself": bool(stems_of(str(value)) & stems_of(f"{call.name} {line.slot.key}")),
            "choice": bool(line.slot.choices),
        }

    def _explained_by(self, call: Call, key: str) -> float:
        """What one value adds to the likelihood of the request. An invented one gets no credit for the others."""
        rest = Call(call.name, {other: value for other, value in call.arguments.items() if other != key})
        return _bounded(self._model.of_opening_words_given(call) - self._model.of_opening_words_given(rest), -4, 8) / 3

    def _nearest_examples(self, tool: ToolSpec) -> dict[str, float]:
        examples = self._plan.examples
        return {"example_for": 3 * examples.nearness(tool.name), "example_against": 3 * examples.nearness(None)}

    def _opens_call(self) -> float:
        """For replies only. After a first request, it says more about the model's habits than about the request."""
        return _bounded(self._model.of_opening(), -6, 6) / 2

    def _agrees(self) -> float:
        """The probability that the message says yes to what the assistant proposed, times three."""
        return 3 * self._model.of_agreeing if self._replying else 0.0


def _support(entry: FormEntry) -> float:
    return _bounded(entry.support, -4, 8) / 3


def _named(reason: str, features: Features) -> Features:
    return {f"{reason}.{name}": float(value) for name, value in features.items()}


def _repeats(value: Any, others: Iterable[Any]) -> bool:
    """Whether a value is one of the others over again, or shares their words."""
    text, texts = str(value).casefold(), [str(it).casefold() for it in others if it not in (None, "")]
    if isinstance(value, str):
        return any(text in other or other in text for other in texts if len(other) > 1)
    return not isinstance(value, bool) and text in texts


def _is_part_of(call: Call, other: CallLike) -> bool:
    held = {key: str(value).casefold() for key, value in other.arguments.items()}
    return call.name == other.name and all(held.get(key) == str(it).casefold() for key, it in call.arguments.items())


def _sureness(draft: Draft, key: str) -> float:
    """From -2, where the model wrote an argument against heavy odds, to 1 where it saw no other way."""
    return 1 + _bounded(draft.key_logprobs.get(key, 0.0), -4.5, 0) / 1.5


def _likely(draft: Draft) -> float:
    return math.log(max(1.0 if draft.probability is None else draft.probability, 1e-4)) / 2


def _bounded(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(value, highest))
