"""The policy that leads a weak model: which draft it is asked for next. `choices.py` says what becomes of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from math import inf

from rawcall.aids.entries import can_be_fed
from rawcall.aids.parts import Part, may_hold_several
from rawcall.aids.records import records_of_a_list
from rawcall.aids.sequels import sequels_in
from rawcall.aids.slots import slots_of
from rawcall.reply import Trace
from rawcall.turn.agenda import Agenda
from rawcall.turn.choices import Choices
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.exchanges import identity
from rawcall.turn.further_calls import MOST_WEIGHED
from rawcall.turn.in_words import InWords
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.progress import Settled
from rawcall.turn.runner import Runner
from rawcall.turn.steps import MOST_CALLS, Draft, Review, Step
from rawcall.turn.trial_run import TrialRun
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_UNINVITED_TOKENS = 128  # on top of the request's length, for a call that the model did not set out to write
_MOST_CANDIDATES = 12
_MOST_OPTIONAL = 3  # parameters in a draft that follows one without end
_WORTH_A_STEP = -2.0  # the model's log-odds of a call after results, from which one is drafted with no other sign

Proposals = Iterator[Sequence[ToolSpec]]  # the tools to draft a call from, best first; none leaves it to the model


class AssistPolicy:
    def __init__(self, plan: Plan, runner: Runner, trace: Trace, settled: Settled) -> None:
        self._plan, self._runner = plan, runner
        self._aids, self._exchange = plan.settings.aids, plan.exchanges[-1]
        self._model = Likelihoods(runner)
        self._mentions = plan.mentions
        self._context = MessageContext(plan, self._model)
        self._choices = Choices(runner, self._context, trace, settled)
        self._progress, self._objections = self._choices.progress, self._choices.objections
        self._sent, self._asking = self._progress.sent, self._choices.asking
        limit = _UNINVITED_TOKENS + len(self._exchange.request) // 2
        self._call = Step("call", limit=limit, overdraft=limit, stops_loops=self._aids.arguments)
        self._wanted: list[ToolSpec] = []  # the likeliest tool, and those that other parts of the request may ask for
        self._agenda = Agenda(plan, ())
        self._trial = TrialRun(plan, ())
        self._given_up: set[tuple[str, ...]] = set()  # sets of tools from which a draft came to nothing
        self._insisting = False  # a call is required, so the next draft goes out whatever the evidence

    def likeliest_tool(self) -> tuple[ToolSpec, float]:
        """With its chance."""
        return self._choices.tool(), self._progress.chances["tool"]

    @property
    def objection(self) -> str:
        return self._objections.first

    def first_step(self) -> Step:
        if self._plan.request.mode == "none":
            return self._in_words.from_the_results() or self._in_words.answer
        if self._aids.which:
            self._wanted = self._tools_wanted()
            self._show(self._wanted)
        return Step("think")

    def _tools_wanted(self) -> list[ToolSpec]:
        main, objections = self._choices.tool(), self._objections
        if objections.dictated:
            return [main]
        objections.find_prerequisites([main, *self._choices.runners_up])
        if (needs := objections.prerequisites).wanted:
            return [needs.wanted]
        if by_clause := None if needs.actions else self._choices.orders.find(main):
            self._agenda = Agenda(self._plan, by_clause)
            return [self._plan.request.allowed[it] for it in self._progress.ordered]
        parts = needs.parts or (self._parts_around(main) if by_clause is None else [])
        self._agenda = Agenda(self._plan, parts)
        self._trial = TrialRun(self._plan, () if parts or needs.actions else self._sequels(main))
        wanted = (main, *needs.actions, *(it.tool for it in parts), *self._plan.retrieval.companions(main))
        return [*{tool.name: tool for tool in wanted}.values()]

    def review(self, step: Step, draft: Draft) -> Review:
        if step.kind == "answer":
            return Review(next=self._in_words.step_after(draft))
        if step.kind == "line" or (step.kind == "free" and not draft.calls):
            return Review()
        if step.kind == "think" and not draft.cut and self._choices.inquiries.leave_no_call_due:
            return self._without_a_call()
        if self._trial.plan and (trial_step := self._trial_step(step, draft)):
            return Review(next=trial_step)
        if self._trial.parts:
            step, draft = self._after_the_trial(), Draft()
        if again := self._longer_step(step, draft) or self._shorter_step(step, draft):
            return Review(next=again)
        commit = self._choices.calls_from(draft, self._insisting, self._agenda) if draft.calls else []
        if commit:  # a tool that was drafted with another's values may do better now that those are used
            self._given_up &= {(sent.name,) for sent in self._sent}
        # An echo stays in the reply as the model sees it, once, so that its next call is the next thing to do.
        elif step.kind != "think" and (step.after or not self._echoes()) and not self._may_need_a_result:
            self._given_up.add(_names(step.tools))
        full = len(self._sent) == (MOST_CALLS if self._plan.request.parallel else 1)
        if full or self._insisting or draft.cut:
            return Review(commit, is_whole=full)
        if self._agenda.plan and (part_step := self._part_step(step, draft, bool(commit))):
            return Review(commit, part_step)
        has_had_its_turn = self._progress.ordered and self._sent and not self._objections.missing
        if has_had_its_turn or self._awaits_the_user:
            return Review(commit) if self._sent else self._without_a_call()
        for tools in self._later_proposals(draft) if self._progress.made else self._first_proposals():
            if _names(tools) in self._given_up:
                continue
            if self._asking.to_choose:
                break
            if not any(map(self._objections.is_only_mentioned, tools)):
                return Review(commit, self._call_step(tools))
            self._given_up.add(_names(tools))
        commit = [*commit, *self._choices.combinations_left()] if self._sent else self._choices.mend()
        return Review(commit) if self._sent else self._without_a_call()

    @property
    def _may_need_a_result(self) -> bool:
        """Whether the part at hand was drafted without the results, and may do better with them."""
        part = self._agenda.part
        return bool(part and part.order and self._exchange.past_calls and not self._asking.undone)

    def _longer_step(self, step: Step, draft: Draft) -> Step | None:
        """A call that the model sets out to write by itself may be of any length. Few are long enough to ask."""
        was_stopped = not draft.calls and draft.call_tokens == step.limit and not self._sent and not self._agenda.plan
        return replace(step, limit=None) if was_stopped and self._model.of_opening() > 0 else None

    def _shorter_step(self, step: Step, draft: Draft) -> Step | None:
        """A weak model fills in every parameter, so its draft may never end. The form can bring a value back."""
        came_to_nothing = step.kind == "call" and not draft.calls and not draft.cut
        if not came_to_nothing or step.after or len(step.tools) != 1 or not self._aids.arguments:
            return None
        (tool,) = step.tools
        if self._model.of_acting(tool) > 0:  # without a parameter, an action may reach further
            return None
        optional = sorted((it for it in slots_of(tool) if not it.is_required), key=self._mentions.share_with)
        unended = max(tool.parameters["properties"], key=draft.text.rfind, default="")
        left_out = {it.key for it in optional if it.key == unended or it in optional[:-_MOST_OPTIONAL]}
        kept = {key: it for key, it in tool.parameters["properties"].items() if key not in left_out}
        shorter = replace(tool, parameters=tool.parameters | {"properties": kept})
        return replace(step, tools=[shorter], note="") if left_out else None

    def _parts_around(self, main: ToolSpec) -> list[Part]:
        parts = self._plan.retrieval.parts
        fits = any(part.tool is main for part in parts) and all(part.tool in self._plan.offered for part in parts)
        return parts if self._may_be_cut and fits else []

    def _sequels(self, main: ToolSpec) -> list[Part]:
        may_be_cut = self._may_be_cut and self._plan.request.parallel
        return sequels_in(self._exchange.request, main, self._model.of_acting(main) > 0) if may_be_cut else []

    @property
    def _may_be_cut(self) -> bool:
        """Only a request that nothing has followed yet is taken in parts."""
        is_new = all(message.role == "user" for message in self._plan.request.messages[self._exchange.start :])
        return self._aids.how_many and self._aids.whether and is_new

    def _trial_step(self, step: Step, latest: Draft) -> Step | None:
        if step.kind != "think":
            self._trial.take(latest.calls)
        if not (plan := self._trial.plan):
            return None
        self._runner.use(plan)
        return replace(self._call, tools=plan.offered)

    def _after_the_trial(self) -> Step:
        """The turn begins anew, in parts or whole."""
        if self._trial.holds and self._choices.wants_several(self._trial.drafts):
            self._agenda = Agenda(self._plan, self._trial.parts)
        self._trial = TrialRun(self._plan, ())
        self._show(self._wanted)
        return Step("think")

    def _part_step(self, step: Step, latest: Draft, was_sent: bool) -> Step | None:
        """A part gets another call for as long as it has values left over, or the model goes on by itself."""
        agenda = self._agenda
        agenda.calls += self._sent[-1:] * was_sent
        if agenda.plan and step.kind != "think":
            has_more = latest.goes_on or agenda.plan.mentions.left_by(self._sent, self._plan.request.tools)
            if not (was_sent and has_more):
                agenda.go_on()
        while (part := agenda.part) and (self._awaits_the_user or self._objections.is_only_mentioned(part.tool)):
            self._given_up.add((part.tool.name,))
            agenda.go_on()
        if not agenda.plan:
            self._show(self._wanted)
            return None
        self._runner.use(agenda.plan)
        return replace(self._call, tools=agenda.plan.offered, after=[*agenda.calls])

    @property
    def _awaits_the_user(self) -> bool:
        """About an action that was ordered. The later orders wait, since they may depend on it."""
        lack = self._objections.missing
        is_asked = self._asking.maybe_wanted or self._asking.undone or (lack and self._model.of_acting(lack.tool) > 0)
        return bool(self._progress.ordered and is_asked)

    def _first_proposals(self) -> Proposals:
        """The likeliest tool. Failing that, a lookup for an id that it needs, or for a question about it."""
        retrieval = self._plan.retrieval
        yield self._wanted[:1]
        objection = self._objections.first
        if self._plan.thread.opening and objection not in ("missing", "question"):  # the request was called off
            return
        may_lack_an_id = not (missing := self._objections.missing) or missing.slot.label.endswith(("id", "ids"))
        if self._wanted and self._choices.withheld and may_lack_an_id and not self._asking.awaits_a_yes:
            may_create = not self._context.in_thread.asked_for(self._wanted[0])  # a poor answer orders nothing new
            providers = retrieval.providers(self._wanted[0])
            yield from ([tool] for tool in providers if may_create or self._model.of_acting(tool) <= 0)
        asks = objection == "question" or (objection == "missing" and self._context.intents.odds["question"] > 0)
        if self._wanted and asks and self._model.of_acting(self._wanted[0]) > 0:
            ranked = (*self._choices.runners_up, *retrieval.ranked[:_MOST_CANDIDATES])
            related = (tool for tool in ranked if retrieval.may_tell_about(tool, self._wanted[0]))
            lookups = (tool for tool in related if self._model.of_acting(tool) < 0)
            for tool in islice(lookups, 1):
                if not retrieval.is_about_the_same(tool, self._wanted[0]):
                    self._objections.long_shots.append(tool)
                yield [tool]

    def _later_proposals(self, latest: Draft) -> Proposals:
        odds, finished = self._odds_of_another(latest), any(map(self._choices.finishes, self._sent))
        if self._aids.how_many and len(self._progress.done) < MOST_WEIGHED and not finished:
            yield from ([tool] for tool in self._tools_left(odds))
            if self._sent:
                return
        if odds > 0:
            yield []

    def _tools_left(self, odds_of_another: float) -> Iterator[ToolSpec]:
        """Those not yet tried, then those that failed, then those that may be needed once more."""
        done, request = self._progress.done, self._plan.request
        if self._choices.further.has_entries_left:
            yield request.allowed[self._sent[-1].name]
        tried = dict.fromkeys(call.name for call in self._progress.made)
        failed = [tool for tool in self._wanted if tool.name in tried.keys() - {call.name for call in done}]
        lacking = [provider for tool in failed for provider in self._plan.retrieval.providers(tool)]
        for tool in (*lacking, *self._wanted[:1], *self._fed_by_a_list(), *self._wanted[1:]):
            if tool.name not in tried:
                yield tool
        if done and not self._sent:
            yield from failed
        has_more = may_hold_several(self._exchange.request) and self._mentions.left_by(done, request.tools)
        goes_on = odds_of_another > (0 if self._sent else _WORTH_A_STEP)
        if done and (has_more or goes_on or self._choices.chance_of_values_left > 0.5):
            yield from (request.allowed[name] for name in tried if name in request.allowed)

    def _fed_by_a_list(self) -> list[ToolSpec]:
        """The likeliest tool that takes the id of an entry which has just been looked up."""
        past, tools = self._exchange.past_calls, self._plan.request.tools
        if self._sent or not self._wanted or self._wanted[0].name not in [it.call.name for it in past[-1:]]:
            return []
        entries = records_of_a_list(past[-1].result) if self._model.of_acting(tools[past[-1].call.name]) <= 0 else []
        return [tool for tool in self._choices.runners_up if can_be_fed(tool, entries)][:1]

    def _odds_of_another(self, latest: Draft) -> float:
        if not self._sent:
            return self._model.of_opening()
        closed = latest.calls and not latest.goes_on
        return -inf if closed or self._agenda.has_parts else self._model.of_going_on(self._sent)

    def _call_step(self, tools: Sequence[ToolSpec]) -> Step:
        if self._aids.which and any(tool not in self._runner.plan.shown for tool in tools):
            self._show([*self._runner.plan.offered, *tools])
        if not self._progress.made and not self._aids.whether and self._plan.request.mode == "auto":
            return Step("free", tools, stops_loops=self._aids.arguments)
        limit = None if self._plan.request.mode == "required" else self._call.limit
        return replace(self._call, tools=tools, after=[*self._echoes()[:1], *self._sent], limit=limit)

    def _without_a_call(self) -> Review:
        if self._plan.request.mode == "required":
            self._insisting = True
            return Review(next=self._call_step(self._plan.retrieval.finishers or self._wanted[:1]))
        return Review(next=self._in_words.first_step())

    @cached_property
    def _in_words(self) -> InWords:
        return InWords(self._runner, self._context, self._choices, next(iter(self._wanted), None))

    def _show(self, tools: Sequence[ToolSpec]) -> None:
        """A weak model does best when it sees only what it needs. What it sees is part of what was found to fit."""
        offered = [*tools, *self._plan.retrieval.finishers]
        self._runner.use(replace(self._plan, offered=offered, joins_thread=self._goes_on_with_thread))

    @property
    def _goes_on_with_thread(self) -> bool:
        """Shown a tool beside "4", a weak model forgets the messages before. One that names the tool stands alone."""
        plan, thread = self._plan, self._plan.thread
        is_last = all(it.role == "user" for it in plan.request.messages[self._exchange.start :])
        if not (thread.is_open and is_last and self._wanted and self._aids.whether and self._aids.arguments):
            return False
        called = [past.call.name for exchange in plan.exchanges for past in exchange.past_calls]
        is_follow_up = not thread.opening and self._wanted[0].name in called[-1:]
        return not is_follow_up and self._mentions.share_of(self._wanted[0].name) < 1

    def _echoes(self) -> list[Call]:
        known = {identity(past.call) for past in self._exchange.past_calls}
        return [call for call in self._choices.withheld if identity(call) in known]


def _names(tools: Sequence[ToolSpec]) -> tuple[str, ...]:
    return tuple(tool.name for tool in tools)
