"""What becomes of a led model's draft: whether its call is due, is withheld, or is put to the user."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import prod

from rawcall.aids.slots import slots_of
from rawcall.reply import Trace
from rawcall.turn.agenda import Agenda
from rawcall.turn.asking import SURELY_MEANT, Asking
from rawcall.turn.combinations import lookups_left
from rawcall.turn.dictation import with_the_words_kept
from rawcall.turn.evidence.confidence import for_confidence
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.value import ValueEvidence
from rawcall.turn.exchanges import identity
from rawcall.turn.further_calls import HARDLY, FurtherCalls
from rawcall.turn.inquiries import Inquiries
from rawcall.turn.mending import mended
from rawcall.turn.objections import Objections
from rawcall.turn.orders import Orders
from rawcall.turn.picking import Pick
from rawcall.turn.plan import Plan
from rawcall.turn.progress import Settled, TurnProgress
from rawcall.turn.ranking import rank
from rawcall.turn.repeats import is_worth_repeating
from rawcall.turn.revision import Revision
from rawcall.turn.runner import Runner
from rawcall.turn.screening import Screening
from rawcall.turn.selections import agreed_beside, selected_for
from rawcall.turn.steps import Draft
from rawcall.turn.switches import Switched, switched
from rawcall.turn.unserved import Unserved, unserved_in
from rawcall.turn.weigher import EvidenceWeigher
from rawcall.turn.wishes import Wishes
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike


class Choices:
    def __init__(self, runner: Runner, context: MessageContext, trace: Trace, settled: Settled) -> None:
        model = context.model
        self._runner, self._plan, self._model = runner, runner.plan, model
        self._weigher = EvidenceWeigher(self._plan.settings.weights, trace)
        self._revision = Revision(self._plan, model, self._weigher)
        self._wishes = Wishes(self._plan, model, self._weigher)
        self._aids, self._exchange = self._plan.settings.aids, self._plan.exchanges[-1]
        self._context, self._settled = context, settled
        self.progress = TurnProgress(self._plan, model, settled)
        self._sent, self._chances, self._acts = self.progress.sent, self.progress.chances, self.progress.acts
        self.asking = Asking(self._plan, model, context.in_thread, self._weigher)
        self._screening = Screening(context, self._weigher, self.asking, self.progress)
        self.objections = Objections(context, self._weigher, self._screening)
        self.orders = Orders(runner, context, self._weigher, self.objections)
        self.further = FurtherCalls(
            runner,
            context,
            self._weigher,
            objections=self.objections,
            orders=self.orders,
            asking=self.asking,
            revision=self._revision,
        )
        self.inquiries = Inquiries(context, self._weigher)
        self.runners_up: list[ToolSpec] = []  # the other tools that were weighed, best first
        self.withheld: list[Call] = []
        self._pick: Pick | None = None  # the latest draft's
        self._latest_confidence = 0.0
        self._switch: Switched | None = None  # the latest draft's
        self._selected: list[tuple[Call, str]] = []  # the entries of a shown list for which an action is to be offered

    @property
    def chance_of_values_left(self) -> float:
        """That the request lists more values for a tool than its calls have used."""
        names = dict.fromkeys(it.name for it in self.progress.done)
        left = (self._revision.values_left(self.progress.done, name, self._plan) for name in names)
        return max((chance for *_, chance in chain.from_iterable(left)), default=0.0)

    def shown_with(self, call: Call) -> list[tuple[Call, str]]:
        """The calls to put to the user for this one, each with its entry of a list, whose id may be unknown to them."""
        is_first = any(it == call for it, _ in self._selected[:1])
        return self._selected if is_first else [(call, self._revision.picked.get(call.name, ""))]

    def finishes(self, call: Call) -> bool:
        return any(tool.name == call.name for tool in self._plan.retrieval.finishers)

    def tool(self) -> ToolSpec:
        if dictated := self.objections.find_dictation():
            self._chances["tool"] = dictated.chance
            return dictated.tool
        if self._settled.tool:
            self._chances["tool"] = self._settled.chance
            return self._settled.tool
        ranking = rank(self._context, self._weigher)
        (best, *self.runners_up), self._chances["tool"] = ranking.tools, ranking.chance
        if ranking.among_alike < SURELY_MEANT:
            self.asking.unclear.add(best.name)
        return best

    def calls_from(self, draft: Draft, insisting: bool, agenda: Agenda) -> list[tuple[Call, float]]:
        """The draft's first call with its confidence, or nothing where it is withheld."""
        written, plan, self._switch = draft.calls[0], agenda.plan or self._plan, None
        call = self._revision.with_units_checked(written) if self._aids.arguments else written
        chosen = self._settled.entry if self._settled.tool and self._settled.tool.name == call.name else ""
        may_pick = self._aids.arguments and not self.finishes(call)
        pick = self._pick = self._revision.with_its_entry(call, plan, self.progress.done, chosen) if may_pick else None
        call, self._chances["entry"] = (pick.call, pick.chance) if pick else (call, 1.0)
        dictated, made = self.objections.dictated, self.progress.made
        if self._aids.arguments and dictated and dictated.tool.name == call.name and not made:
            call = self._weigher.amend(call, with_the_words_kept(call, dictated, self._plan, self._model))
        draft, meant = replace(draft, calls=[call]), 1.0
        evidence_for = partial(ValueEvidence, self._runner, plan, self._model, self._context.in_thread, pick)
        values = evidence_for(draft)
        # A later call of one tool follows the form of the first, so only what is new and unsaid is looked at.
        is_first = all(it.name != call.name for it in (agenda.calls if agenda.plan else self._sent))
        if self._aids.arguments and is_first and not self.finishes(call):
            call, self._chances["arguments"] = self._revision.by_the_form(call, values, self.objections.dictated_keys)
            self._chances["arguments"] *= prod(values.implied.values())
            if not dictated and (agenda.plan or all(it.name != call.name for it in made)):
                filled_in, (call, meant) = call, self._revision.as_meant(call, plan)
                call = self._wishes.without_ruled_out_choices(call, may_drop=not self._acts(call))
                if self._acts(call):
                    call = self._with_its_switch(self._wishes.without_invented_flags(call), plan)
                call = call if made else self._as_selected(self._revision.as_agreed(call, self._context.in_thread))
                self._chances["arguments"] *= meant
                if call != filled_in:
                    implied, values = values.implied, evidence_for(replace(draft, calls=[call]))
                    values.implied = implied
        elif self._aids.arguments and not is_first and not pick and (made_up := self._made_up_in(call, plan)):
            kept = [it.key for it in slots_of(values.fields.tool) if it.key not in made_up]
            call, self._chances["arguments"] = self._revision.by_the_form(call, values, kept)
        after = next((it for it in self.progress.done[::-1] if it.name == call.name), None)
        if self._aids.arguments and after and not agenda.plan and self._acts(call):
            call = self._with_its_switch(call, plan, after)
        required, weigher = insisting or self.finishes(call), self._weigher
        due = (
            weigher.decide(call, True, "a call is required") if required else self._is_due(call, draft, values, agenda)
        )
        sure = due and weigher.chance(
            "confidence", call, for_confidence(self._plan, call, draft, self._chances, values, made)
        )
        if due and not (required or self.progress.done):
            due = not (
                self.objections.has_made_up_a_name(call, values, sure) or self.objections.is_far_fetched(call, sure)
            )
        if not due or (not required and self._is_put_to_the_user(call, sure, meant)):
            self.withheld.append(call)
            return []
        agreed = [] if made or required else agreed_beside(call, self._plan) or []
        for other in agreed:
            weigher.decide(other, True, "the user has agreed to it as well")
        self._sent += [call, *agreed]
        self._latest_confidence = sure
        self.further.follow(call, written, pick)
        return [(it, sure) for it in (call, *agreed)]

    def _with_its_switch(self, call: Call, plan: Plan, after: CallLike | None = None) -> Call:
        found = switched(call, plan, self._context, self._weigher, after)
        if not found or (found.needs_a_yes and not self.asking.may_ask):
            return call
        self._switch = found
        if found.needs_a_yes and not self.progress.has_acted:
            self.asking.unclear.add(call.name)
        return found.call

    @property
    def _switched_keys(self) -> list[str]:
        return [self._switch.key] if self._switch else []

    def _as_selected(self, call: Call) -> Call:
        """Where the words select other entries than the model's, those are put to the user, and never simply sent."""
        if not (self.asking.may_ask and self._acts(call)):
            return call
        selected = selected_for(call, self._plan, self._model)
        is_as_drafted = not selected or (len(selected.calls) == 1 and selected.holds(call))
        if not is_as_drafted or agreed_beside(call, self._plan) is None:
            self.asking.unclear.add(call.name)
        if is_as_drafted or not selected or not selected.calls:
            return call
        self._selected = selected.calls[: None if self._plan.request.parallel and self._aids.how_many else 1]
        return self._selected[0][0]

    def _made_up_in(self, later: Call, plan: Plan) -> list[str]:
        """The keys for which a later call of a tool has a value that neither the request nor an earlier call has."""
        earlier = [it.arguments for it in self._sent if it.name == later.name]
        new = {key: it for key, it in later.arguments.items() if all(it != past.get(key) for past in earlier)}
        return [key for key, it in new.items() if not isinstance(it, bool) and not plan.mentions.is_asked_for(it, ())]

    def combinations_left(self) -> list[tuple[Call, float]]:
        """They have the confidence of the last call that the model wrote."""
        plan, sent = self._plan, self._sent
        if not (self._aids.how_many and plan.request.parallel and self.progress.made == sent):
            return []
        left = lookups_left(sent, plan, self._model)
        if not left or plan.measure(plan.settings.dialect.spell_calls([sent[-1], *left])) > self._runner.tokens_left:
            return []
        for call in left:
            self._weigher.decide(call, True, "the request has two lists")
        self._sent += left
        return [(it, self._latest_confidence) for it in left]

    def wants_several(self, drafts: Sequence[Call]) -> bool:
        """Unless the model reads the whole request as one that settles on a single value."""
        both = self._revision.chance_as_well(drafts, drafts[:1], self._plan)
        return both is None or both > (0.5 if self._acts(drafts[0]) else HARDLY)

    def unserved(self) -> Unserved:
        return unserved_in(self._context, self._weigher)

    def mend(self) -> list[tuple[Call, float]]:
        """A refused call once more, as its error asks. An action needs a yes if more than a spelling changes."""
        if not self._aids.arguments or not (found := mended(self._plan, self._model)):
            return []
        if self._acts(found.call) and not found.is_same_value:
            self.asking.maybe_wanted = found.call
            self._weigher.decide(found.call, False, "the error offers a value that the user did not give")
            return []
        self._weigher.decide(found.call, True, "the error says how to write a value")
        self._sent.append(found.call)
        return [(found.call, self._weigher.chance("confidence", found.call, {"mended": 1.0}))]

    def _is_put_to_the_user(self, call: Call, confidence: float, meant: float) -> bool:
        if self.asking.needs_a_choice(self._pick):
            return True
        if self._switch and self._switch.needs_a_yes and self.progress.has_acted:
            self.asking.offer_as_well(call, self._pick)
            return not self._weigher.decide(call, False, "it is not clear which way it is to be set")
        if not self._acts(call) or self.progress.has_acted or (self._pick and self._pick.is_chosen):
            return False
        self._screening.check_the_outcome(self._plan.request.tools[call.name], call)
        if self._settled.needs_a_yes or (self._settled.dictated and not self._settled.dictated.is_all_of(call)):
            self.asking.unclear.add(call.name)
        doubted = call.name == self._settled.doubted and call.name not in self._revision.picked
        due = self._chances.get("due", 1.0)
        if self._aids.arguments and self.asking.may_ask and not self.objections.dictated:
            wished = self._wishes.without_ruled_out_choices(call, may_drop=True)
            if slot := next(self._wishes.ruled_out_in(wished), None):
                return self.objections.needs_another_value(call, slot, "the message rules out one of its values")
            wished = self._wishes.with_its_flags(wished, but=self._switched_keys)
            call, meant = wished, meant if wished == call else 0.0
        return self.asking.needs_a_yes(call, confidence=confidence, due=due, meant=meant, was_doubted=doubted)

    def _is_due(self, call: Call, draft: Draft, values: ValueEvidence, agenda: Agenda) -> bool:
        if attempts := [past for past in self._exchange.past_calls if identity(past.call) == identity(call)]:
            may_recur = not (self._sent or self.orders.is_served(call))
            again = may_recur and is_worth_repeating(self._plan, self._model, attempts[-1])
            return self._weigher.decide(call, again, "its result may change" if again else "its result is known")
        if self.objections.has_a_substitute(call):
            return False
        if not self.progress.done:
            picked = self._revision.picked_keys if call.name in self._revision.picked else ()
            return self.objections.is_due_first(call, values, [*picked, *self._switched_keys])
        return self.further.is_due(call, draft, values, agenda, self._pick)
