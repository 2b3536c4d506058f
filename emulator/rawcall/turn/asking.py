"""Which of a led model's calls are put to the user, though they may well be due."""

from rawcall.aids.dictations import takes_own_words
from rawcall.aids.slots import slots_of
from rawcall.aids.stances import calls_off, has_a_foreign_not
from rawcall.aids.words import stems_of
from rawcall.turn.evidence.thread import ThreadEvidence
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.picking import Pick
from rawcall.turn.plan import Plan
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

SURELY_MEANT = 0.625  # the chance of an action among those like it, of a value among its rivals, or of an entry
SURE_ENOUGH = 1 / 3  # the confidence in an action
ENOUGH_TO_ADD_AN_ACTION = 0.75  # behind another call, or once more, where less speaks against it
_DESPITE_A_NOT = 0.98  # the chance that an action is due; beyond English, a weak model often overlooks that word


class Asking:
    def __init__(self, plan: Plan, model: Likelihoods, in_thread: ThreadEvidence, weigher: EvidenceWeigher) -> None:
        self._plan, self._model, self._in_thread, self._weigher = plan, model, in_thread, weigher
        self.may_ask = plan.settings.aids.whether and plan.request.mode == "auto"
        self.unclear: set[str] = set()  # the actions that the message may well not mean
        self.unfit: set[str] = set()  # those of them that may only be the nearest to what is asked for
        self.maybe_wanted: Call | None = None  # a withheld action that the message may well have ordered
        self.undone: Call | None = None  # the same, where other calls have served a part of the request
        self.awaits_a_yes = False  # only the user can clear that up, and no lookup
        self.to_choose: Pick | None = None  # a call that was withheld, since it may be for the wrong entry
        self.facts: dict[str, str] = {}  # by action: what the user needs to know to judge its condition
        self.unmet: tuple[ToolSpec, str] | None = None  # an action whose condition is not met, and the facts

    def needs_a_choice(self, pick: Pick | None) -> bool:
        """Whether only the user can say which entry of a list is meant. A lookup may take the likeliest."""
        if not pick or not self.may_ask:
            return False
        acts = self._model.of_acting(self._plan.request.tools[pick.call.name]) > 0
        is_clear = pick.chance >= SURELY_MEANT if acts else pick.doubt <= SURELY_MEANT
        if is_clear:
            return False
        self.to_choose = self.to_choose or pick
        return not self._weigher.decide(pick.call, False, "it is not clear which entry is meant", pick.chance)

    def needs_a_yes(self, action: Call, *, confidence: float, due: float, meant: float, was_doubted: bool) -> bool:
        """A request's first action is put to the user if it, or one of its values, may well not be the one meant.

        It `was_doubted` if the message did not order it by itself. In the conversation, a weak model fills a gap with
        whatever the last topic left, and may overlook a "not".
        """
        may_be_forbidden = due < _DESPITE_A_NOT and has_a_foreign_not(self._plan.mentions.request)
        is_unclear = action.name in self.unclear or meant < SURELY_MEANT or may_be_forbidden
        is_a_reply = len(self._plan.exchanges) > 1
        if not self.may_ask or not (
            is_unclear or (is_a_reply and self._is_doubtful(action, confidence, due, was_doubted))
        ):
            return False
        self.maybe_wanted, self.awaits_a_yes = action, is_unclear
        return not self._weigher.decide(action, False, "it is too doubtful to make without a yes", confidence)

    def offer(self, action: Call, pick: Pick) -> None:
        """One that is not quite due. Left to answer from a list, a weak model says that it has done what was asked."""
        if self.may_ask and not self.maybe_wanted and not self.needs_a_choice(pick):
            self.maybe_wanted = action

    def offer_as_well(self, action: Call, pick: Pick | None) -> None:
        """After the answer from results, so that a part of the request is never left undone in silence."""
        if self.may_ask and not self.undone and (not pick or pick.chance >= SURELY_MEANT):
            self.undone = action

    def _is_doubtful(self, action: Call, confidence: float, due: float, was_doubted: bool) -> bool:
        plan, tool, mentions = self._plan, self._plan.request.tools[action.name], self._plan.mentions
        is_barely_due = due <= ENOUGH_TO_ADD_AN_ACTION
        if plan.thread.has_proposed(tool):
            return self._needs_asking_again(action, tool, is_in_doubt=is_barely_due or was_doubted)
        if plan.thread.consent.has_a_reservation and calls_off(mentions.request):
            return True
        is_named = mentions.share_of(action.name) > 0  # "Sounds good" does not order a second payment
        is_an_echo = (is_barely_due or not is_named) and plan.exchanges[-2].has_done(action)
        if was_doubted or confidence < SURE_ENOUGH or is_an_echo or self._has_a_borrowed_text(action, tool):
            return True
        return self._in_thread.is_unordered(tool)

    def _has_a_borrowed_text(self, action: Call, tool: ToolSpec) -> bool:
        """Told only to add a comment, a weak model takes one from an earlier result, or repeats another value."""
        thread, latest = self._plan.thread, self._plan.exchanges[-1]
        if latest.past_calls or thread.consent.is_given:
            return False
        said = stems_of(f"{latest.request} {thread.text}")
        for slot in filter(takes_own_words, slots_of(tool)):
            text, others = (
                action.arguments.get(slot.key),
                [it for key, it in action.arguments.items() if key != slot.key],
            )
            is_unsaid = isinstance(text, str) and stems_of(text) and said.isdisjoint(stems_of(text))
            if slot.is_required and (
                text in others or (is_unsaid and not self._plan.mentions.references.wants_the_like)
            ):
                return True
        return False

    def _needs_asking_again(self, action: Call, tool: ToolSpec, is_in_doubt: bool) -> bool:
        """After our own question. A value that the reply brings may be a correction which the draft missed."""
        plan, mentions = self._plan, self._plan.mentions
        is_objected_to = calls_off(mentions.request) or mentions.has_an_address_beside(action)
        if is_objected_to and action.arguments == plan.thread.proposed_for(tool):
            return True
        if mentions.has_new_value and mentions.left_by([action], plan.request.tools):
            return True
        if not plan.thread.consent.has_a_reservation and self._departs_from_what_was_shown(action, tool):
            return True
        return (is_in_doubt or self._in_thread.only_thanks) and not self._in_thread.is_a_yes

    def _departs_from_what_was_shown(self, action: Call, tool: ToolSpec) -> bool:
        """In a value of which the reply says nothing."""
        shown, values = self._plan.thread.all_proposed_for(tool), action.arguments
        if not shown or values in shown:
            return False
        changed = (it for it in slots_of(tool) if values.get(it.key) != shown[0].get(it.key))
        return not all(self._plan.mentions.brings(it, values.get(it.key)) for it in changed)
