"""Whether a message dictates a text for some tool, and how that text reads.

Told "Ask Ben to restart web-2", a weak model restarts it. Told "Tell Jo not to wait", it sees a prohibition.
"""

from dataclasses import dataclass, replace

from rawcall.aids.dictations import Dictation, dictation_in, slot_for_a_text
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import share_among, stems_of, words_of
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.escaping import unescape
from rawcall_templates.phrasing import constant, phrase

_MOST_CARRIERS, _MOST_OTHERS, _MOST_TOOLS = 3, 3, 64
_ENOUGH = 0.625
_LONGEST_QUESTION = 48  # tokens


@dataclass(frozen=True)
class Dictated:
    tool: ToolSpec
    key: str  # of the parameter for the text
    chance: float
    words: Dictation
    was_asked_for: bool = False  # by our own question

    @property
    def keys_given(self) -> list[str]:
        """Where nothing marks the text, the message may only say that one is to be sent."""
        return [self.key] * (self.words.is_marked or len(stems_of(self.words.text)) > 2)

    def is_all_of(self, call: Call) -> bool:
        """Whether the call's text has these words and no others."""
        return words_of(str(call.arguments.get(self.key))) == words_of(self.words.text)


def dictated_in(plan: Plan, model: Likelihoods, weigher: EvidenceWeigher) -> Dictated | None:
    dictation, ranked = dictation_in(plan.exchanges[-1].request), plan.retrieval.ranked[:_MOST_TOOLS]
    if dictation is None or plan.thread.was_asked_back:
        return None
    carriers = [it for it in ranked if dictation.may_be_for(it)][:_MOST_CARRIERS]
    if not carriers or any(map(dictation.goes_on_to, ranked)):
        return None
    if not (carriers := [it for it in carriers if model.of_acting(it) > 0]):
        return None
    others = [it for it in ranked if it not in carriers][:_MOST_OTHERS]
    features = _for_carriers(plan, model, dictation, carriers, others)
    *chances, _ = weigher.chances("dictation", [Call(it.name, {}) for it in carriers], [*features, {}])
    best = carriers[chances.index(max(chances))]
    slot = slot_for_a_text(best)
    return Dictated(best, slot.key, max(chances), dictation) if slot and sum(chances) > _ENOUGH else None


def with_the_words_kept(call: Call, dictated: Dictated, plan: Plan, model: Likelihoods) -> Call:
    """Told to ask whether an invoice was paid, a weak model writes that it was."""
    words, key = dictated.words, dictated.key
    beside = " ".join(str(it) for other, it in call.arguments.items() if other != key)
    is_kept = (
        dictated.is_all_of(call) if dictated.was_asked_for else words.is_kept_by(str(call.arguments.get(key)), beside)
    )
    if is_kept or not words.is_word_for_word:
        return call
    text = words.text
    if words.is_a_question:
        asked = plan.settings.layout.bos + phrase("direct_question", words=one_line(plan, text))
        question = unescape(model.line_after(asked, _LONGEST_QUESTION)).strip()
        text = question if words.is_kept_by(question, "") else text
    other = replace(call, arguments={**call.arguments, key: text})
    is_valid = isinstance(plan.request.allowed.check(other.name, other.arguments), Call)
    if is_valid and dictated.was_asked_for:  # a draft that repeats our question would get the credit for that
        given_draft, given_words = model.of_message_given_calls([call, other])
        return other if given_words > given_draft else call
    return other if is_valid and model.is_clearly_better(other, call) else call


def _for_carriers(
    plan: Plan, model: Likelihoods, dictation: Dictation, carriers: list[ToolSpec], others: list[ToolSpec]
) -> list[Features]:
    message = one_line(plan, plan.exchanges[-1].request)
    asked = plan.settings.layout.bos + phrase("dictation", message=message)
    passes_on, *rest = model.scores(asked, constant("dictation", "answers"))
    by_head = model.of_words_given_tools(dictation.head, [*carriers, *others])
    by_whole = model.of_request_given_tools([*carriers, *others], alone=True)
    common = {
        "bias": 1.0,
        **{f"over_{kind}": bounded(passes_on - it, -6, 6) / 2 for kind, it in zip(("task", "talk"), rest, strict=True)},
    }
    return [
        {
            **common,
            **dictation.signs(tool),
            "explains_head": bounded(head - _best_but(by_head, at), -6, 6) / 2,
            "explains_whole": bounded(whole - _best_but(by_whole, at), -8, 8) / 3,
            "name_in_head": share_among(tool.name, stems_of(dictation.head)),
        }
        for at, (tool, head, whole) in enumerate(zip(carriers, by_head, by_whole, strict=False))
    ]


def _best_but(scores: list[float], at: int) -> float:
    return max(scores[:at] + scores[at + 1 :], default=scores[at])
