"""What becomes of a led model's draft: whether its call is due, is withheld, or is put to the user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from rawcall.aids.rivals import is_same
from rawcall.aids.slots import slots_of
from rawcall.aids.weights import Features
from rawcall.reply import Trace
from rawcall.turn.agenda import Agenda
from rawcall.turn.asking import ENOUGH_TO_ADD_AN_ACTION, SURE_ENOUGH, SURELY_MEANT, Asking
from rawcall.turn.confidence_evidence import for_confidence
from rawcall.turn.evidence import NO_ORDERS, Evidence
from rawcall.turn.exchanges import identity
from rawcall.turn.given_evidence import GivenEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.mending import mended
from rawcall.turn.next_call_evidence import NextCallEvidence
from rawcall.turn.picking import Pick
from rawcall.turn.ranking import rank
from rawcall.turn.repeats import is_worth_repeating
from rawcall.turn.revision import Revision
from rawcall.turn.runner import Runner
from rawcall.turn.steps import Draft
from rawcall.turn.value_evidence import ValueEvidence
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

MOST_WEIGHED = 8  # calls of one request; a longer list is the model's to go on with
_ENOUGH_TO_ACT, _ENOUGH_TO_LOOK_UP = 0.625, 0.4  # a needless lookup does little harm
_ENOUGH_TO_BE_GIVEN = 0.5  # the chance that no required value is a stand-in
_MAY_ONLY_LOOK = 0.25  # the chance that a message wants no action, but to be shown something
_MAY_ONLY_REMARK = 0.3  # the chance that it tells of a plan or a thought, or quotes a text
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
    entry: str = ""  # of a list, which the user has chosen for this tool


class Choices:
    def __init__(self, runner: Runner, model: Likelihoods, evidence: Evidence, trace: Trace, settled: Settled) -> None:
        self._runner, self._plan, self._model = runner, runner.plan, model
        self._weigher = EvidenceWeigher(self._plan.settings.weights, trace)
        self._revision = Revision(self._plan, model, self._weigher)
        self._aids, self._exchange = self._plan.settings.aids, self._plan.exchanges[-1]
        self._evidence, self._settled = evidence, settled
        self._chances: dict[str, float] = {}  # of the choices behind the latest call, by question
        forced = self._plan.request.mode == "required" and len(self._plan.request.allowed) == 1
        self._asks_whether = self._aids.whether and not forced
        self._amended: list[Call] = []  # drafts that went out changed; the model tends to write them again
        self._only_touched_on: dict[str, bool] = {}  # by action
        self._next_calls = NextCallEvidence(self._plan, model, evidence.intents)
        self.asking = Asking(self._plan, model, evidence.in_thread, self._weigher)
        self.runners_up: list[ToolSpec] = []  # the other tools that were weighed, best first
        self.sent: list[Call] = []
        self.withheld: list[Call] = []
        self.objection = ""  # why the first draft was withheld
        self.is_unrelated = False  # whether the request is surely beside every tool that was tried
        self.missing = ""  # what to ask the user for
        self._pick: Pick | None = None  # the latest draft's
        self.has_entries_left = False  # the request wants the latest call for further entries of a list

    @property
    def made(self) -> list[CallLike]:
        """The calls since the request, in earlier replies and in this one."""
        return [*(past.call for past in self._exchange.past_calls), *self.sent]

    @property
    def done(self) -> list[CallLike]:
        """Those of them that serve the request. One that failed serves nothing."""
        return [*(past.call for past in self._exchange.past_calls if past.has_served), *self.sent]

    @property
    def _has_acted(self) -> bool:
        return any(map(self._acts, self.made))

    @property
    def has_values_left(self) -> bool:
        """Whether the request lists more values for a tool than its calls have used."""
        names = dict.fromkeys(it.name for it in self.done)
        left = (self._revision.values_left(self.done, name, self._plan) for name in names)
        return any(chance > 0.5 for *_, chance in chain.from_iterable(left))

    def entry_of(self, call: Call) -> str:
        """In words, if it is for an entry of a list. The user may never have seen its id."""
        return self._revision.picked.get(call.name, "")

    def finishes(self, call: Call) -> bool:
        return any(tool.name == call.name for tool in self._plan.retrieval.finishers)

    def tool(self) -> ToolSpec:
        if self._settled.tool:
            self._chances["tool"] = self._settled.chance
            return self._settled.tool
        ranking = rank(self._plan, self._model, self._evidence, self._weigher)
        (best, *self.runners_up), self._chances["tool"] = ranking.tools, ranking.chance
        if ranking.among_siblings < SURELY_MEANT:
            self.asking.unclear.add(best.name)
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
            if self.made and due <= self._enough(tool):
                self.asking.unclear.add(tool.name)
            if self._model.of_acting(tool) <= 0 or self._plan.thread.has_proposed(tool):
                return False
            if tool.name not in self._only_touched_on:
                self._only_touched_on[tool.name] = self._is_a_remark(tool) or self._only_wants_a_look(tool)
            return self._only_touched_on[tool.name]
        return self._objection_to(Call(tool.name, {}), reasons) is not None

    def _only_wants_a_look(self, action: ToolSpec) -> bool:
        """Where that is in doubt, or no lookup could serve instead, the action is drafted and put to the user."""
        call, features = Call(action.name, {}), self._evidence.for_a_look(action)
        if (chance := self._weigher.chance("look", call, features)) > _MAY_ONLY_LOOK:
            self.asking.unclear.add(action.name)
        is_served_by_a_lookup = chance > 0.5 and (features["has_lookup"] or self.made)
        if not (is_served_by_a_lookup or (chance > _MAY_ONLY_LOOK and (self._has_acted or self.sent))):
            return False
        self.objection = self.objection or "question"
        return not self._weigher.decide(call, False, "the message only asks to see something", 1 - chance)

    def _is_a_remark(self, action: ToolSpec) -> bool:
        """Where that is in doubt, the action is drafted and put to the user."""
        call, features = Call(action.name, {}), self._evidence.for_a_remark(action)
        chance = self._weigher.chance("remark", call, features) if features else 0.0
        if chance > _MAY_ONLY_REMARK:
            self.asking.unclear.add(action.name)
        if chance <= (_MAY_ONLY_REMARK if self._has_acted else _BEYOND_DOUBT):
            return False
        is_about_a_text = features["only_quoted"] or features["named_in_quote"]
        self.is_unrelated = bool(is_about_a_text) and not self.objection
        self.objection = self.objection or ("unrelated" if is_about_a_text else "report")
        return not self._weigher.decide(call, False, "the message only remarks on this action", 1 - chance)

    def _is_in_question(self, tool: ToolSpec) -> bool:
        is_settled = tool is self._settled.tool and (self._settled.is_due or bool(self._settled.entry))
        return self._asks_whether and not is_settled

    def calls_from(self, draft: Draft, insisting: bool, agenda: Agenda) -> list[tuple[Call, float]]:
        """The draft's first call with its confidence, or nothing where it is withheld."""
        written, plan = draft.calls[0], agenda.plan or self._plan
        call = self._revision.with_units_checked(written) if self._aids.arguments else written
        chosen = self._settled.entry if self._settled.tool and self._settled.tool.name == call.name else ""
        may_pick = self._aids.arguments and not self.finishes(call)
        pick = self._pick = self._revision.with_its_entry(call, plan, self.done, chosen) if may_pick else None
        call, self._chances["entry"] = (pick.call, pick.chance) if pick else (call, 1.0)
        draft, meant = replace(draft, calls=[call]), 1.0
        evidence_for = partial(ValueEvidence, self._runner, plan, self._model, self._evidence.in_thread, pick)
        values = evidence_for(draft)
        # A later call of one tool follows the form of the first, which has been looked at already.
        is_first = all(it.name != call.name for it in (agenda.calls if agenda.plan else self.sent))
        if self._aids.arguments and is_first and not self.finishes(call):
            call, self._chances["arguments"] = self._revision.by_the_form(call, values)
            if agenda.plan or all(it.name != call.name for it in self.made):
                filled_in, (call, meant) = call, self._revision.as_meant(call, plan)
                self._chances["arguments"] *= meant
                values = values if call == filled_in else evidence_for(replace(draft, calls=[call]))
        required, weigher = insisting or self.finishes(call), self._weigher
        due = (
            weigher.decide(call, True, "a call is required") if required else self._is_due(call, draft, values, agenda)
        )
        sure = due and weigher.chance(
            "confidence", call, for_confidence(self._plan, call, draft, self._chances, values, self.made)
        )
        if not due or (not required and self._is_put_to_the_user(call, sure, meant)):
            self.withheld.append(call)
            return []
        self.sent.append(call)
        self.has_entries_left = pick is not None and pick.has_more
        self._amended += [written] * (call != written and not pick)
        return [(call, sure)]

    def mend(self) -> list[tuple[Call, float]]:
        """A refused call once more, as its error asks. An action needs a yes if more than a spelling changes."""
        if not self._aids.arguments or not (found := mended(self._plan, self._model)):
            return []
        if self._acts(found.call) and not found.is_same_value:
            self.asking.maybe_wanted = found.call
            self._weigher.decide(found.call, False, "the error offers a value that the user did not give")
            return []
        self._weigher.decide(found.call, True, "the error says how to write a value")
        self.sent.append(found.call)
        return [(found.call, self._weigher.chance("confidence", found.call, {"mended": 1.0}))]

    def _is_put_to_the_user(self, call: Call, confidence: float, meant: float) -> bool:
        if self.asking.needs_a_choice(self._pick):
            return True
        if not self._acts(call) or self._has_acted or (self._pick and self._pick.is_chosen):
            return False
        lacked = call.name == self._settled.lacking and call.name not in self._revision.picked
        due = self._chances.get("due", 1.0)
        return self.asking.needs_a_yes(call, confidence=confidence, due=due, meant=meant, lacked_a_value=lacked)

    def _acts(self, call: CallLike) -> bool:
        tools = self._plan.request.tools
        return call.name in tools and self._model.of_acting(tools[call.name]) > 0

    def _is_due(self, call: Call, draft: Draft, values: ValueEvidence, agenda: Agenda) -> bool:
        done = self.done
        if attempts := [past for past in self._exchange.past_calls if identity(past.call) == identity(call)]:
            again = not self.sent and is_worth_repeating(self._plan, self._model, attempts[-1])
            return self._weigher.decide(call, again, "its result may change" if again else "its result is known")
        if not done:
            is_open = self._is_in_question(self._plan.request.tools[call.name])
            return self._is_due_first(call, values) if is_open else self._weigher.decide(call, True)
        if self._aids.how_many and self._gist(call) in map(self._gist, [*done, *self._amended]):
            return self._weigher.decide(call, False, "the reply holds it already")
        if not self._aids.how_many or len(done) >= MOST_WEIGHED:
            return self._weigher.decide(call, True)
        if self._pick and self._pick.is_spare:
            return self._weigher.decide(call, False, "the request is about another entry")
        if self._pick and self._pick.is_chosen:
            return not self._lacks_a_value(call, values) and self._weigher.decide(call, True, "the user has chosen it")
        after = agenda.calls if agenda.plan else self.sent
        left = self._revision.values_left(after if agenda.plan else done, call.name, agenda.plan or self._plan)
        both = max((chance for key, it, chance in left if is_same(it, call.arguments.get(key))), default=None)
        if both is not None and both < (SURE_ENOUGH if self._acts(call) else _SURELY_NOT):
            return self._weigher.decide(call, False, "the request has settled on another value", both)
        features = self._next_calls.features(call, draft, done, after, agenda.plan, self._pick)
        due = self._weigher.chance("next_call", call, features)
        listed = 1.0 if self.has_entries_left and call.name == done[-1].name else both or 0.0
        if (is_listed := listed > 0.5) and not self._acts(call):  # an action has to be due on its own evidence as well
            due = max(due, (due + listed) / 2)
        self._chances["due"] = due
        tool = self._plan.request.tools[call.name]
        if due > 0.5 and self.is_only_mentioned(tool):
            return False
        if due > 0.5 and not is_listed and self._is_reluctant(call, draft, after) and self._acts(call):
            return self._weigher.decide(call, False, "the model would hardly have repeated this action")
        if due > 0.5 and self._plan.thread.is_revived_by(call, done) and self._acts(call):
            return self._weigher.decide(call, False, "it goes back to a request that the user has left")
        if due > 0.5 and self._lacks_a_value(call, values):
            return False
        enough = ENOUGH_TO_ADD_AN_ACTION - max(listed - 0.5, 0) / 2 if self._acts(call) else 0.5
        if _ENOUGH_TO_ASK < due <= enough and self._pick and self._acts(call) and not self._has_acted:
            self.asking.offer(call, self._pick)
        return self._weigher.decide(call, due > enough, "how much more of the request it explains", due)

    def _lacks_a_value(self, call: Call, values: ValueEvidence) -> bool:
        """An action that follows a lookup may not make up what would have been asked for without that lookup."""
        if not self._asks_whether or not self._acts(call) or self._has_acted:
            return False
        reasons = self._evidence.against_first_call(values.fields.flat(call), values, backwards=False)
        unsaid = [(it, signs) for it, signs in reasons if it.name == "missing" and not signs["missing.said"]]
        due, *against = self._chances_with(unsaid)
        if due > 0.5:
            return False
        self.missing = self._wording_of(unsaid[against.index(max(against))][0], values)
        return not self._weigher.decide(call, False, _REASONS["missing"], due)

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
        picked = self._revision.picked_keys if call.name in self._revision.picked else ()
        reasons = [it for it in self._reasons_against(call, values) if it[0].arguments.get("key") not in picked]
        reason = self._objection_to(call, reasons) or self._stand_in(call, values, reasons)
        if reason and reason.name == "missing" and not self.missing:
            self.missing = self._wording_of(reason, values)
        return reason is None and self._weigher.decide(call, True, "the conversation asks for it", self._chances["due"])

    def _stand_in(self, call: Call, values: ValueEvidence, reasons: Sequence[tuple[Call, Features]]) -> Call | None:
        """The reason that a value is missing after all, where the call probably has other words in its place."""
        score = partial(self._plan.settings.weights.score, "first_call")
        odds = {reason.arguments["key"]: score(signs) for reason, signs in reasons if reason.name == "missing"}
        if not (missing := GivenEvidence(self._plan, self._model, values, call).against(odds)):
            return None
        given, *against = self._weigher.chances(
            "given", [call, *(it for it, _ in missing)], [{}, *(it for _, it in missing)]
        )
        self._chances["given"] = given
        if given > _ENOUGH_TO_BE_GIVEN:
            return None
        self.objection = self.objection or "missing"
        self._weigher.decide(call, False, _REASONS["missing"], given)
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
        due, *against = self._weigher.chances(
            "first_call", [call, *(it for it, _ in reasons)], [{}, *(it for _, it in reasons)]
        )
        self._chances["due"] = due
        if due > self._enough(self._plan.request.tools[call.name]):
            return None
        reason = reasons[against.index(max(against))][0]
        is_unrelated = reason.name == "unrelated" and due < _SURELY_NOT
        self.is_unrelated = is_unrelated and (self.is_unrelated or not self.objection)
        if self._is_worth_asking(self._plan.request.tools[call.name], due, reason):
            self.asking.maybe_wanted = call
        self.objection = self.objection or reason.name
        self._weigher.decide(call, False, _REASONS.get(reason.name, f"the message is not an order: {reason.name}"), due)
        return reason

    def _is_worth_asking(self, tool: ToolSpec, due: float, reason: Call) -> bool:
        """A question about an action is better served by a lookup or an answer."""
        is_first = not (self.objection or self.sent or self._has_acted) and self._plan.request.mode == "auto"
        may_correct = self._plan.thread.has_proposed(tool) and self._plan.mentions.has_new_value  # as "No, 45" does
        is_no_order = reason.name in (*NO_ORDERS, "answered") and reason.name != "question"
        in_doubt = is_no_order and (due > _ENOUGH_TO_ASK or may_correct)
        return is_first and in_doubt and self._model.of_acting(tool) > 0

    def _enough(self, tool: ToolSpec) -> float:
        return _ENOUGH_TO_ACT if self._model.of_acting(tool) > 0 else _ENOUGH_TO_LOOK_UP
