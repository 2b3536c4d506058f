"""The one loop by which a planned request becomes a reply, on every backend.

The policy names a step. The decoder *proposes* a draft for it. The policy *reviews* the draft, and says which calls to
*commit* and which step comes next. A draft that cannot be used goes back to the model with the reason, for as long as
the budget has retries. Prose is sent while it is written; a call is sent only here, once it is whole and valid.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from rawcall.backends.protocol import Backend
from rawcall.reply import Event, Outcome, Reply, Trace, Usage
from rawcall.turn.budget import Budget
from rawcall.turn.decoder import decoder_for
from rawcall.turn.plan import Plan
from rawcall.turn.reply_builder import ReplyBuilder
from rawcall.turn.runner import Runner
from rawcall.turn.steps import Draft, Policy, Review, Step

MakePolicy = Callable[[Plan, Runner, Trace], Policy]


def run_turn(
    backend: Backend, make_policy: MakePolicy, plan: Plan, emit: Callable[[Event], None], cancel: threading.Event
) -> Reply:
    began = time.perf_counter()
    trace = Trace(dropped_messages=plan.dropped_messages, notes=[*plan.request.tools.notes, *plan.notes])
    budget = Budget(plan.max_tokens, plan.settings.max_retries)
    builder = ReplyBuilder(emit, plan.request.stop)
    runner = Runner(backend, plan, budget, trace, cancel)
    decoder, policy = decoder_for(runner, builder), make_policy(plan, runner, trace)

    step: Step | None = policy.first_step()
    draft, corrections = Draft(), []
    while step is not None:
        if step.note:
            corrections.append(step.note)
        draft = decoder.propose(step)
        trace.problems += draft.problems
        if draft.retry is not None and not draft.cut and budget.take_retry():
            step = draft.retry
            continue

        review = policy.review(step, draft)
        if step.overdraft and review.commit:
            draft = replace(draft, call_tokens=_tokens_sent(plan, draft, review))
        if step.overdraft and review.commit and draft.call_tokens > budget.tokens_left:
            draft, review = replace(draft, cut=True), Review()
        for call, confidence in review.commit:
            trace.repairs += call.repairs
            builder.send_call(call, confidence)
        if review.commit or draft.cut:
            budget.spend(draft.call_tokens)
        if draft.cut and not review.is_whole:
            budget.stop("length")
        elif review.cause is not None:
            budget.stop(review.cause)
        step = None if budget.is_used_up else review.next

    if builder.calls:
        budget.stop("calls")
    elif draft.retry is not None and not budget.is_used_up:
        budget.stop("gave_up")
        if not builder.has_answered:
            builder.send_text(draft.apology)

    trace.retries, trace.stop_sequence = corrections, builder.stop_sequence
    trace.timings["total"] = time.perf_counter() - began
    outcome = Outcome(budget.cause, tuple(corrections), draft.text, builder.stop_sequence)
    return Reply(builder.message(), budget.finish_reason, Usage(runner.prompt_tokens, budget.spent), trace, outcome)


def _tokens_sent(plan: Plan, draft: Draft, review: Review) -> int:
    """A call may have lost most of its draft's arguments, and others may have joined it."""
    calls = [call for call, _ in review.commit]
    if calls == [*draft.calls]:
        return draft.call_tokens
    tokens = plan.measure(plan.settings.dialect.spell_calls(calls))
    return tokens if len(calls) > len(draft.calls) else min(draft.call_tokens, tokens)
