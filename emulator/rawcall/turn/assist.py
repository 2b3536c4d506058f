"""The policy that leads a weak model. Rules propose tools, arguments and further calls; its likelihoods choose."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from math import inf

from rawcall.aids.mentions import Mentions
from rawcall.aids.weights import Features
from rawcall.reply import Decision, Trace, Weighing
from rawcall.turn.argument_form import ArgumentForm, FormEntry, FormLine
from rawcall.turn.evidence import Evidence
from rawcall.turn.exchanges import PastCall, identity
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.runner import Runner
from rawcall.turn.steps import MOST_CALLS, Draft, Review, Step
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

_UNINVITED_TOKENS = 128  # on top of the request's length, for a call that the model did not set out to write
_MOST_CANDIDATES = 12
_MOST_WEIGHED = 8  # calls of one request; a longer list is the model's to go on with
_WORTH_A_DRAFT = -2.0  # the model's log-odds of another call, from which one is drafted with no other sign of it
_SURE_ENDING = 0.88  # a draft that was closed with this probability has odds below that, and they need not be scored
# What errors cost: to spoil a right draft is worse than to leave a wrong one, and a needless lookup does little harm.
_CLEARLY, _ENOUGH_TO_ACT, _ENOUGH_TO_LOOK_UP = 1.5, 0.5, 0.4
_REASONS = {
    "unrelated": "the tool does not serve the request",
    "missing": "a required value was not given",
    "answered": "an earlier result holds the answer",
}


class AssistPolicy:
    def __init__(self, plan: Plan, runner: Runner, trace: Trace) -> None:
        self._plan, self._runner, self._trace = plan, runner, trace
        self._aids, self._exchange = plan.settings.aids, plan.exchanges[-1]
        self._model = Likelihoods(runner)
        self._mentions = Mentions(self._exchange.request, plan.request.messages, self._exchange.start)
        self._evidence = Evidence(plan, self._model, self._mentions)
        self._form = ArgumentForm(runner, self._mentions)
        self._answer = Step("answer", stops_loops=plan.request.max_tokens is None)  # or it would fill the context
        self._wanted: list[ToolSpec] = []  # the likeliest tool, and those that other parts of the request may ask for
        self._chances: dict[str, float] = {}  # of the choices behind the latest call, by question
        self._sent: list[Call] = []
        self._withheld: list[Call] = []
        self._given_up: set[tuple[str, ...]] = set()  # sets of tools from which a draft came to nothing
        self._objection = ""  # why the first draft was withheld
        self._missing = ""  # what to ask the user for
        forced = plan.request.mode == "required" and len(plan.request.allowed) == 1
        self._asks_whether = self._aids.whether and not forced
        self._insisting = False  # a call is required, so the next draft goes out whatever the evidence

    def first_step(self) -> Step:
        if self._plan.request.mode == "none":
            return self._answer
        if self._aids.which:
            main = self._choose_tool()
            self._wanted = [main, *self._plan.retrieval.companions(main)]
            self._show(self._wanted)
        return Step("think")

    def review(self, step: Step, draft: Draft) -> Review:
        if step.kind in ("answer", "question") or (step.kind == "free" and not draft.calls):
            return Review()
        commit = []
        for written in draft.calls[:1]:
            lines = cache(partial(self._form.lines, written))
            call = self._choose_arguments(draft, lines)
            if self._accepts(call, draft, lines):
                features = self._evidence.for_confidence(call, draft, self._chances)
                commit.append((call, self._chance("confidence", call, features)))
                self._sent.append(call)
                # A tool that was drafted with another's values may do better now that those are used.
                self._given_up &= {(sent.name,) for sent in self._sent}
            else:
                self._withheld.append(call)
        # An echo stays in the reply as the model sees it, once, so that its next call is the next thing to do.
        if step.kind != "think" and not commit and (step.after or not self._echoes()):
            self._given_up.add(_names(step.tools))
        full = len(self._sent) == (MOST_CALLS if self._plan.request.parallel else 1)
        if full or self._insisting or draft.cut:
            return Review(commit, is_whole=full)
        proposals = self._later_proposals(draft) if self._exchange.past_calls or self._sent else self._first_proposals()
        for tools in proposals:
            if _names(tools) not in self._given_up and not any(map(self._is_only_mentioned, tools)):
                return Review(commit, self._call_step(tools))
        return Review(commit) if self._sent else self._without_a_call()

    # What is proposed

    def _first_proposals(self) -> Iterator[Sequence[ToolSpec]]:
        """The tools to draft the next call from, best first. An empty list leaves the choice to the model."""
        retrieval = self._plan.retrieval
        yield self._wanted[:1]
        if self._wanted and self._withheld:
            yield from ([tool] for tool in retrieval.providers(self._wanted[0]))
        if self._wanted and self._objection == "question" and self._model.of_acting(self._wanted[0]) > 0:
            lookups = (tool for tool in retrieval.ranked[:_MOST_CANDIDATES] if self._model.of_acting(tool) < 0)
            yield from ([tool] for tool in islice(lookups, 1))

    def _later_proposals(self, latest: Draft) -> Iterator[Sequence[ToolSpec]]:
        done, retrieval = self._done(), self._plan.retrieval
        odds = self._odds_of_another(latest)
        if self._aids.how_many and len(done) < _MOST_WEIGHED and not any(map(self._finishes, self._sent)):
            made: list[CallLike] = [*(past.call for past in self._exchange.past_calls), *self._sent]
            tried = dict.fromkeys(call.name for call in made)
            failed = [tool for tool in self._wanted if tool.name in tried.keys() - {call.name for call in done}]
            lacking = [provider for tool in failed for provider in retrieval.providers(tool)]
            yield from ([tool] for tool in (*lacking, *self._wanted) if tool.name not in tried)
            if done and not self._sent:
                yield from ([tool] for tool in failed)
            unused = self._mentions.left_by(done, self._plan.request.tools)
            if done and (unused or odds > _WORTH_A_DRAFT):
                yield from ([self._plan.request.allowed[it]] for it in tried if it in self._plan.request.allowed)
            if self._sent:
                return
        if odds > 0:
            yield []

    def _odds_of_another(self, latest: Draft) -> float:
        if not self._sent:
            return self._model.of_opening()
        surely_closed = latest.calls and not latest.goes_on and latest.ending_probability > _SURE_ENDING
        return -inf if surely_closed else self._model.of_going_on(self._sent)

    def _call_step(self, tools: Sequence[ToolSpec]) -> Step:
        if self._aids.which and any(tool not in self._runner.plan.shown for tool in tools):
            self._show([*self._runner.plan.offered, *tools])
        first = not self._sent and not self._exchange.past_calls
        if first and not self._aids.whether and self._plan.request.mode == "auto":
            return Step("free", tools, stops_loops=self._aids.arguments)
        invited = self._plan.request.mode == "required" or (not self._sent and self._model.of_opening() > 0)
        limit = None if invited else _UNINVITED_TOKENS + len(self._exchange.request) // 2
        return Step("call", tools, [*self._echoes()[:1], *self._sent], limit=limit, stops_loops=self._aids.arguments)

    def _without_a_call(self) -> Review:
        request = self._plan.request
        if request.mode == "required":
            self._insisting = True
            return Review(next=self._call_step(self._plan.retrieval.finishers or self._wanted[:1]))
        if self._missing and request.answer is None:
            return Review(next=Step("question", topic=self._missing))
        return Review(next=self._answer)

    def _show(self, tools: Sequence[ToolSpec]) -> None:
        """A weak model does best when it sees only what it needs. What it sees is part of what was found to fit."""
        self._runner.use(replace(self._plan, offered=[*tools, *self._plan.retrieval.finishers]))

    # What is chosen

    def _choose_tool(self) -> ToolSpec:
        retrieval = self._plan.retrieval
        self._weigh("retrieval", [Call(name, {}) for name in retrieval.features], [*retrieval.features.values()])
        tools = [tool for tool in retrieval.contenders if tool in self._plan.offered] or retrieval.ranked[:1]
        if len(tools) == 1:
            return tools[0]
        chances = self._weigh("tool", [Call(tool.name, {}) for tool in tools], self._evidence.for_tools(tools))
        self._chances["tool"] = max(chances)
        return tools[chances.index(max(chances))]

    def _choose_arguments(self, draft: Draft, lines: Callable[[], list[FormLine]]) -> Call:
        """A later call of one tool follows the form of the first, which has been looked at already."""
        written = draft.calls[0]
        if not self._aids.arguments or self._finishes(written) or any(it.name == written.name for it in self._sent):
            return written
        call, chance, settled = written, 1.0, dict[str, object]()
        for line in lines():
            options = [(it, replace(call, arguments=line.slot.put(it.value, call.arguments))) for it in line.entries]
            options[1:] = [(entry, other) for entry, other in options[1:] if self._is_valid(other)]
            if len(options) > 1 and not self._evidence.is_worked_out(line, draft):
                features = [self._evidence.for_value(line, entry, draft, settled) for entry, _ in options]
                chances = self._weigh("arguments", [other for _, other in options], features)
                best = _preferred([entry for entry, _ in options], chances)
                call, chance = options[best][1], chance * chances[best]
            settled[line.slot.key] = call.arguments.get(line.slot.key)
        self._chances["arguments"] = chance
        if call != written:
            reason = f"the model finds {call.arguments} likelier than its draft, {written.arguments}"
            self._trace.decisions.append(Decision("amend", reason, call.name, chance))
        return call

    def _is_valid(self, call: Call) -> bool:
        checked = self._plan.request.allowed.check(call.name, call.arguments)
        return isinstance(checked, Call) and checked.arguments == call.arguments

    def _accepts(self, call: Call, draft: Draft, lines: Callable[[], list[FormLine]]) -> bool:
        done, exchange = self._done(), self._exchange
        if self._insisting or self._finishes(call):
            return self._decide(call, True, "a call is required")
        if attempts := [past for past in exchange.past_calls if identity(past.call) == identity(call)]:
            # A weak model echoes its calls by habit, so it has to open this one itself, and have cause to.
            again = not self._sent and self._model.of_opening() > 0 and self._may_have_changed(attempts[-1])
            return self._decide(call, again, "its result may change" if again else "its result is known")
        if not done:
            return self._accepts_first(call, draft, lines()) if self._asks_whether else self._decide(call, True)
        if self._aids.how_many and identity(call) in map(identity, done):
            return self._decide(call, False, "the reply holds it already")
        if not self._aids.how_many or len(done) >= _MOST_WEIGHED:
            return self._decide(call, True)
        features = self._evidence.for_next_call(call, draft, done, self._sent)
        self._chances["due"] = self._chance("next_call", call, features)
        if self._chances["due"] > 0.5 and self._is_only_mentioned(self._plan.request.tools[call.name]):
            return False
        return self._decide(call, self._chances["due"] > 0.5, "how much more of the request it explains", "due")

    def _is_only_mentioned(self, tool: ToolSpec) -> bool:
        """Where the message is no order, nothing need be drafted. Nor may an action slip in behind a lookup."""
        begun = [*(past.call for past in self._exchange.past_calls), *self._sent]
        if not self._asks_whether or any(call.name == tool.name for call in begun):
            return False
        if begun and self._model.of_acting(tool) <= 0:
            return False
        reasons = self._evidence.against_an_order(tool)
        if self._plan.settings.weights.chances("first_call", [{}, *(it for _, it in reasons)])[0] > self._enough(tool):
            return False
        self._given_up.add((tool.name,))
        return self._objection_to(Call(tool.name, {}), reasons) is not None

    def _may_have_changed(self, attempt: PastCall) -> bool:
        """Other lookups change no result, though an action may."""
        tools, limit = self._plan.request.tools, self._plan.settings.repeat_limit
        later = [it.call.name for it in self._exchange.past_calls if it.reply > attempt.reply and it.call.name in tools]
        acted = not later or attempt.tries_allowed or any(self._model.of_acting(tools[name]) > 0 for name in later)
        return not limit or (bool(acted) and not self._exchange.is_repeat(attempt.call, 1))

    def _accepts_first(self, call: Call, draft: Draft, lines: Sequence[FormLine]) -> bool:
        reason = self._objection_to(call, self._evidence.against_first_call(call, draft, lines))
        if reason and reason.name == "missing" and not self._missing:
            slot = next(line.slot for line in lines if line.slot.key == reason.arguments["key"])
            self._missing = slot.description or slot.label
        return reason is None and self._decide(call, True, "the conversation asks for it", "due")

    def _objection_to(self, call: Call, reasons: Sequence[tuple[Call, Features]]) -> Call | None:
        """The likeliest reason against the call, unless the call is likely enough."""
        options, features = [call, *(it for it, _ in reasons)], [{}, *(it for _, it in reasons)]
        self._chances["due"], *against = self._weigh("first_call", options, features)
        if self._chances["due"] > self._enough(self._plan.request.tools[call.name]):
            return None
        reason = reasons[against.index(max(against))][0]
        self._objection = self._objection or reason.name
        self._decide(call, False, _REASONS.get(reason.name, f"the message is not an order: {reason.name}"), "due")
        return reason

    def _enough(self, tool: ToolSpec) -> float:
        return _ENOUGH_TO_ACT if self._model.of_acting(tool) > 0 else _ENOUGH_TO_LOOK_UP

    def _weigh(self, question: str, options: Sequence[Call], features: Sequence[Features]) -> list[float]:
        self._trace.weighings.append(Weighing(question, [(it.name, it.arguments) for it in options], features))
        return self._plan.settings.weights.chances(question, features)

    def _chance(self, question: str, call: Call, features: Features) -> float:
        return self._weigh(question, [call], [features, {}])[0]

    def _decide(self, call: Call, accepted: bool, reason: str = "the model wrote it", chance: str = "") -> bool:
        sure = self._chances[chance] if accepted and chance else 1 - self._chances[chance] if chance else None
        self._trace.decisions.append(Decision("call" if accepted else "withhold", reason, call.name, sure))
        return accepted

    def _done(self) -> list[CallLike]:
        """The calls that serve the request so far. One that failed serves nothing."""
        return [*(past.call for past in self._exchange.past_calls if not past.tries_allowed), *self._sent]

    def _echoes(self) -> list[Call]:
        known = {identity(past.call) for past in self._exchange.past_calls}
        return [call for call in self._withheld if identity(call) in known]

    def _finishes(self, call: Call) -> bool:
        return any(tool.name == call.name for tool in self._plan.retrieval.finishers)


def _preferred(entries: Sequence[FormEntry], chances: Sequence[float]) -> int:
    """The draft's entry, which is the first, unless another is clearly better and the model itself prefers it."""
    drafted, *others = entries
    better = [
        at
        for at, entry in enumerate(others, 1)
        if chances[at] > _CLEARLY * chances[0]
        and (entry.value is None or entry.likelihood > drafted.likelihood or entry.support > max(drafted.support, 0))
    ]
    return max(better, key=chances.__getitem__, default=0)


def _names(tools: Sequence[ToolSpec]) -> tuple[str, ...]:
    return tuple(tool.name for tool in tools)
