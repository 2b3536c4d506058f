"""What a led turn decides by weighing evidence: which tool, which arguments, and whether a call is due."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from rawcall.aids.slots import slots_of
from rawcall.aids.weights import Features
from rawcall.reply import Decision, Trace, Weighing
from rawcall.turn.agenda import Agenda
from rawcall.turn.evidence import NO_ORDERS, Evidence
from rawcall.turn.exchanges import identity
from rawcall.turn.given_evidence import GivenEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.repeats import is_worth_repeating
from rawcall.turn.runner import Runner
from rawcall.turn.steps import Draft
from rawcall.turn.value_evidence import ValueEvidence
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

MOST_WEIGHED = 8  # calls of one request; a longer list is the model's to go on with
_ENOUGH_TO_ACT, _ENOUGH_TO_LOOK_UP = 0.625, 0.4  # a needless lookup does little harm
_ENOUGH_TO_ADD_AN_ACTION = 0.75  # behind another call, or once more, where less speaks against it
_ENOUGH_TO_BE_GIVEN = 0.5  # the chance that no required value is a stand-in
_MAY_ONLY_LOOK = 0.25  # the chance that a message wants no action, but to be shown something
_SURE_ENOUGH = 1 / 3  # the confidence in an action
_ENOUGH_TO_ASK = 0.3  # whether an action is wanted
_SURELY_NOT, _BEYOND_DOUBT = 0.1, 0.8  # the chance that a call is due
_HARDLY = 0.2  # the probability of a draft
_REASONS = {
    "unrelated": "the tool does not serve the request",
    "missing": "a required value was not given",
    "answered": "an earlier result holds the answer",
}


@dataclass(frozen=True)
class Settled:
    """What an earlier look at the request has decided."""

    tool: ToolSpec | None = None
    chance: float = 1.0  # that it is the right tool
    is_due: bool = False
    lacking: str = ""  # a tool for which the message by itself lacks a value


class Choices:
    def __init__(self, runner: Runner, model: Likelihoods, evidence: Evidence, trace: Trace, settled: Settled) -> None:
        self._runner, self._plan, self._model, self._trace = runner, runner.plan, model, trace
        self._aids, self._exchange = self._plan.settings.aids, self._plan.exchanges[-1]
        self._evidence, self._settled = evidence, settled
        self._chances: dict[str, float] = {}  # of the choices behind the latest call, by question
        forced = self._plan.request.mode == "required" and len(self._plan.request.allowed) == 1
        self._asks_whether = self._aids.whether and not forced
        self._amended: list[Call] = []  # drafts that went out changed; the model tends to write them again
        self._looks: dict[str, float] = {}  # by action, the chance that only a look is wanted
        self.runners_up: list[ToolSpec] = []  # the other tools that were weighed, best first
        self.sent: list[Call] = []
        self.withheld: list[Call] = []
        self.objection = ""  # why the first draft was withheld
        self.is_unrelated = False  # whether the request is surely beside every tool that was tried
        self.missing = ""  # what to ask the user for
        self.maybe_wanted: Call | None = None  # a withheld action that the message may well have ordered

    @property
    def made(self) -> list[CallLike]:
        """The calls since the request, in earlier replies and in this one."""
        return [*(past.call for past in self._exchange.past_calls), *self.sent]

    @property
    def done(self) -> list[CallLike]:
        """Those of them that serve the request. One that failed serves nothing."""
        return [*(past.call for past in self._exchange.past_calls if not past.tries_allowed), *self.sent]

    def finishes(self, call: Call) -> bool:
        return any(tool.name == call.name for tool in self._plan.retrieval.finishers)

    def tool(self) -> ToolSpec:
        if self._settled.tool:
            self._chances["tool"] = self._settled.chance
            return self._settled.tool
        retrieval = self._plan.retrieval
        self._weigh("retrieval", [Call(name, {}) for name in retrieval.features], [*retrieval.features.values()])
        tools = [tool for tool in retrieval.contenders if tool in self._plan.offered] or retrieval.ranked[:1]
        if len(tools) == 1:
            return tools[0]
        chances = self._weigh("tool", [Call(tool.name, {}) for tool in tools], self._evidence.for_tools(tools))
        self._chances["tool"] = max(chances)
        best, *self.runners_up = (tools[at] for at in sorted(range(len(tools)), key=lambda at: -chances[at]))
        return best

    def is_only_mentioned(self, tool: ToolSpec) -> bool:
        """Where the message is no order, nothing need be drafted. Nor may an action slip in behind a lookup."""
        if not self._is_in_question(tool) or any(call.name == tool.name for call in self.made):
            return False
        if self.made and self._model.of_acting(tool) <= 0:
            return False
        reasons = self._evidence.against_an_order(tool)
        due, *against = self._chances_with(reasons)
        if due > self._enough(tool) or self._is_worth_asking(tool, due, reasons[against.index(max(against))][0]):
            return self._model.of_acting(tool) > 0 and self._only_wants_a_look(tool)
        return self._objection_to(Call(tool.name, {}), reasons) is not None

    def _only_wants_a_look(self, action: ToolSpec) -> bool:
        """Where that is in doubt, or no lookup could serve instead, the action is drafted and put to the user."""
        if self._plan.thread.has_proposed(action):
            return False
        call, features = Call(action.name, {}), self._evidence.for_a_look(action)
        if action.name not in self._looks:
            self._looks[action.name] = self._chance("look", call, features)
        chance = self._looks[action.name]
        is_served_by_a_lookup = chance > 0.5 and features["has_lookup"]
        if not (is_served_by_a_lookup or (self.made and chance > _MAY_ONLY_LOOK)):
            return False
        self.objection = self.objection or "question"
        return not self._decide(call, False, "the message only asks to see something", 1 - chance)

    def _is_in_question(self, tool: ToolSpec) -> bool:
        return self._asks_whether and not (self._settled.is_due and tool is self._settled.tool)

    def calls_from(self, draft: Draft, insisting: bool, agenda: Agenda) -> list[tuple[Call, float]]:
        """The draft's first call with its confidence, or nothing where it is withheld."""
        written, plan = draft.calls[0], agenda.plan or self._plan
        draft = replace(draft, calls=[self._with_units_checked(written)])
        values = ValueEvidence(self._runner, plan, self._model, self._evidence.in_thread, draft)
        call = self._with_arguments_checked(draft.calls[0], values, agenda.calls if agenda.plan else self.sent)
        required = insisting or self.finishes(call)
        due = self._decide(call, True, "a call is required") if required else self._is_due(call, draft, values, agenda)
        sure = due and self._chance("confidence", call, self._evidence.for_confidence(call, draft, self._chances))
        if not due or (not required and self._needs_a_yes(call, sure)):
            self.withheld.append(call)
            return []
        self.sent.append(call)
        self._amended += [written] * (call != written)
        return [(call, sure)]

    def _needs_a_yes(self, call: Call, confidence: float) -> bool:
        """A request's first action is put to the user if it may well not be the one meant."""
        plan, tool = self._plan, self._plan.request.tools[call.name]
        may_ask = self._asks_whether and plan.request.mode == "auto"
        if not may_ask or not self._acts(call) or any(map(self._acts, self.made)):
            return False
        may_only_look = self._looks.get(call.name, 0.0) > _MAY_ONLY_LOOK
        if not (may_only_look or (len(plan.exchanges) > 1 and self._is_doubtful(call, tool, confidence))):
            return False
        self.maybe_wanted = call
        return not self._decide(call, False, "it is too doubtful to make without a yes", confidence)

    def _is_doubtful(self, call: Call, tool: ToolSpec, confidence: float) -> bool:
        in_thread, is_barely_due = self._evidence.in_thread, self._chances.get("due", 1.0) <= _ENOUGH_TO_ADD_AN_ACTION
        if self._plan.thread.has_proposed(tool):
            return is_barely_due and not in_thread.is_a_yes
        if call.name == self._settled.lacking:  # a weak model fills the gap with whatever the last topic left
            return True
        is_an_echo = is_barely_due and self._plan.exchanges[-2].has_done(call)
        return confidence < _SURE_ENOUGH or is_an_echo or in_thread.is_unordered(tool)

    def _acts(self, call: CallLike) -> bool:
        tools = self._plan.request.tools
        return call.name in tools and self._model.of_acting(tools[call.name]) > 0

    def _with_units_checked(self, written: Call) -> Call:
        """A weak model gives a number to the first parameter that takes one, on a form too, but not backwards."""
        keys = self._plan.request.allowed[written.name].parameters["properties"]
        moved = replace(written, arguments=self._plan.mentions.by_units(written.arguments, keys))
        if not self._aids.arguments or moved == written or not self._is_valid(moved):
            return written
        return self._amend(written, moved) if self._model.is_clearly_better(moved, written) else written

    def _with_arguments_checked(self, written: Call, values: ValueEvidence, after: Sequence[Call]) -> Call:
        """A later call of one tool follows the form of the first, which has been looked at already."""
        if not self._aids.arguments or self.finishes(written) or any(it.name == written.name for it in after):
            return written
        call, chance, settled, nested = values.fields.flat(written), 1.0, dict[str, object](), values.fields.nested
        for line in values.lines:
            options = [(it, replace(call, arguments=line.slot.put(it.value, call.arguments))) for it in line.entries]
            options[1:] = [
                (entry, other)
                for entry, other in options[1:]
                if self._is_valid(nested(other)) and values.is_free(entry.value, settled)
            ]
            if values.must_keep_a_value(line.slot, call):
                options = [(entry, other) for entry, other in options if entry.value is not None]
            if len(options) > 1 and not values.is_worked_out(line):
                features = [values.features(line, entry, settled) for entry, _ in options]
                chances = self._weigh("arguments", [nested(other) for _, other in options], features)
                best = values.preferred(line.slot, options, chances)
                call, chance = options[best][1], chance * chances[best]
            settled[line.slot.key] = call.arguments.get(line.slot.key)
        self._chances["arguments"] = chance
        return self._amend(written, nested(call), chance) if call != values.fields.flat(written) else written

    def _amend(self, written: Call, call: Call, chance: float | None = None) -> Call:
        reason = f"the model finds {call.arguments} likelier than its draft, {written.arguments}"
        self._trace.decisions.append(Decision("amend", reason, call.name, chance))
        return call

    def _is_valid(self, call: Call) -> bool:
        checked = self._plan.request.allowed.check(call.name, call.arguments)
        return isinstance(checked, Call) and checked.arguments == call.arguments

    def _is_due(self, call: Call, draft: Draft, values: ValueEvidence, agenda: Agenda) -> bool:
        done = self.done
        if attempts := [past for past in self._exchange.past_calls if identity(past.call) == identity(call)]:
            again = not self.sent and is_worth_repeating(self._plan, self._model, attempts[-1])
            return self._decide(call, again, "its result may change" if again else "its result is known")
        if not done:
            is_open = self._is_in_question(self._plan.request.tools[call.name])
            return self._is_due_first(call, values) if is_open else self._decide(call, True)
        if self._aids.how_many and self._gist(call) in map(self._gist, [*done, *self._amended]):
            return self._decide(call, False, "the reply holds it already")
        if not self._aids.how_many or len(done) >= MOST_WEIGHED:
            return self._decide(call, True)
        after = agenda.calls if agenda.plan else self.sent
        features = self._evidence.for_next_call(call, draft, done, after, agenda.plan)
        due = self._chance("next_call", call, features)
        self._chances["due"] = due
        tool = self._plan.request.tools[call.name]
        if due > 0.5 and self.is_only_mentioned(tool):
            return False
        if due > 0.5 and self._is_reluctant(call, draft, after) and self._acts(call):
            return self._decide(call, False, "the model would hardly have repeated this action")
        if due > 0.5 and self._plan.thread.is_revived_by(call, done) and self._acts(call):
            return self._decide(call, False, "it goes back to a request that the user has left")
        if due > 0.5 and self._lacks_a_value(call, values):
            return False
        enough = _ENOUGH_TO_ADD_AN_ACTION if self._acts(call) else 0.5
        return self._decide(call, due > enough, "how much more of the request it explains", due)

    def _lacks_a_value(self, call: Call, values: ValueEvidence) -> bool:
        """An action that follows a lookup may not make up what would have been asked for without that lookup."""
        if not self._asks_whether or not self._acts(call) or any(map(self._acts, self.made)):
            return False
        reasons = self._evidence.against_first_call(values.fields.flat(call), values, backwards=False)
        unsaid = [(it, signs) for it, signs in reasons if it.name == "missing" and not signs["missing.said"]]
        due, *against = self._chances_with(unsaid)
        if due > 0.5:
            return False
        self.missing = self._wording_of(unsaid[against.index(max(against))][0], values)
        return not self._decide(call, False, _REASONS["missing"], due)

    def _gist(self, call: CallLike) -> tuple[str, str]:
        """A model that is made to go on may write a call again with a list of choices in another order."""
        tools, arguments = self._plan.request.tools, dict(call.arguments)
        for slot in slots_of(tools[call.name]) if call.name in tools else ():
            if slot.item_choices and isinstance(items := arguments.get(slot.key), list):
                arguments[slot.key] = sorted(items, key=str)
        return identity(Call(call.name, arguments))

    def _is_reluctant(self, call: Call, draft: Draft, after: Sequence[Call]) -> bool:
        """Made to write one more call, a model finds a use for any value that is left over."""
        again = any(sent.name == call.name for sent in after)
        return again and (draft.probability or 1.0) < _HARDLY and self._model.of_going_on(after) < 0

    def _is_due_first(self, call: Call, values: ValueEvidence) -> bool:
        reasons = self._reasons_against(call, values)
        reason = self._objection_to(call, reasons) or self._stand_in(call, values, reasons)
        if reason and reason.name == "missing" and not self.missing:
            self.missing = self._wording_of(reason, values)
        return reason is None and self._decide(call, True, "the conversation asks for it", self._chances["due"])

    def _stand_in(self, call: Call, values: ValueEvidence, reasons: Sequence[tuple[Call, Features]]) -> Call | None:
        """The reason that a value is missing after all, where the call probably has other words in its place."""
        score = partial(self._plan.settings.weights.score, "first_call")
        odds = {reason.arguments["key"]: score(signs) for reason, signs in reasons if reason.name == "missing"}
        if not (missing := GivenEvidence(self._plan, self._model, values, call).against(odds)):
            return None
        given, *against = self._weigh("given", [call, *(it for it, _ in missing)], [{}, *(it for _, it in missing)])
        if given > _ENOUGH_TO_BE_GIVEN:
            return None
        self.objection = self.objection or "missing"
        self._decide(call, False, _REASONS["missing"], given)
        return missing[against.index(max(against))][0]

    def _wording_of(self, missing: Call, values: ValueEvidence) -> str:
        slot = next(it for it in slots_of(values.fields.tool) if it.key == missing.arguments["key"])
        return slot.description or slot.label

    def _reasons_against(self, call: Call, values: ValueEvidence) -> list[tuple[Call, Features]]:
        """To ask backwards reads the request three more times, which a lookup that is hardly in doubt is spared."""
        no_order = self._evidence.against_an_order(self._plan.request.tools[call.name])
        if values.is_plain:
            return no_order
        reasons = partial(self._evidence.against_first_call, values.fields.flat(call), values)
        if not self._acts(call):
            at_first = reasons(backwards=False) + no_order
            if self._chances_with(at_first)[0] > _BEYOND_DOUBT:
                return at_first
        return reasons(backwards=True) + no_order

    def _chances_with(self, reasons: Sequence[tuple[Call, Features]]) -> list[float]:
        """Of the call, and of each reason against it. They are not recorded in the trace."""
        return self._plan.settings.weights.chances("first_call", [{}, *(it for _, it in reasons)])

    def _objection_to(self, call: Call, reasons: Sequence[tuple[Call, Features]]) -> Call | None:
        """The likeliest reason against the call, unless the call is likely enough."""
        due, *against = self._weigh("first_call", [call, *(it for it, _ in reasons)], [{}, *(it for _, it in reasons)])
        self._chances["due"] = due
        if due > self._enough(self._plan.request.tools[call.name]):
            return None
        reason = reasons[against.index(max(against))][0]
        is_unrelated = reason.name == "unrelated" and due < _SURELY_NOT
        self.is_unrelated = is_unrelated and (self.is_unrelated or not self.objection)
        if self._is_worth_asking(self._plan.request.tools[call.name], due, reason):
            self.maybe_wanted = call
        self.objection = self.objection or reason.name
        self._decide(call, False, _REASONS.get(reason.name, f"the message is not an order: {reason.name}"), due)
        return reason

    def _is_worth_asking(self, tool: ToolSpec, due: float, reason: Call) -> bool:
        """A question about an action is better served by a lookup or an answer."""
        is_first = not self.objection and not self.made and self._plan.request.mode == "auto"
        in_doubt = due > _ENOUGH_TO_ASK and reason.name in (*NO_ORDERS, "answered") and reason.name != "question"
        return is_first and in_doubt and self._model.of_acting(tool) > 0

    def _enough(self, tool: ToolSpec) -> float:
        return _ENOUGH_TO_ACT if self._model.of_acting(tool) > 0 else _ENOUGH_TO_LOOK_UP

    def _weigh(self, question: str, options: Sequence[Call], features: Sequence[Features]) -> list[float]:
        self._trace.weighings.append(Weighing(question, [(it.name, it.arguments) for it in options], features))
        return self._plan.settings.weights.chances(question, features)

    def _chance(self, question: str, call: Call, features: Features) -> float:
        return self._weigh(question, [call], [features, {}])[0]

    def _decide(self, call: Call, accepted: bool, reason: str = "the model wrote it", due: float | None = None) -> bool:
        sure = due if accepted or due is None else 1 - due
        self._trace.decisions.append(Decision("call" if accepted else "withhold", reason, call.name, sure))
        return accepted
