"""Whether a reply to our question for a text is that text.

Asked what a message should say, the user answers "Don't wait for me", in which a weak model sees a prohibition.
"""

from rawcall.aids.dictations import dictation_in_answer, rewording_in, takes_own_words
from rawcall.aids.slots import slots_of
from rawcall.aids.weights import Features
from rawcall.turn.dictation import Dictated
from rawcall.turn.evidence.asked_text import for_an_asked_text
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.progress import Settled
from rawcall.turn.value_question import Lack
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_SURELY_NOT, _ENOUGH_TO_OFFER, _ENOUGH_TO_SEND = 0.1, 0.25, 0.8


def as_another_text(plan: Plan, tool: ToolSpec) -> Settled:
    """After our question whether to go ahead. The call is put to the user once more."""
    words, slots = rewording_in(plan.exchanges[-1].request), [*filter(takes_own_words, slots_of(tool))]
    if not words or len(slots) != 1:
        return Settled()
    return Settled(tool, needs_a_yes=True, dictated=Dictated(tool, slots[0].key, 1.0, words, was_asked_for=True))


def as_the_text_asked_for(
    plan: Plan, model: Likelihoods, weigher: EvidenceWeigher, lack: Lack, as_a_lapse: Features, seems_to_lapse: bool
) -> Settled:
    """A question needs a yes in any case, since "Can you attach files?" may be meant for us or for the recipient."""
    if not takes_own_words(lack.slot):
        return Settled()
    features = for_an_asked_text(plan, model, lack, as_a_lapse)
    chance = weigher.chance("asked_text", Call(lack.tool.name, {}), features)
    if chance <= (0.5 if seems_to_lapse else _ENOUGH_TO_OFFER):
        return Settled(needs_a_yes=chance > _SURELY_NOT)
    words = dictation_in_answer(plan.exchanges[-1].request)
    dictated = Dictated(lack.tool, lack.slot.key, chance, words, was_asked_for=True)
    is_sure = chance > _ENOUGH_TO_SEND and not (seems_to_lapse or features["asks"])
    return Settled(lack.tool, needs_a_yes=not is_sure, dictated=dictated)
