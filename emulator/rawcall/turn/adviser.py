"""Brings the aids to bear on one turn, and writes each decision into the trace."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from rawcall.aids.arguments import amend, with_numbers_from
from rawcall.aids.grounding import Source
from rawcall.aids.how_many import Need, Progress
from rawcall.aids.relevance import profile_of, request_stems, telling
from rawcall.aids.whether import lack_of_source, weigh
from rawcall.aids.which import is_identifier
from rawcall.reply import Decision, Trace
from rawcall.turn.drafting import Draft
from rawcall.turn.plan import Plan
from rawcall_parsers import Call, Tool
from rawcall_templates.dialects import Call as AnyCall

_DISINCLINED = -2.5  # log-odds below which a request that matches no tool is not worth a draft


class Adviser:
    def __init__(self, plan: Plan, trace: Trace) -> None:
        self._plan = plan
        self._trace = trace
        self._aids = plan.settings.aids
        self._small = plan.settings.small
        self._round = plan.rounds[-1]
        self._earlier = plan.rounds[-2].request if len(plan.rounds) > 1 else ""
        self.shown = [tool for tool in plan.shown if tool.name in plan.request.allowed]
        self.finishers = plan.shortlists.finishers if self._aids.which else []
        self.leads_the_count = self._small and self._aids.how_many
        self.missing_keys: list[str] = []  # of a call that was withheld for want of their values

    @cached_property
    def _conversation(self) -> Source:
        return Source.of(self._plan.request.messages)

    @cached_property
    def _topic(self) -> str:
        """The request, and the one before where it only goes on from that: "And in Madrid?"."""
        words = telling(request_stems(self._round.request))
        matches = any(profile_of(tool).name & words for tool in self.shown)
        return self._round.request if matches or len(words) > 3 else f"{self._earlier}\n{self._round.request}"

    def note(self, action: str, reason: str, tool: str | None = None, confidence: float | None = None) -> None:
        self._trace.decisions.append(Decision(action, reason, tool, confidence))

    def is_repeat(self, call: Call) -> bool:
        repeat = self._round.forbids(call.name, call.arguments, self._plan.settings.repeat_limit)
        if repeat:
            self.note("repeat", "its result is already in this round", call.name)
        return repeat

    def plainly_wants_a_call(self) -> bool:
        words = telling(request_stems(self._topic))
        return any(profile_of(tool).name & words for tool in self.shown)

    def worth_a_draft(self, inclination: float) -> bool:
        if self._round.steps:
            return inclination > 0 or bool(self.needs(()))
        if inclination > _DISINCLINED or (self._small and self.plainly_wants_a_call()):
            return True
        self.note("answer", "the model is not inclined to call, and no tool's name matches the request")
        return False

    def first_choices(self) -> list[Sequence[Tool]]:
        """The sets of tools to draft from, one after another until a draft is accepted."""
        workers = [tool for tool in self.shown if tool not in self.finishers]
        if not (self._small and self._aids.which) or not workers:
            return [self.shown]
        if self._round.steps:
            choices: list[Sequence[Tool]] = [[need.tool] for need in self.needs(())][:2]
            return [*choices, self.shown] if len(self.shown) > 1 or not choices else choices
        shortlists = self._plan.shortlists
        clauses = shortlists.clauses(self._round.request)
        best = [clauses[0].tool] if clauses else shortlists.best(self._round.request, self._earlier)
        providers = [provider for tool in best[:1] for provider in shortlists.providers(tool)]
        return [best, providers] if providers else [best]

    def needs(self, drafted: Sequence[AnyCall]) -> list[Need]:
        return self._progress(drafted).needs() if self.leads_the_count else []

    def accepts_first(self, draft: Draft, inclination: float | None) -> bool:
        """`inclination` is None where a call is required, and only another call could replace this one."""
        call, tool = draft.call, self._plan.request.allowed[draft.call.name]
        if not self._aids.whether or tool in self.finishers or (inclination is None and not self._small):
            return self._accept(call, "the model wrote it")
        if self._round.steps:
            return self._accepts_after_results(call)
        borrowed = self._plan.shortlists.providers(tool) and self._lacks_identifier(tool, call)
        odds = 2.0 if inclination is None else inclination
        evidence = weigh(tool, call.arguments, draft.doubts, odds, self._topic, self._conversation)
        confidence = evidence.confidence
        reason = ", ".join(f"{name} {value:.2f}" for name, value in vars(evidence).items())
        if confidence >= 0.5 and not borrowed:
            return self._accept(call, reason, confidence)
        self.note("withhold", reason, call.name, 1 - confidence)
        if evidence.named >= 0.5 and evidence.unexplained < 0.5:
            self.missing_keys = [
                key
                for key in tool.parameters.get("required", ())
                if lack_of_source(tool, key, call.arguments.get(key), self._conversation) > 0.5
            ]
        return False

    def is_duplicate(self, call: Call, drafted: Sequence[Call]) -> bool:
        """A larger model may mean it: "roll two dice"."""
        same = sum((call.name, call.arguments) == (other.name, other.arguments) for other in drafted)
        duplicate = self.leads_the_count and same > 0
        if duplicate:
            self.note("withhold", "the reply has this call already", call.name)
        return duplicate

    def accepts_next(self, call: Call, drafted: Sequence[Call]) -> bool:
        if not self.leads_the_count:
            return self._accept(call, "the model wrote it")
        if self.is_duplicate(call, drafted):
            return False
        if self._progress(drafted).is_advanced_by(call, self._conversation):
            return self._accept(call, "it serves a part of the request that was unserved")
        self.note("withhold", "it serves nothing that is unserved", call.name)
        return False

    def is_baseless(self, call: Call) -> bool:
        """The veto for backends that give no probabilities: nothing at all ties the call to the conversation."""
        tool = self._plan.request.allowed[call.name]
        if not self._aids.whether or self._round.steps:
            return False
        evidence = weigh(tool, call.arguments, {}, 0.0, self._topic, self._conversation)
        baseless = evidence.match == evidence.copied == 0 and evidence.invented > 0.5
        if baseless:
            self.note("withhold", "the request shares no word with the tool, and its values have no source", call.name)
        return baseless

    def narrowed(self, call: Call) -> Tool | None:
        """The call's tool with tighter limits, where drafting again under them would cure a miscopied value."""
        if not (self._small and self._aids.arguments):
            return None
        tool = self._plan.request.allowed[call.name]
        return with_numbers_from(self._round.request, tool, call.arguments, self._conversation)

    def amended(self, draft: Draft) -> Draft:
        call, allowed = draft.call, self._plan.request.allowed
        if not (self._aids.arguments and self._small):
            return draft
        arguments = amend(allowed[call.name], call.arguments, self._round.request, self._conversation)
        checked = allowed.check(call.name, arguments)
        if arguments == call.arguments or not isinstance(checked, Call):
            return draft
        changed = [key for key in {**call.arguments, **arguments} if call.arguments.get(key) != arguments.get(key)]
        self.note("amend", f"the conversation does not bear out the draft's {', '.join(changed)}", call.name)
        return replace(draft, call=replace(call, arguments=checked.arguments))

    def _accept(self, call: Call, reason: str, confidence: float | None = None) -> bool:
        self.note("call", reason, call.name, confidence)
        return True

    def _accepts_after_results(self, call: Call) -> bool:
        if not self._small:
            return self._accept(call, "the model wrote it")
        if attempts := self._round.attempts(call.name, call.arguments):
            if attempts[-1].may_pass or len(attempts) > 1:
                return self._accept(call, "its result may have changed")
        elif self._progress(()).is_advanced_by(call, self._conversation) or self._follows_a_result(call):
            return self._accept(call, "it serves a part of the request that was unserved")
        self.note("withhold", "it serves nothing that is unserved", call.name)
        return False

    def _follows_a_result(self, call: Call) -> bool:
        """Its new values are taken from what an earlier call returned."""
        results = Source("\n".join(step.result for step in self._round.steps[-8:]))
        used = [value for step in self._round.steps for value in step.call.arguments.values()]
        fresh = [value for value in call.arguments.values() if value not in used]
        return bool(fresh) and all(results.support(value) == 1 for value in fresh)

    def _lacks_identifier(self, tool: Tool, call: Call) -> bool:
        values = [value for key, value in call.arguments.items() if is_identifier(key)]
        return any(not any(map(str.isdigit, str(value))) or self._conversation.support(value) < 1 for value in values)

    def _progress(self, drafted: Sequence[AnyCall]) -> Progress:
        calls = [*(step.call for step in self._round.steps), *drafted]
        request = self._round.request
        return Progress(request, self._plan.shortlists.clauses(request), self.shown, calls)
