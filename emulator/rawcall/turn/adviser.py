"""Brings the aids to bear on one turn, and writes each decision into the trace."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from rawcall.aids.arguments import amend
from rawcall.aids.grounding import Source
from rawcall.aids.how_many import Need, Progress, needs_met_by, takes_its_values_from
from rawcall.aids.mentions import mentions_in
from rawcall.aids.missing import keys_to_ask_for, lacks_identifier
from rawcall.aids.second_drafts import rewording_of, with_numbers_from
from rawcall.aids.topic import Topic, courtesy_of, names_a_tool
from rawcall.aids.whether import Evidence, weigh
from rawcall.aids.words import clipped
from rawcall.reply import Decision, Trace
from rawcall.turn.drafting import Draft, Inclination
from rawcall.turn.plan import Plan
from rawcall_parsers import Call, Problem, Tool
from rawcall_templates.dialects import CallLike as AnyCall

_MOST_RIVALS = 4
_DISINCLINED = -2.5  # log-odds below which a larger model is left to start its reply in its own way
_CLEAR = 0.9  # the confidence in a call from which a small model's inclination is not asked
_INSISTENT = 0.85  # how sure a small model must be of another call that the request does not visibly need


class Adviser:
    def __init__(self, plan: Plan, trace: Trace) -> None:
        self._plan = plan
        self._trace = trace
        self._aids = plan.settings.aids
        self._small = plan.settings.small
        self._round = plan.rounds[-1]
        self._leads_the_count = self._small and self._aids.how_many
        self.shown = [tool for tool in plan.shown if tool.name in plan.request.allowed]
        self.finishers = plan.shortlists.finishers if self._aids.which else []
        self.missing_keys: list[str] = []  # of a call that was withheld for want of their values
        earlier = plan.rounds[-2].request if len(plan.rounds) > 1 else ""
        earlier_reply = plan.request.messages[self._round.start - 1].text if earlier else ""
        earlier_tool = plan.rounds[-2].steps[-1].call.name if earlier and plan.rounds[-2].steps else ""
        self._topic = Topic(self._round.request, earlier, earlier_reply, self.shown, earlier_tool)
        self._postponed: Evidence | None = None  # for a call that waits for an identifier

    def note(self, action: str, reason: str, tool: str | None = None, confidence: float | None = None) -> None:
        self._trace.decisions.append(Decision(action, reason, tool, confidence))

    # Whether

    @cached_property
    def request_names_a_tool(self) -> bool:
        return names_a_tool(self._topic.text(), self.shown)

    @property
    def is_primed_to_call(self) -> bool:
        """A small model opens a call whenever it has just been shown a tool, and seldom otherwise."""
        return self._small and not self._round.steps and self._round.start in self._plan.places

    def worth_a_draft(self, inclination: Inclination) -> bool:
        if self._round.steps:
            worth, reason = bool(self.needs(())) or inclination() > 0, "the results serve the request"
        elif self._small:
            worth = self.request_names_a_tool or courtesy_of(self._topic.text()) <= 0.5
            reason = "the message is a greeting or thanks"
        else:
            worth, reason = inclination() > _DISINCLINED, "the model is not inclined to start with a call"
        if not worth:
            self.note("answer", reason)
        return worth

    def evidence(self, draft: Draft) -> Evidence:
        """All but the model's inclination."""
        call, topic = draft.call, self._topic.text(draft.call.arguments)
        return weigh(self._tool(call), call.arguments, draft.doubts, topic, self._conversation)

    def accepts_first(self, draft: Draft, inclination: Inclination | None) -> bool:
        """`inclination` is None where a call is required, and only another call could replace this one."""
        call, tool = draft.call, self._tool(draft.call)
        trusted = not self._small and (inclination is None or bool(self._round.steps))
        if trusted or not self._aids.whether or tool in self.finishers:
            return self._decide(call, True, "the model wrote it")
        if self._round.steps:
            return self._accepts_after_results(call)
        evidence = self.evidence(draft)
        if inclination and (not self._small or (self.is_primed_to_call and evidence.confidence < _CLEAR)):
            evidence = evidence.inclined(inclination())
        if self._small and self._plan.shortlists.providers(tool) and lacks_identifier(call, self._conversation):
            self._postponed = evidence
            return self._decide(call, False, "another tool has to look up its identifier first")
        if self._postponed is not None:
            evidence = evidence.on_behalf_of(self._postponed)
        if evidence.confidence < 0.5 and not self.missing_keys:
            self.missing_keys = keys_to_ask_for(tool, call.arguments, self._topic.text(), self._conversation)
        return self._decide(call, evidence.confidence >= 0.5, str(evidence), evidence.confidence)

    def is_baseless(self, call: Call) -> bool:
        """The veto for a call that a model chose to write: nothing at all ties it to the conversation."""
        if not self._aids.whether or self._round.steps:
            return False
        evidence = self.evidence(Draft(call))
        if evidence.match == evidence.copied == 0 and evidence.invented > 0.5:
            return not self._decide(call, False, "it shares no word with the request, and its values have no source")
        return False

    def _accepts_after_results(self, call: Call) -> bool:
        if attempts := self._round.attempts(call.name, call.arguments):
            changing = attempts[-1].may_pass or len(attempts) > 1 or not self._plan.settings.repeat_limit
            return self._decide(call, changing, f"its result {'may' if changing else 'is not likely to'} change")
        return self._decide_by_use(
            call, self._progress(()).is_advanced_by(call) or takes_its_values_from(self._round.steps, call)
        )

    # Which

    def first_choices(self) -> Iterator[Sequence[Tool]]:
        """The sets of tools to draft from, one after another until a draft is accepted."""
        shortlists, request = self._plan.shortlists, self._round.request
        if not (self._small and self._aids.which):
            yield self.shown
        elif self._round.steps:
            needs = self.needs(())[:2]
            yield from ([need.tool] for need in needs)
            if len(self.shown) > 1 or not needs:
                yield self.shown
        else:
            parts = shortlists.parts(request)
            best = [parts[0].tool] if parts else shortlists.best(request, self._topic.earlier_request)
            yield best
            if providers := shortlists.providers(best[0]):
                yield providers

    def is_a_toss_up(self, tools: Sequence[Tool]) -> bool:
        """With no word to go by a small model picks a tool by its place, so each of a few is drafted and weighed."""
        few = self._small and self._aids.which and not self._round.steps and 1 < len(tools) <= _MOST_RIVALS
        return few and bool(mentions_in(clipped(self._round.request), (), ()))

    # How many

    def needs(self, drafted: Sequence[Call]) -> list[Need]:
        if not self._leads_the_count or any(self._tool(call) in self.finishers for call in drafted):
            return []
        needs = self._progress(drafted).needs()
        if self._round.steps and not drafted:
            waiting = self._plan.shortlists.awaiting_identifiers(self._round.request)
            needs += needs_met_by(self._round.steps, [tool for tool in waiting if all(it.tool != tool for it in needs)])
        return needs

    def may_go_on(self, draft: Draft) -> bool:
        """Whether the model's own wish for another call is enough to draft one."""
        return draft.goes_on > (_INSISTENT if self._leads_the_count else 0)

    def accepts_next(self, call: Call, drafted: Sequence[Call], volunteered: bool) -> bool:
        if not self._leads_the_count:
            return self._decide(call, True, "the model wrote it")
        if self.is_duplicate(call, drafted):
            return False
        progress = self._progress(drafted)
        useful = progress.is_advanced_by(call) or (volunteered and progress.is_varied_by(call))
        return self._decide_by_use(call, useful and self._tool(call) not in self.finishers)

    def is_duplicate(self, call: Call, drafted: Sequence[Call]) -> bool:
        """Only a small model's: a larger one may mean it, as in "roll two dice"."""
        if self._leads_the_count and any((call.name, call.arguments) == (it.name, it.arguments) for it in drafted):
            return not self._decide(call, False, "the reply has this call already")
        return False

    def is_repeat(self, call: Call) -> bool:
        repeat = self._round.forbids(call.name, call.arguments, self._plan.settings.repeat_limit)
        if repeat:
            self.note("repeat", "its result is already in this round", call.name)
        return repeat

    # Arguments

    def redrafted(self, draft: Draft, redraft: Callable[[Tool], Draft | Problem], first: bool) -> Draft:
        """With miscopied numbers, and the `first` call's texts from nowhere, chosen again from the request."""
        if not (self._small and self._aids.arguments):
            return draft
        request, tool = self._round.request, self._tool(draft.call)
        narrowed = with_numbers_from(request, tool, draft.call.arguments, self._conversation)
        if narrowed and isinstance(again := redraft(narrowed), Draft):
            draft = again
        rewording = first and rewording_of(request, tool, draft.call.arguments, draft.doubts, self._conversation)
        if not rewording or not isinstance(again := redraft(rewording.tool), Draft):
            return draft
        taken = rewording.taken(again.call.arguments, again.doubts)
        call = self._with_arguments(draft.call, draft.call.arguments | taken)
        return replace(draft, call=call, doubts={**draft.doubts, **{key: again.doubts[key] for key in taken}})

    def amended(self, call: Call) -> Call:
        if not (self._small and self._aids.arguments):
            return call
        return self._with_arguments(
            call, amend(self._tool(call), call.arguments, self._round.request, self._conversation)
        )

    def _with_arguments(self, call: Call, after: dict[str, Any]) -> Call:
        before = call.arguments
        if after == before or not isinstance(self._plan.request.allowed.check(call.name, after), Call):
            return call
        changed = [key for key in before | after if before.get(key) != after.get(key)]
        self.note("amend", f"the conversation does not bear out the draft's {', '.join(changed)}", call.name)
        return replace(call, arguments=after)

    @cached_property
    def _conversation(self) -> Source:
        return Source.of(self._plan.request.messages)

    def _tool(self, call: Call) -> Tool:
        return self._plan.request.allowed[call.name]

    def _progress(self, drafted: Sequence[Call]) -> Progress:
        request = self._round.request
        calls: list[AnyCall] = [*(step.call for step in self._round.steps), *drafted]
        return Progress(request, self._plan.shortlists.parts(request), self.shown, calls, self._conversation)

    def _decide_by_use(self, call: Call, useful: bool) -> bool:
        return self._decide(call, useful, f"it serves {'something' if useful else 'nothing'} that is unserved")

    def _decide(self, call: Call, accepted: bool, reason: str, chance: float | None = None) -> bool:
        confidence = chance if accepted or chance is None else 1 - chance
        self.note("call" if accepted else "withhold", reason, call.name, confidence)
        return accepted
