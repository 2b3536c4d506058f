"""The one way in which a planned request becomes events. A whole reply is those events collected."""

import threading
import time
from collections.abc import Callable

from rawcall.backends.protocol import Backend
from rawcall.reply import Event, FinishReason, Reply, Trace, Usage
from rawcall.turn.generation import Generation
from rawcall.turn.guided import GuidedTurn
from rawcall.turn.outbox import Outbox
from rawcall.turn.plan import Plan
from rawcall.turn.unguided import UnguidedTurn
from rawcall_templates.phrasing import phrase


def run_turn(backend: Backend, plan: Plan, emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
    began = time.perf_counter()
    shown = tuple(tool.name for tool in plan.shown)
    trace = Trace(prompt=plan.prompt.text, shown_tools=shown, dropped_messages=plan.dropped_messages)
    generation = Generation(backend, plan, trace, cancel)
    outbox = Outbox(emit, plan.settings.stops, plan.request.stop)
    (GuidedTurn if generation.guided else UnguidedTurn)(plan, generation, outbox, trace).run()
    if not outbox.has_answered and not generation.cut:
        outbox.send_text(phrase("no_reply", problem=trace.problems[-1] if trace.problems else ""))

    trace.stop_sequence = outbox.stop_sequence
    trace.timings["total"] = time.perf_counter() - began
    reason: FinishReason = "length" if generation.cut else "tool_calls" if outbox.calls else "stop"
    return Reply(outbox.message(), reason, Usage(generation.prompt_tokens, generation.kept_tokens), trace)
