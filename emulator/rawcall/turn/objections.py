"""Whether a led model's call is wanted at all, and why not."""

from collections.abc import Collection, Sequence
from functools import partial

from rawcall.aids.dictations import takes_own_words
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import stance_towards
from rawcall.turn.dictation import Dictated, dictated_in
from rawcall.turn.evidence.context import MessageContext, Reasons
from rawcall.turn.evidence.first_call import FirstCallEvidence
from rawcall.turn.evidence.given import GivenEvidence
from rawcall.turn.evidence.order import NO_ORDERS, OrderEvidence
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.screening import Objection, Screening
from rawcall.turn.substitutes import beyond_its_limits, limits_in_signs, stands_for_what_was_not_found
from rawcall.turn.value_question import Lack
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

ENOUGH_TO_ASK = 0.3  # whether an action is wanted
SURELY_NOT, _BEYOND_DOUBT = 0.1, 0.8  # the chance that a call is due
_ENOUGH_TO_ACT, ENOUGH_TO_LOOK_UP = 2 / 3, 0.4  # a needless lookup does little harm
_LIKELY_AN_ORDER = 0.4  # for an action to be offered, though the message may ask about it or be beside it
_ENOUGH_TO_BE_GIVEN = 0.5  # the chance that no required value is a stand-in
_MAY_BE_UNANSWERED, _SURELY_UNANSWERED = 0.3, 0.75
_LONGEST_NAME = 4  # words
_REASONS = {
    "unrelated": "the tool does not serve the request",
    "missing": "a required value was not given",
    "answered": "an earlier result holds the answer",
}


class Objections:
    def __init__(self, context: MessageContext, weigher: EvidenceWeigher, screening: Screening) -> None:
        plan = context.plan
        self._plan, self._model, self._context, self._weigher = plan, context.model, context, weigher
        self._order, self._first_call = OrderEvidence(context), FirstCallEvidence(context)
        self._screening, self.asking, self.progress = screening, screening.asking, screening.progress
        forced = plan.request.mode == "required" and len(plan.request.allowed) == 1
        self._asks_whether = plan.settings.aids.whether and not forced
        self.dictated: Dictated | None = None
        self.prerequisites = screening.prerequisites
        self.first = ""  # why the first draft was withheld
        self.is_unrelated = False  # whether the request is surely beside every tool that was tried
        self.was_close = False  # whether the first draft was an action that may have been wanted all the same
        self.missing: Lack | None = None  # what to ask the user for
        self.also_missing: Lack | None = None  # the same, where the first tool was found to be beside the request
        self.long_shots: list[ToolSpec] = []  # lookups that are tried for a question about an action, on a stray word
        self._is_described = False  # the message tells an entry by its day or time, so that a lookup can find its id
        self._unsaid: list[Call] = []  # the required values of a first call that nobody has said

    def find_dictation(self) -> Dictated | None:
        if self._asks_whether and not self.progress.settled.entry:
            self.dictated = self.progress.settled.dictated or dictated_in(self._plan, self._model, self._weigher)
        return self.dictated

    @property
    def dictated_keys(self) -> list[str]:
        return self.dictated.keys_given if self.dictated else []

    def find_prerequisites(self, ranked: Sequence[ToolSpec]) -> None:
        if self._asks_whether and not (self.progress.settled.entry or self.progress.has_acted):
            self.prerequisites.find_among(ranked, self._may_be_ordered)

    def _may_be_ordered(self, action: ToolSpec) -> bool:
        """A weak model hears a prohibition in an "unless", so that reading does not count here."""
        if stance_towards(action, self._plan.exchanges[-1].request).has_an_order:
            return True
        reasons = [it for it in self._order.against(action) if it[0].name != "prohibition"]
        return self._chances_with(reasons)[0] > ENOUGH_TO_ASK

    def is_only_mentioned(self, tool: ToolSpec) -> bool:
        """Where the message is no order, nothing need be drafted. Nor may an action slip in behind a lookup."""
        if not self._is_in_question(tool) or any(call.name == tool.name for call in self.progress.made):
            return False
        if self.dictated:
            return tool is not self.dictated.tool and self._heeds(tool, Objection("unrelated", "it is only dictated"))
        acts, screening = self._model.of_acting(tool) > 0, self._screening
        if self._heeds(tool, screening.as_pasted(tool) or (screening.as_waiting(tool) if acts else None)):
            return True
        if not acts and (self.progress.made or tool is self.prerequisites.wanted):
            return False
        reasons = self._order.against(tool)
        due, *against = self._chances_with(reasons)
        enough = self._enough(tool) if acts else SURELY_NOT  # a lookup's draft tells more
        if due > enough or self._is_worth_asking(tool, due, reasons[against.index(max(against))][0]):
            if self.progress.made and due <= self._enough(tool):
                self.asking.unclear.add(tool.name)
            is_screened = acts and not self._plan.thread.has_proposed(tool)
            return is_screened and self._heeds(tool, screening.as_an_action(tool))
        return self._objection_to(Call(tool.name, {}), reasons) is not None

    def _heeds(self, tool: ToolSpec, objection: Objection | None) -> bool:
        if objection is None:
            return False
        if not self.first:
            self.first, self.is_unrelated = objection.kind, objection.kind == "unrelated"
        return not self._weigher.decide(Call(tool.name, {}), False, objection.reason, 1 - objection.chance)

    def _is_in_question(self, tool: ToolSpec) -> bool:
        is_settled = tool is self.progress.settled.tool and (
            self.progress.settled.is_due or bool(self.progress.settled.entry)
        )
        return self._asks_whether and not is_settled

    def is_due_first(self, call: Call, values: ValueEvidence, given: Collection[str]) -> bool:
        """For a request's first call. No value is missing under the `given` keys."""
        self._unsaid = []
        if not self._is_in_question(self._plan.request.tools[call.name]):
            return self._weigher.decide(call, True)
        texts = self.dictated_keys
        reasons = [
            it for it in self._reasons_against(call, values) if it[0].arguments.get("key") not in (*given, *texts)
        ]
        is_first = not self.first
        if not (reason := self._objection_to(call, reasons)):
            score = partial(self._plan.settings.weights.score, "first_call")
            odds = {it.arguments["key"]: score(signs) for it, signs in reasons if it.name == "missing"}
            evidence = GivenEvidence(self._plan, self._model, values, call, odds)
            reason = self._stand_in(call, evidence, texts) or self._unanswered(call, evidence, (*given, *texts))
        if is_first and self.first == "unrelated":
            lacks = (it for it in reasons if it[0].name == "missing" and self._chances_with([it])[1] > 0.5)
            self.also_missing = next((_lack_in(it, values) for it, _ in lacks), None)
        self._unsaid = [it for it, _ in _for_unsaid_values(reasons)]
        if reason and reason.name == "missing" and not self.missing:
            self.missing = self._first_lack(reason, reasons, values)
        return reason is None and self._weigher.decide(
            call, True, "the conversation asks for it", self.progress.chances["due"]
        )

    def _first_lack(self, reason: Call, reasons: Reasons, values: ValueEvidence) -> Lack:
        """Of several, a text is asked for last. Whatever the user answers would be taken for it."""
        lacks = [
            _lack_in(it, values)
            for it, signs in _for_unsaid_values(reasons)
            if self._chances_with([(it, signs)])[1] > 0.5
        ]
        return min([_lack_in(reason, values), *lacks], key=lambda it: takes_own_words(it.slot))

    def has_made_up_a_name(self, call: Call, values: ValueEvidence, confidence: float) -> bool:
        """For a first call that was found due. Where hardly any hope rests on it, an unsaid name is asked for."""
        arguments = values.fields.flat(call).arguments
        names = [it for it in self._unsaid if _is_a_name(arguments.get(it.arguments["key"]))]
        if confidence >= SURELY_NOT or not names:
            return False
        self.first, self.missing = self.first or "missing", self.missing or _lack_in(names[0], values)
        return not self._weigher.decide(call, False, _REASONS["missing"], confidence)

    def is_far_fetched(self, call: Call, confidence: float) -> bool:
        """For a first call that was found due. A weak model can make a lookup of any message, above all in a chat."""
        plan, intents = self._plan, self._context.intents
        is_asked_for = plan.thread.consent.is_given or plan.thread.has_proposed(plan.request.tools[call.name])
        least = SURELY_NOT if self._context.replying else SURELY_NOT / 2
        if confidence >= least or is_asked_for or self._is_described or self.progress.acts(call):
            return False
        if not (self._asks_whether and plan.request.mode == "auto"):
            return False
        if not (self.first or (self._context.replying and (intents.is_a_statement or intents.is_a_question))):
            self.asking.maybe_wanted = call
        self.first = self.first or "unrelated"
        return not self._weigher.decide(call, False, "it is most likely not the call that is wanted", confidence)

    def has_a_substitute(self, call: Call) -> bool:
        if not self._asks_whether or not self.progress.acts(call):
            return False
        if stands_for_what_was_not_found(call, self._plan):
            return not self._weigher.decide(call, False, "the lookup found nothing to act on")
        tool = self._plan.request.tools[call.name]
        if self.missing and self.missing.tool.name == tool.name and self.progress.sent and not self.progress.has_acted:
            return not self._weigher.decide(call, False, "a value that it lacks is still being looked up")
        is_a_step = self.prerequisites.adjustments.of(tool)  # the limits are for the sum
        if self.progress.has_acted or is_a_step or not (slot := beyond_its_limits(call, self._plan, self._model)):
            return False
        self.first, self.missing = self.first or "missing", Lack(tool, slot, limits_in_signs(slot))
        return not self._weigher.decide(call, False, "the value that was asked for is beyond the parameter's limits")

    def needs_another_value(self, action: Call, slot: Slot, reason: str) -> bool:
        self.first, self.missing = self.first or "missing", Lack(self._plan.request.tools[action.name], slot)
        return not self._weigher.decide(action, False, reason)

    def lacks_a_value(self, call: Call, values: ValueEvidence) -> bool:
        """An action that follows other tools' calls may not make up what would have been asked for without them."""
        is_again = self.progress.has_acted and any(it.name == call.name for it in self.progress.made)
        if not self._asks_whether or not self.progress.acts(call) or is_again:
            return False
        reasons = self._first_call.against(values.fields.flat(call), values, False, backwards=False)
        unsaid = _for_unsaid_values(reasons)
        due, *against = self._chances_with(unsaid)
        if due > 0.5:
            return False
        self.missing = _lack_in(unsaid[against.index(max(against))][0], values)
        return not self._weigher.decide(call, False, _REASONS["missing"], due)

    def _stand_in(self, call: Call, evidence: GivenEvidence, exempt: Sequence[str]) -> Call | None:
        """The reason that a value is missing after all, where the call probably has other words in its place."""
        if not (missing := evidence.against(exempt)):
            return None
        given, *against = self._weigher.chances(
            "given", [call, *(it for it, _ in missing)], [{}, *(it for _, it in missing)]
        )
        self.progress.chances["given"] = given
        if given > _ENOUGH_TO_BE_GIVEN:
            return None
        self.first = self.first or "missing"
        self._weigher.decide(call, False, _REASONS["missing"], given)
        reason, signs = missing[against.index(max(against))]
        self._is_described = "moment_for_an_id" in signs
        return reason

    def _unanswered(self, call: Call, evidence: GivenEvidence, exempt: Sequence[str]) -> Call | None:
        """The same for the value that we have just asked for. An action in doubt needs a yes instead."""
        lack = self._context.in_thread.asked_for(self._plan.request.tools[call.name])
        if not lack or lack.slot.key in exempt or not (features := evidence.against_an_answer(lack)):
            return None
        chance = self._weigher.chance("unanswered", call, features)
        if chance <= _SURELY_UNANSWERED or self._plan.thread.was_asked_twice or features["carried"]:
            if chance > _MAY_BE_UNANSWERED:
                self.asking.unclear.add(call.name)
            return None
        self.first = self.first or "missing"
        self._weigher.decide(call, False, "the reply does not give the value that we asked for", 1 - chance)
        return Call("missing", {"key": lack.slot.key})

    def _reasons_against(self, call: Call, values: ValueEvidence) -> Reasons:
        """To ask backwards reads the request three more times, which a lookup that is hardly in doubt is spared."""
        tool = self._plan.request.tools[call.name]
        reasons = partial(self._first_call.against, values.fields.flat(call), values, bool(self.first))
        is_surely_wanted = self.dictated or tool is self.prerequisites.wanted or tool.name in self.progress.ordered
        if is_surely_wanted:
            return [] if values.is_plain else [it for it in reasons(backwards=True) if it[0].name == "missing"]
        no_order = self._order.after_the_draft(self._order.against(tool), call)
        if values.is_plain:
            return no_order
        if not self.progress.acts(call):
            at_first = reasons(backwards=False) + no_order
            if self._chances_with(at_first)[0] > _BEYOND_DOUBT:
                return at_first
        return reasons(backwards=True) + no_order

    def _chances_with(self, reasons: Reasons) -> list[float]:
        """Of the call, and of each reason against it. They are not recorded in the trace."""
        return self._plan.settings.weights.chances("first_call", [{}, *(it for _, it in reasons)])

    def _objection_to(self, call: Call, reasons: Reasons) -> Call | None:
        """The likeliest reason against the call, unless the call is likely enough."""
        due, *against = self._weigher.chances(
            "first_call", [call, *(it for it, _ in reasons)], [{}, *(it for _, it in reasons)]
        )
        self.progress.chances["due"] = due
        if due > self._enough(self._plan.request.tools[call.name]):
            return None
        reason = reasons[against.index(max(against))][0]
        is_unrelated = reason.name == "unrelated" and due < SURELY_NOT
        self.is_unrelated = is_unrelated and (self.is_unrelated or not self.first)
        if self._is_worth_asking(self._plan.request.tools[call.name], due, reason):
            self.asking.maybe_wanted = call
        if not self.first and reason.name in ("prohibition", "report", "answered"):
            self.was_close = due > SURELY_NOT and self.progress.acts(call)
        self.first = self.first or reason.name
        self._weigher.decide(call, False, _REASONS.get(reason.name, f"the message is not an order: {reason.name}"), due)
        return reason

    def _is_worth_asking(self, tool: ToolSpec, due: float, reason: Call) -> bool:
        """A question about an action is better served by a lookup or an answer, unless it may well be an order."""
        is_first = not self.first and self.progress.may_ask and self._plan.request.mode == "auto"
        may_correct = self._plan.thread.has_proposed(tool) and self._plan.mentions.has_new_value  # as "No, 45" does
        is_no_order = reason.name in (*NO_ORDERS, "answered") and reason.name != "question"
        may_repeat = reason.name == "report" and self._context.may_repeat(tool)
        in_doubt = is_no_order and (due > ENOUGH_TO_ASK or may_correct or may_repeat)
        in_doubt |= reason.name in ("question", "unrelated") and due > _LIKELY_AN_ORDER
        in_doubt |= reason.name in NO_ORDERS and due > SURELY_NOT and self._context.intents.is_foreign
        return is_first and in_doubt and self._model.of_acting(tool) > 0

    def _enough(self, tool: ToolSpec) -> float:
        if tool in self.long_shots:
            return _BEYOND_DOUBT
        return _ENOUGH_TO_ACT if self._model.of_acting(tool) > 0 else ENOUGH_TO_LOOK_UP


def _for_unsaid_values(reasons: Reasons) -> Reasons:
    return [(it, signs) for it, signs in reasons if it.name == "missing" and not signs["missing.said"]]


def _lack_in(missing: Call, values: ValueEvidence) -> Lack:
    tool = values.fields.tool
    return Lack(tool, next(it for it in slots_of(tool) if it.key == missing.arguments["key"]))


def _is_a_name(value: object) -> bool:
    return isinstance(value, str) and value[:1].isupper() and len(value.split()) <= _LONGEST_NAME
