"""What the two ways of running a turn have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rawcall.reply import Trace
from rawcall.turn.adviser import Adviser
from rawcall.turn.answering import Answerer
from rawcall.turn.generation import Generation
from rawcall.turn.outbox import Outbox
from rawcall.turn.plan import Plan
from rawcall_parsers import Call
from rawcall_templates.defusing import restore

MOST_CALLS = 64


class Strategy(ABC):
    def __init__(self, plan: Plan, generation: Generation, outbox: Outbox, trace: Trace) -> None:
        self.plan = plan
        self.generation = generation
        self.outbox = outbox
        self.trace = trace
        self.adviser = Adviser(plan, trace)
        self.answerer = Answerer(plan, generation, outbox, trace)

    @abstractmethod
    def run(self) -> None: ...

    def send(self, call: Call) -> None:
        self.trace.repairs += call.repairs
        self.outbox.send_call(call)

    def send_all(self, calls: Sequence[Call]) -> None:
        """Send calls that the model wrote freely, but for repeats and what `parallel_tool_calls` rules out."""
        sent: list[Call] = []
        for call in map(self.restored, calls[:MOST_CALLS]):
            if sent and not self.plan.request.parallel:
                break
            if not self.adviser.is_repeat(call) and not self.adviser.is_duplicate(call, sent):
                self.adviser.note("call", "the model wrote it", call.name)
                self.send(call)
                sent.append(call)

    def restored(self, call: Call) -> Call:
        """A value copied from the prompt has its markers broken there; the caller wants the original."""
        arguments = _restored(call.arguments)
        fits = arguments == call.arguments or isinstance(self.plan.request.allowed.check(call.name, arguments), Call)
        return replace(call, arguments=arguments) if fits else call

    def tell_of_repeats(self, calls: Sequence[Call]) -> None:
        spell = self.plan.settings.dialect.spell_call
        self.answerer.retry("repeat", calls=" and ".join(spell(call.name, call.arguments) for call in calls))


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _restored(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_restored(item) for item in value]
    return restore(value) if isinstance(value, str) else value
