"""The features that each of a led model's questions is decided by. docs/accuracy.md explains them."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from rawcall.aids.candidates import open_keys, without_echoes
from rawcall.aids.weights import Features
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.steps import Draft
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

_NO_ORDERS = ("prohibition", "question", "report", "thanks")
_OUT_OF_REACH = 10.0  # by how much less likely than the draft a candidate is not worth a closer look
_FINALISTS = 6  # the draft among them; each costs a reading of the request
_FINALISTS_IF_LONG, _LONG_REQUEST = 4, 120


class Evidence:
    def __init__(self, plan: Plan, likelihoods: Likelihoods) -> None:
        self._plan = plan
        self._model = likelihoods
        self._replying = float(len(plan.exchanges) > 1)

    def for_tools(self, tools: Sequence[ToolSpec]) -> list[Features]:
        explained = self._model.of_request_given_tools(tools)
        return [
            {
                **self._plan.retrieval.features[tool.name],
                "explains_request": _bounded(score - max(explained), -20, 0) / 5,
                "acts_in_reply": (acts := self._replying and _bounded(self._model.of_acting(tool), -2, 2) / 2),
                "acts_after_yes": acts * self._agrees(),
            }
            for tool, score in zip(tools, explained, strict=True)
        ]

    def for_arguments(self, calls: Sequence[Call], after: Sequence[Call]) -> tuple[list[Call], list[Features]]:
        """The finalists, and their features. The first call is the draft, and stays first."""
        forwards = self._model.of_calls(calls, after)
        # A shorter call is always likelier, so the best of each length go on.
        by_length: dict[int, list[int]] = {}
        for at in sorted(range(1, len(calls)), key=lambda at: -forwards[at]):
            by_length.setdefault(len(calls[at].arguments), []).append(at)
        ranked = [at for row in zip_longest(*by_length.values()) for at in row if at is not None]
        most = _FINALISTS_IF_LONG if len(self._plan.exchanges[-1].request) > _LONG_REQUEST else _FINALISTS
        kept = [at for at in dict.fromkeys([0, 1, *ranked]) if forwards[at] > forwards[0] - _OUT_OF_REACH][:most]
        if kept == [0]:
            return [calls[0]], [{}]
        finalists = [calls[at] for at in kept]
        # A value that is shown twice makes the request likelier, and is no better an account of it.
        backwards = self._model.of_request_given_calls([without_echoes(call) for call in finalists])
        return finalists, [
            {
                "length_in_reply" if self._replying else "length": longer,
                "likely_if_shorter" if longer < 0 else "likely": (forwards[at] - forwards[0]) / 3,
                "explains_request": (explains - backwards[0]) / 3,
            }
            for at, explains in zip(kept, backwards, strict=True)
            for longer in [len(calls[at].arguments) - len(calls[0].arguments)]
        ]

    def against_first_call(self, call: Call) -> dict[str, Features]:
        """The reasons not to make a call. Each is an option of its own, so no other evidence can outweigh one."""
        plan, model = self._plan, self._model
        tool = plan.request.allowed[call.name]
        by_tool, by_nothing = model.of_request_given_tools([tool, None])
        likely, support = model.of_values(call), self.support(call)
        required = open_keys(tool, call)
        common = {
            "bias": 1.0,
            "replying": self._replying,
            "agrees": self._agrees(),
            # After a first request, this says more about the model's habits than about the request.
            "opens_call": self._replying * _bounded(model.of_opening(), -6, 6),
            "values_explain": _bounded(model.of_opening_words_given(call) - by_tool, -10, 20) / 8,
            "example_for": 3 * plan.examples.nearness(call.name),
            "example_against": 3 * plan.examples.nearness(None),
        }
        fit = {
            "tool_explains": _bounded(by_tool - by_nothing, -10, 25) / 8,
            "tool_explains_share": 8 * (by_tool - by_nothing) / max(-by_nothing, 1),
            "requires_nothing": float(not required),
            "least_likely": _bounded(min((likely[key] for key in required), default=0), -6, 0) / 2,
            "least_supported": _bounded(min((support[key] for key in required), default=3), -2, 6) / 2,
        }
        fit |= {f"{name}_in_reply": self._replying * value for name, value in fit.items()}
        reasons = {reason: _named(reason, common | fit) for reason in ("unrelated", "missing")}
        if self._replying or model.of_acting(tool) > 0:  # a lookup may be asked for in any way
            common["acts"] = _bounded(model.of_acting(tool), -2, 2) / 2
            for intent in _NO_ORDERS:
                odds = _bounded(model.of_intents[intent], -6, 6)
                own = {
                    intent: 1.0,
                    f"{intent}_in_reply": self._replying,
                    f"{intent}_acts": common["acts"],
                    "odds": odds,
                }
                reasons[intent] = _named("no_order", common | own)
        return reasons

    def for_next_call(self, call: Call, draft: Draft, done: Sequence[CallLike], drafted: Sequence[Call]) -> Features:
        """`done` are all the calls that serve the request so far, and `drafted` those of them in this reply."""
        model = self._model
        (before,), (now,) = (
            model.of_request_given_calls(done[-1:], done[:-1]),
            model.of_request_given_calls([call], done),
        )
        new_tool = float(all(other.name != call.name for other in done))
        return {
            "bias": 1.0,
            "new_tool": new_tool,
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

    def support(self, call: Call) -> dict[str, float]:
        """For each value, how much likelier the conversation makes it. One that is made up gains nothing."""
        asked, unasked = self._model.of_values(call), self._model.of_values(call, unasked=True)
        return {key: asked[key] - unasked[key] for key in asked}

    def _agrees(self) -> float:
        """The probability that the message says yes to what the assistant proposed, times three."""
        if not self._replying:
            return 0.0
        odds = self._model.of_intents
        return 3 * math.exp(odds["agreement"]) / (1 + sum(map(math.exp, odds.values())))


def _named(reason: str, features: Features) -> Features:
    return {f"{reason}.{name}": value for name, value in features.items()}


def _likely(draft: Draft) -> float:
    return math.log(max(1.0 if draft.probability is None else draft.probability, 1e-4)) / 2


def _bounded(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(value, highest))
