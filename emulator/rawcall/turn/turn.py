"""The parts of one turn, and the moves that it can make whatever its backend can do."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rawcall.backends.protocol import Backend
from rawcall.reply import Event, Trace
from rawcall.turn.adviser import Adviser
from rawcall.turn.answering import Answerer
from rawcall.turn.generation import Generation
from rawcall.turn.outbox import Outbox
from rawcall.turn.plan import Plan
from rawcall.turn.reading import Reader
from rawcall_parsers import Call
from rawcall_templates.escaping import unescape

MOST_CALLS = 64


class Turn:
    def __init__(self, backend: Backend, plan: Plan, emit: Callable[[Event], None], cancel: threading.Event) -> None:
        self.plan = plan
        shown = tuple(tool.name for tool in plan.shown)
        self.trace = Trace(prompt=plan.prompt.text, shown_tools=shown, dropped_messages=plan.dropped_messages)
        self.generation = Generation(backend, plan, self.trace, cancel)
        self.outbox = Outbox(emit, plan.request.stop)
        self.adviser = Adviser(plan, self.trace)
        self.answerer = Answerer(plan, self.generation, self.outbox, self.trace)

    def reader(self, *, calls: bool = True, hold: bool = False) -> Reader:
        return Reader(self.plan, self.generation, self.outbox, calls=calls, hold=hold)

    def send(self, call: Call) -> None:
        self.trace.repairs += call.repairs
        self.outbox.send_call(call)

    def send_all(self, calls: Sequence[Call]) -> None:
        """Send calls that the model wrote freely, but for repeats and what `parallel_tool_calls` rules out."""
        sent: list[Call] = []
        if len(calls) > MOST_CALLS:
            self.trace.problems.append(f"A reply holds {MOST_CALLS} calls at most.")
        for written in calls[:MOST_CALLS]:
            if sent and not self.plan.request.parallel:
                break
            call = self.adviser.amended(self.restored(written))
            if not self.adviser.is_repeat(call) and not self.adviser.is_duplicate(call, sent):
                self.adviser.note("call", "the model wrote it", call.name)
                self.send(call)
                sent.append(call)
        if sent and not self.plan.request.parallel:
            self.generation.cut = False  # whatever was cut off would not have been sent

    def answer(self) -> None:
        """Reply without calls, from the prompt that suits why there are none."""
        adviser, request = self.adviser, self.plan.request
        if adviser.missing_keys and request.answer is None:
            self.answerer.ask_for(adviser.missing_keys)
            return
        if adviser.is_primed_to_call and self.plan.settings.aids.whether:
            self.generation.tell(None, tools=False)
            adviser.note("answer", "the tools are left out of the prompt, so that the model thinks of the question")
        elif self.trace.retries:
            self.generation.tell(None)
        self.answerer.answer()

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
    return unescape(value) if isinstance(value, str) else value
