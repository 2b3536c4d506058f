"""Plain signs of whether a message orders an action, takes it back or agrees to it.

They are mostly English words, and are only weighed beside the model's likelihoods.
"""

import re
from dataclasses import dataclass

from rawcall.aids.languages import WHETHER_TO_CALL, line_in
from rawcall.aids.slots import slots_of
from rawcall.aids.words import clipped, first_words, words_of
from rawcall_parsers.toolset import ToolSpec

_LONGEST, _MOST_CHOICES = 800, 32  # characters, and choices of a parameter
_CLAUSE_END = re.compile(r"([.,;:?!](?:\s|$)|\n| (?:and|but|so|then) )")
_LEAD_IN = frozenset(
    "please pls now just ok okay also hey can could would you go ahead and but so then".split()  # noqa: SIM905
)
_AS_A_NOUN = re.compile(
    r"(?i)\W*\w+ (?:of\b|(?:(?!\b(?:that|which|who|if|when|as|since|because|I|we|he|she|they|it|you)\b)"
    r"[^.,;:?!]){1,80} (?:was|were|is|has|have|went|came|got|arrived|worked|failed)\b)"
)
_TAKES_BACK = re.compile(
    r"(?i)\b(?:no way|never ?mind|scratch that|second thoughts?|forget (?:it|that)|leave (?:it|that|him|her|them)"
    r"|not (?:yet|now)|better not|hold off|just kidding|(?:no|nope|nah|never|not|don['’]?t)(?=\s*(?:[.,!]|$)))"
)
_ASKS_FOR_CONSENT = re.compile(
    r"(?i)\b(?:confirm(?!ed|ation (?:number|code))|verify|correct\b|(?:right|ok|okay|good)\?|make sure|about to"
    r"|go ahead|(?:shall|should) I|(?:want|like) me to|proceed|review|check (?:the|these) )"
)
_YES = re.compile(
    r"(?i)\W*(?:(?:y(?:es|eah?|ep|up|a)|sure|ok(?:ay)?|(?:all )?(?:correct|right|good)|confirm(?:ed)?|perfect|great"
    r"|fine|exactly|agreed|approved|go (?:ahead|for it)|do it|please do|(?:sounds|looks) \w+"
    r"|that(?:['’]s| is| sounds| works)|ja|klar|oui|d['’]accord|s[íì]|sim|vale|tak|да)"
    r"\b(?! not| wrong| incorrect)|[是好对]|はい)"
)
_DENIAL = re.compile(
    r"(?i)\b(?:no|not|never|nobody|none|without|dont|nein|nicht|kein\w*|ohne|non(?!-)|pas|sans|não|nunca|niet|geen|нет?)\b"
    r"|n['’]t|不要|不用"
)
# Before a comma, such a word is only a "no".
_FOREIGN_NOT = re.compile(r"(?i)\b(?:non|não|pas|nicht|niet|не)\b(?![,-])|不要|^请?别")
_RESERVATION = re.compile(
    r"(?i)\b(?:but|(?:al)?though|however|except|instead|actually|not|until|first|before|wait|hold|later|aber|mais|pero)\b"
)


@dataclass(frozen=True)
class Stance:
    opens_with_verb: bool  # the tool's own
    has_an_order: bool  # some clause opens with that verb, or with a choice of a parameter such as "reject"
    has_it_as_a_noun: bool  # as "Refund 4471 went through" does
    takes_it_back: bool  # as "Block him? No way" does


@dataclass(frozen=True)
class Consent:
    is_asked_for: bool = False  # by the assistant's last words
    is_given: bool = False  # by a yes with no "but"
    has_a_reservation: bool = False


def stance_towards(tool: ToolSpec, request: str) -> Stance:
    request, verbs = clipped(request, _LONGEST), first_words(tool.name, tool.description)
    choices = {it.lower() for slot in slots_of(tool) for it in slot.choices[:_MOST_CHOICES] if isinstance(it, str)}
    pieces = _CLAUSE_END.split(request)
    openers = {at: words[0] for at in range(0, len(pieces), 2) if (words := past_lead_in(pieces[at]))}
    orders = [at for at, word in openers.items() if word in verbs | choices]
    is_a_noun = bool(orders) and all(_AS_A_NOUN.match(pieces[at]) for at in orders)
    is_taken_back = bool(orders) and bool(_TAKES_BACK.search("".join(pieces[orders[-1] :])))
    opens = next(iter(openers.values()), "") in verbs
    return Stance(opens, bool(orders) and not is_a_noun and not is_taken_back, is_a_noun, is_taken_back)


def opens_with_a_verb_of(tool: ToolSpec, clause: str) -> bool:
    return not first_words(tool.name, tool.description).isdisjoint(past_lead_in(clause)[:1])


def consent_in(request: str, last_words: str) -> Consent:
    if not (_ASKS_FOR_CONSENT.search(last_words) or any(line_in(last_words, it) for it in WHETHER_TO_CALL)):
        return Consent()
    is_given = is_a_plain_yes(request)
    return Consent(True, is_given, is_a_yes(request) and not is_given)


def has_a_denial(text: str) -> bool:
    return bool(_DENIAL.search(text))


def has_a_foreign_not(request: str) -> bool:
    return bool(_FOREIGN_NOT.search(clipped(request, _LONGEST)))


def calls_off(request: str) -> bool:
    return bool(_TAKES_BACK.search(clipped(request, _LONGEST)))


def is_a_yes(request: str) -> bool:
    return bool(_YES.match(request))


def is_a_plain_yes(request: str) -> bool:
    """One with no "but"."""
    return is_a_yes(request) and not _RESERVATION.search(clipped(request, _LONGEST))


def narrows_down(reply: str) -> bool:
    """As "Yes, only that one" does."""
    return bool(re.search(r"(?i)\b(?:only|just(?! do)|one|nur|seule?ment|s[oó]lo)\b|\d", clipped(reply, _LONGEST)))


def may_object(request: str) -> bool:
    """Whether it has a no or a question, which the stems of its words would not show."""
    return bool(re.search(r"(?i)\b(?:no(?!\. ?\d)|not|but|what|which|who|why|how|and|or)\b|n['’]t|[?？]", request))


def past_lead_in(clause: str) -> list[str]:
    return [it for it in words_of(clause) if it not in _LEAD_IN]
