"""Whether a clause orders a further action, when the model reads it as a message of its own.

Beside a real order, a weak model takes any value that is left over for a second one.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from rawcall.aids.asides import aside_with
from rawcall.aids.languages import is_plain_english
from rawcall.aids.words import words_of
from rawcall.errors import ContextOverflowError
from rawcall.reply import Trace
from rawcall.turn.asking import Asking
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.objections import Objections
from rawcall.turn.plan import Plan, clause_alone
from rawcall.turn.progress import Settled, TurnProgress
from rawcall.turn.runner import Runner
from rawcall.turn.screening import Screening
from rawcall.turn.steps import Draft
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_templates.dialects import CallLike


def chance_of_an_order(draft: Draft, done: Sequence[CallLike], whole: Plan, runner: Runner) -> float:
    """It is 1 where no clause is in doubt. The call's other values may stand in other clauses."""
    (call,), request = draft.calls, whole.exchanges[-1].request
    earlier = [value for it in done if it.name == call.name for value in it.arguments.values()]
    clause = aside_with(request, tool := whole.request.tools[call.name], call.arguments, earlier)
    if not (clause and is_plain_english(request, words_of(tool.name))):
        return 1.0
    return chance_alone(draft, clause, whole, runner, given=tool.parameters["properties"])


def chance_alone(draft: Draft, clause: str, whole: Plan, runner: Runner, given: Collection[str] = ()) -> float:
    """That the call would be due, had the user said only this and the `given` keys' values. It is 0 if withheld."""
    tool, shown = whole.request.tools[draft.calls[0].name], runner.plan
    chance = 1.0  # with no room to ask, nothing speaks against it
    with suppress(ContextOverflowError):
        runner.use(replace(clause_alone(whole, clause, tool), offered=[tool]))
        chance = _chance_as_a_first_call(draft, runner, given)
    runner.use(shown)
    return chance


def _chance_as_a_first_call(draft: Draft, runner: Runner, given: Collection[str]) -> float:
    plan, model, (call,) = runner.plan, Likelihoods(runner), draft.calls
    context = MessageContext(plan, model)
    weigher, progress = EvidenceWeigher(plan.settings.weights, Trace()), TurnProgress(plan, model, Settled())
    screening = Screening(context, weigher, Asking(plan, model, context.in_thread, weigher), progress)
    objections, tool = Objections(context, weigher, screening), plan.request.tools[call.name]
    values = ValueEvidence(runner, plan, model, context.in_thread, None, draft)
    if objections.is_only_mentioned(tool) or not objections.is_due_first(call, values, given):
        return 0.0
    return progress.chances.get("due", 1.0)
