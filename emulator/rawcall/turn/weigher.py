"""Turns features into chances by the fitted weights, and writes each weighing and decision into the trace."""

from collections.abc import Sequence

from rawcall.aids.weights import Features, Weights
from rawcall.reply import Decision, Trace, Weighing
from rawcall_parsers import Call


class EvidenceWeigher:
    def __init__(self, weights: Weights, trace: Trace) -> None:
        self._weights, self._trace = weights, trace

    def chances(self, question: str, options: Sequence[Call], features: Sequence[Features]) -> list[float]:
        self._trace.weighings.append(Weighing(question, [(it.name, it.arguments) for it in options], features))
        return self._weights.chances(question, features)

    def chance(self, question: str, call: Call, features: Features) -> float:
        """Of a yes."""
        return self.chances(question, [call], [features, {}])[0]

    def decide(self, call: Call, accepted: bool, reason: str = "the model wrote it", due: float | None = None) -> bool:
        sure = due if accepted or due is None else 1 - due
        self._trace.decisions.append(Decision("call" if accepted else "withhold", reason, call.name, sure))
        return accepted

    def amend(self, written: Call, call: Call, chance: float | None = None) -> Call:
        if call != written:
            reason = f"the model finds {call.arguments} likelier than its draft, {written.arguments}"
            self._trace.decisions.append(Decision("amend", reason, call.name, chance))
        return call
