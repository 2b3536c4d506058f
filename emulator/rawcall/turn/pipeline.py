"""The one way in which a planned request becomes events. A whole reply is those events collected."""

import threading
import time
from collections.abc import Callable

from rawcall.backends.protocol import Backend
from rawcall.reply import Event, FinishReason, Outcome, Reply, StopCause, Usage
from rawcall.turn.guided import GuidedTurn
from rawcall.turn.plan import Plan
from rawcall.turn.turn import Turn
from rawcall.turn.unguided import UnguidedTurn
from rawcall_templates.phrasing import phrase


def run_turn(backend: Backend, plan: Plan, emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
    began = time.perf_counter()
    turn = Turn(backend, plan, emit, cancel)
    generation, outbox, trace = turn.generation, turn.outbox, turn.trace
    (GuidedTurn(turn) if generation.guided else UnguidedTurn(turn)).run()
    if not outbox.has_answered and not generation.cut:
        required = plan.request.mode == "required"
        outbox.send_text(phrase("no_reply", wanted_call=required, problem="".join(trace.problems[-1:])))

    trace.stop_sequence = outbox.stop_sequence
    trace.timings["total"] = time.perf_counter() - began
    reason: FinishReason = "length" if generation.cut else "tool_calls" if outbox.calls else "stop"
    message = outbox.message()
    gave_up = any(problem in message.text for problem in trace.problems)
    repeat = any(decision.action == "repeat" for decision in trace.decisions)
    cause: StopCause = "calls" if outbox.calls else "gave_up" if gave_up else "repeat" if repeat else "answer"
    outcome = Outcome(
        "length" if generation.cut else cause, tuple(trace.retries), "".join(trace.outputs[-1:]), outbox.stop_sequence
    )
    return Reply(message, reason, Usage(generation.prompt_tokens, generation.kept_tokens), trace, outcome)
