"""Turns features into chances by the fitted weights, and writes each weighing and decision into the trace."""

import math
from collections.abc import Sequence

from rawcall.aids.weights import Features, Weights
from rawcall.reply import Decision, Trace, Weighing
from rawcall_parsers import Call

_LIKELIHOODS = ("likely", "explains", "roles")  # the features that are half of a log-probability of the model's
_HARDLY_OBJECTS = -math.log(5) / 2


class EvidenceWeigher:
    def __init__(self, weights: Weights, trace: Trace) -> None:
        self._weights, self._trace = weights, trace

    def chances(self, question: str, options: Sequence[Call], features: Sequence[Features]) -> list[float]:
        self._trace.weighings.append(Weighing(question, [(it.name, it.arguments) for it in options], features))
        return self._weights.chances(question, features)

    def chance(self, question: str, call: Call, features: Features) -> float:
        """Of a yes."""
        return self.chances(question, [call], [features, {}])[0]

    def may_replace(self, draft: Features, other: Features) -> bool:
        """Whatever the signs say, the model itself must find the other option at least a fifth as likely.

        Or it must find the other's clause five times as likely to order this tool.
        """
        if draft.get("clause_behind", 0.0) - other.get("clause_behind", 0.0) < _HARDLY_OBJECTS:
            return True
        return max((other[it] - draft[it] for it in _LIKELIHOODS if it in draft), default=0.0) >= _HARDLY_OBJECTS

    def decide(self, call: Call, accepted: bool, reason: str = "the model wrote it", due: float | None = None) -> bool:
        sure = due if accepted or due is None else 1 - due
        self._trace.decisions.append(Decision("call" if accepted else "withhold", reason, call.name, sure))
        return accepted

    def amend(self, written: Call, call: Call, chance: float | None = None) -> Call:
        if call != written:
            self.note(f"the model finds {call.arguments} likelier than its draft, {written.arguments}", call, chance)
        return call

    def note(self, amendment: str, call: Call, chance: float | None = None) -> None:
        self._trace.decisions.append(Decision("amend", amendment, call.name, chance))
