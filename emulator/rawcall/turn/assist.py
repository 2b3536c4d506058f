"""The policy that leads a weak model. Rules propose tools, arguments and further calls; its likelihoods choose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf

from rawcall.aids.candidates import Mentions, alternatives, open_keys
from rawcall.aids.weights import Features
from rawcall.grammar.subschemas import resolved
from rawcall.reply import Decision, Trace, Weighing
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
_REASONS = {"unrelated": "the tool does not serve the request", "missing": "a required value was not given"}


class AssistPolicy:
    def __init__(self, plan: Plan, runner: Runner, trace: Trace) -> None:
        self._plan, self._runner, self._trace = plan, runner, trace
        self._aids, self._exchange = plan.settings.aids, plan.exchanges[-1]
        self._model = Likelihoods(runner)
        self._evidence = Evidence(plan, self._model)
        self._mentions = Mentions(self._exchange.request, plan.request.messages)
        self._answer = Step("answer", stops_loops=plan.request.max_tokens is None)  # or it would fill the context
        self._wanted: list[ToolSpec] = []  # the likeliest tool, and those that other parts of the request may ask for
        self._chances: dict[str, float] = {}  # of the choices behind the latest call, by question
        self._sent: list[Call] = []
        self._withheld: list[Call] = []
        self._given_up: set[tuple[str, ...]] = set()  # sets of tools from which a draft came to nothing
        self._objection = ""  # why the first draft was withheld
        self._missing = ""  # what to ask the user for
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
            call = self._choose_arguments(written)
            if self._accepts(call, draft):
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
        tools = next((tools for tools in self._proposals(draft) if _names(tools) not in self._given_up), None)
        if tools is not None:
            return Review(commit, self._call_step(tools))
        return Review(commit) if self._sent else self._without_a_call()

    # What is proposed

    def _proposals(self, latest: Draft) -> Iterator[Sequence[ToolSpec]]:
        """The tools to draft the next call from, best first. An empty list leaves the choice to the model."""
        done, retrieval = self._done(), self._plan.retrieval
        if not self._exchange.past_calls and not self._sent:
            yield self._wanted[:1]
            if self._wanted and self._withheld:
                yield from ([tool] for tool in retrieval.providers(self._wanted[0]))
            if self._wanted and self._objection == "question" and self._model.of_acting(self._wanted[0]) > 0:
                lookups = (tool for tool in retrieval.ranked[:_MOST_CANDIDATES] if self._model.of_acting(tool) < 0)
                yield from ([tool] for tool in islice(lookups, 1))
            return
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
        return tools[self._best("tool", [Call(tool.name, {}) for tool in tools], self._evidence.for_tools(tools))]

    def _choose_arguments(self, draft: Call) -> Call:
        """A later call of one tool follows the form of the first, which has been looked at already."""
        tools = self._plan.request.allowed
        if not self._aids.arguments or self._finishes(draft) or any(it.name == draft.name for it in self._sent):
            return draft
        self._chances.pop("arguments", None)
        proposed = alternatives(tools[draft.name], draft.arguments, self._mentions)
        valid = [it for it in (tools.check(draft.name, arguments) for arguments in proposed) if isinstance(it, Call)]
        if not valid:
            return draft
        calls, features = self._evidence.for_arguments([draft, *valid[:_MOST_CANDIDATES]], self._sent)
        call = calls[self._best("arguments", calls, features, _CLEARLY)]
        if call is not draft:
            reason = f"the model finds {call.arguments} likelier than its draft, {draft.arguments}"
            self._trace.decisions.append(Decision("amend", reason, call.name, self._chances["arguments"]))
        return call

    def _accepts(self, call: Call, draft: Draft) -> bool:
        done, exchange = self._done(), self._exchange
        if self._insisting or self._finishes(call):
            return self._decide(call, True, "a call is required")
        if attempts := [past for past in exchange.past_calls if identity(past.call) == identity(call)]:
            # A weak model echoes its calls by habit, so it has to open this one itself, and have cause to.
            again = not self._sent and self._model.of_opening() > 0 and self._may_have_changed(attempts[-1])
            return self._decide(call, again, "its result may change" if again else "its result is known")
        if not done:
            forced = self._plan.request.mode == "required" and len(self._plan.request.allowed) == 1
            return self._accepts_first(call) if self._aids.whether and not forced else self._decide(call, True)
        if self._aids.how_many and identity(call) in map(identity, done):
            return self._decide(call, False, "the reply holds it already")
        if not self._aids.how_many or len(done) >= _MOST_WEIGHED:
            return self._decide(call, True)
        features = self._evidence.for_next_call(call, draft, done, self._sent)
        self._chances["due"] = self._chance("next_call", call, features)
        if self._chances["due"] > 0.5 and self._aids.whether and self._is_only_mentioned(call, done):
            return self._decide(call, False, "the message is not an order for it")
        return self._decide(call, self._chances["due"] > 0.5, "how much more of the request it explains", "due")

    def _is_only_mentioned(self, call: Call, done: Sequence[CallLike]) -> bool:
        """An action explains "Was it cancelled?" very well, so it must not slip in behind the lookup."""
        if any(it.name == call.name for it in done) or self._model.of_acting(self._plan.request.tools[call.name]) <= 0:
            return False
        against = [it for reason, it in self._evidence.against_first_call(call).items() if reason not in _REASONS]
        return self._plan.settings.weights.chances("first_call", [{}, *against])[0] <= _ENOUGH_TO_ACT

    def _may_have_changed(self, attempt: PastCall) -> bool:
        """Other lookups change no result, though an action may."""
        tools, limit = self._plan.request.tools, self._plan.settings.repeat_limit
        later = [it.call.name for it in self._exchange.past_calls if it.reply > attempt.reply and it.call.name in tools]
        acted = not later or attempt.tries_allowed or any(self._model.of_acting(tools[name]) > 0 for name in later)
        return not limit or (bool(acted) and not self._exchange.is_repeat(attempt.call, 1))

    def _accepts_first(self, call: Call) -> bool:
        tool, reasons = self._plan.request.allowed[call.name], self._evidence.against_first_call(call)
        unsaid = [key for key in open_keys(tool, call) if not self._mentions.was_said(call.arguments[key])]
        if not unsaid:  # a value that the model would have guessed, such as Paris, may still have been given
            del reasons["missing"]
        options = [call, *(Call(reason, {}) for reason in reasons)]
        self._chances["due"], *against = self._weigh("first_call", options, [{}, *reasons.values()])
        if self._chances["due"] > (_ENOUGH_TO_ACT if self._model.of_acting(tool) > 0 else _ENOUGH_TO_LOOK_UP):
            return self._decide(call, True, "the conversation asks for it", "due")
        reason = [*reasons][against.index(max(against))]
        self._objection = self._objection or reason
        if reason == "missing" and not self._missing:
            key, schema = min(unsaid, key=self._evidence.support(call).__getitem__), tool.parameters
            self._missing = str(resolved(schema["properties"].get(key), schema).get("description") or key)
        return self._decide(call, False, _REASONS.get(reason, f"the message is not an order: {reason}"), "due")

    def _weigh(self, question: str, options: Sequence[Call], features: Sequence[Features]) -> list[float]:
        self._trace.weighings.append(Weighing(question, [(it.name, it.arguments) for it in options], features))
        return self._plan.settings.weights.chances(question, features)

    def _best(self, question: str, options: Sequence[Call], features: Sequence[Features], margin: float = 1) -> int:
        """The first option, unless another is likelier by the margin."""
        chances = self._weigh(question, options, features)
        best = chances.index(max(chances)) if max(chances) > margin * chances[0] else 0
        self._chances[question] = chances[best]
        return best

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


def _names(tools: Sequence[ToolSpec]) -> tuple[str, ...]:
    return tuple(tool.name for tool in tools)
