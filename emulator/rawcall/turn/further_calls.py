"""Whether a call is due where the request has had one already."""

from collections.abc import Sequence
from dataclasses import replace

from rawcall.aids.slots import slots_of
from rawcall.turn.agenda import Agenda
from rawcall.turn.asides import chance_of_an_order
from rawcall.turn.asking import ENOUGH_TO_ADD_AN_ACTION, SURE_ENOUGH, Asking
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.next_call import NextCallEvidence
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.exchanges import identity
from rawcall.turn.objections import ENOUGH_TO_ASK, ENOUGH_TO_LOOK_UP, SURELY_NOT, Objections
from rawcall.turn.orders import Orders
from rawcall.turn.picking import Pick
from rawcall.turn.revision import Revision
from rawcall.turn.runner import Runner
from rawcall.turn.selections import selected_for
from rawcall.turn.steps import Draft
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_templates.dialects import CallLike

MOST_WEIGHED = 8  # calls of one request; a longer list is the model's to go on with
HARDLY = 0.2  # the probability of a draft, or of a reading
_SURELY_AN_ORDER = 0.8  # a clause with another verb than the tool's, by itself


class FurtherCalls:
    def __init__(
        self,
        runner: Runner,
        context: MessageContext,
        weigher: EvidenceWeigher,
        *,
        objections: Objections,
        orders: Orders,
        asking: Asking,
        revision: Revision,
    ) -> None:
        self._runner, self._plan, self._model, self._weigher = runner, runner.plan, context.model, weigher
        self._objections, self._orders, self._asking, self._revision = objections, orders, asking, revision
        self._aids, self._progress = self._plan.settings.aids, objections.progress
        self._sent, self._chances, self._acts = self._progress.sent, self._progress.chances, self._progress.acts
        self._evidence = NextCallEvidence(self._plan, self._model, context.intents)
        self._amended: list[Call] = []  # drafts that went out changed; the model tends to write them again
        self.has_entries_left = False  # the request wants the latest call for further entries of a list

    def follow(self, call: Call, written: Call, pick: Pick | None) -> None:
        """Takes note of a call that goes out, and of its draft."""
        self.has_entries_left = pick is not None and pick.has_more
        self._amended += [written] * (call != written and not pick)

    def is_due(self, call: Call, draft: Draft, values: ValueEvidence, agenda: Agenda, pick: Pick | None) -> bool:
        done = self._progress.done
        if self._aids.how_many and self._gist(call) in map(self._gist, [*done, *self._amended]):
            return self._weigher.decide(call, False, "the reply holds it already")
        if not self._aids.how_many or len(done) >= MOST_WEIGHED:
            return self._weigher.decide(call, True)
        selected = selected_for(call, self._plan, self._model) if self._acts(call) and not pick else None
        if (pick and pick.is_spare) or (selected and not selected.holds(call) and call.name == done[0].name):
            return self._weigher.decide(call, False, "the request is about another entry")
        if pick and pick.is_chosen:
            return not self._objections.lacks_a_value(call, values) and self._weigher.decide(
                call, True, "the user has chosen it"
            )
        if not pick and (as_ordered := self._orders.is_due(call, draft, agenda)) is not None:
            return as_ordered
        after = agenda.calls if agenda.plan else self._sent
        both = self._revision.chance_as_well([call], after if agenda.plan else done, agenda.plan or self._plan)
        if both is not None and both < (SURE_ENOUGH if self._acts(call) else SURELY_NOT):
            return self._weigher.decide(call, False, "the request has settled on another value", both)
        features = self._evidence.features(call, draft, done, after, agenda.plan, pick)
        due = self._weigher.chance("next_call", call, features)
        listed = 1.0 if self.has_entries_left and call.name == done[-1].name else both or 0.0
        if (is_listed := listed > 0.5) and not self._acts(call):  # an action has to be due on its own evidence as well
            due = max(due, (due + listed) / 2)
        elif both is not None and not is_listed and self._acts(call):  # it is at most offered
            due = min(due, ENOUGH_TO_ADD_AN_ACTION)
        tool = self._plan.request.tools[call.name]
        if tool in self._objections.prerequisites.actions and all(it.name != call.name for it in done):
            due = 1.0  # it only waited for the lookup
        due = self._chances["due"] = min(due, ENOUGH_TO_ADD_AN_ACTION) if self._orders.needs_a_yes(call) else due
        if due > 0.5 and self._objections.is_only_mentioned(tool):
            return False
        if due > 0.5 and not is_listed and self._is_reluctant(call, draft, after) and self._acts(call):
            return self._weigher.decide(call, False, "the model would hardly have repeated this action")
        if due > 0.5 and self._plan.thread.is_revived_by(call, done) and self._acts(call):
            return self._weigher.decide(call, False, "it goes back to a request that the user has left")
        if due > 0.5 and (
            self._objections.lacks_a_value(call, values) or (not pick and self._is_from_an_aside(call, draft))
        ):
            return False
        return self._weigher.decide(
            call, self._is_enough(call, due, listed, pick), "how much more of the request it explains", due
        )

    def _is_from_an_aside(self, call: Call, draft: Draft) -> bool:
        """For an action that is repeated with values from a clause which has a verb of its own."""
        if not (self._asking.may_ask and self._acts(call)):
            return False
        chance = chance_of_an_order(replace(draft, calls=[call]), self._progress.done, self._plan, self._runner)
        if chance > _SURELY_AN_ORDER:
            return False
        self._asking.offer_as_well(call, None)
        return not self._weigher.decide(call, False, "its values are from a clause that may not order it", chance)

    def _is_enough(self, call: Call, due: float, listed: float, pick: Pick | None) -> bool:
        """An action that falls a little short is offered to the user."""
        if not self._acts(call):  # after results, an answer that lacks a lookup is made up
            return due > (0.5 if self._sent else ENOUGH_TO_LOOK_UP)
        if due > ENOUGH_TO_ADD_AN_ACTION - max(listed - 0.5, 0) / 2:
            return True
        if pick and not self._progress.has_acted and due > ENOUGH_TO_ASK:
            self._asking.offer(call, pick)
        elif max(due, listed) > 0.5:
            self._asking.offer_as_well(call, pick)
        return False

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
        return again and (draft.probability or 1.0) < HARDLY and self._model.of_going_on(after) < 0
