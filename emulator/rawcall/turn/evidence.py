"""The features that each of a led model's questions is decided by. docs/accuracy.md explains them."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from rawcall.aids.weights import Features
from rawcall.turn.exchanges import identity
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.steps import Draft
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

_MAY_ACT = math.log(0.25)  # for a mere lookup, it hardly matters whether a first message orders it or asks
_FINALISTS = 6  # the draft among them; each costs a reading of the request
_FINALISTS_IF_LONG, _LONG_REQUEST = 4, 120


class Evidence:
    def __init__(self, plan: Plan, likelihoods: Likelihoods) -> None:
        self._plan = plan
        self._model = likelihoods

    def for_tools(self, tools: Sequence[ToolSpec]) -> list[Features]:
        explained = self._model.of_request_given_tools(tools)
        replying = len(self._plan.exchanges) > 1
        return [
            {
                **self._plan.retrieval.features[tool.name],
                "explains_request": _bounded(score - max(explained), -20, 0) / 5,
                **(self._reactions(tool, "acts_") if replying else {}),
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
        kept = [*dict.fromkeys([0, 1, *ranked])][:most]
        finalists = [calls[at] for at in kept]
        unasked = self._model.of_calls(finalists, after, unasked=True)
        backwards = self._model.of_request_given_calls(finalists)
        return finalists, [
            {
                "is_draft": float(at == 0),
                "length": len(calls[at].arguments) - len(calls[0].arguments),
                "likely": (forwards[at] - forwards[0]) / 3,
                "likely_unasked": (anyhow - unasked[0]) / 3,
                "explains_request": (explains - backwards[0]) / 3,
            }
            for at, anyhow, explains in zip(kept, unasked, backwards, strict=True)
        ]

    def for_first_call(self, call: Call) -> Features:
        plan, model = self._plan, self._model
        tool = plan.request.allowed[call.name]
        by_tool, by_nothing = model.of_request_given_tools([tool, None])
        by_call = model.of_opening_words_given(call)
        likely, support = model.of_values(call), self.support(call)
        required = [key for key in tool.parameters.get("required", ()) if key in call.arguments]
        earlier = {identity(past.call) for exchange in plan.exchanges for past in exchange.past_calls}
        replying = float(len(plan.exchanges) > 1)
        return {
            "bias": 1.0,
            "replying": replying,
            "opens_call": _bounded(model.of_opening(), -6, 6) / 2,
            "tool_explains": _bounded(by_tool - by_nothing, -10, 25) / 8,
            "tool_explains_share": 8 * (by_tool - by_nothing) / max(-by_nothing, 1),
            "values_explain": _bounded(by_call - by_tool, -10, 20) / 8,
            "values_explain_first": (1 - replying) * _bounded(by_call - by_tool, -6, 6) / 3,
            "requires_nothing": float(not required),
            "least_likely": _bounded(min((likely[key] for key in required), default=0), -6, 0) / 2,
            "least_supported": _bounded(min((support[key] for key in required), default=3), -2, 6) / 2,
            "best_supported": _bounded(max(support.values(), default=0), 0, 12) / 4,
            "made_before": float(identity(call) in earlier),
            "example_for": 3 * plan.examples.nearness(call.name),
            "example_against": 3 * plan.examples.nearness(None),
            **(self._reactions(None, "") if replying else {}),
            **(self._reactions(tool, "acts_") if replying or model.of_acting(tool) > _MAY_ACT else {}),
        }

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
            "replying": float(len(self._plan.exchanges) > 1),
        }

    def support(self, call: Call) -> dict[str, float]:
        """For each value, how much likelier the conversation makes it. One that is made up gains nothing."""
        asked, unasked = self._model.of_values(call), self._model.of_values(call, unasked=True)
        return {key: asked[key] - unasked[key] for key in asked}

    def _reactions(self, tool: ToolSpec | None, prefix: str) -> Features:
        """With a tool, as far as it acts: a question calls for a lookup, but not for an action."""
        share = math.exp(self._model.of_acting(tool)) if tool else 1.0
        odds = {kind: _bounded(logprob + 2, -4, 2) / 2 for kind, logprob in self._model.of_reactions.items()}
        return {prefix + kind: share * value for kind, value in odds.items()} | ({"acts": share} if tool else {})


def _likely(draft: Draft) -> float:
    return math.log(max(1.0 if draft.probability is None else draft.probability, 1e-4)) / 2


def _bounded(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(value, highest))
