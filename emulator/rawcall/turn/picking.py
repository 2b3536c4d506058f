"""Which entry of a list a led model's call is for, where the list was fetched for this very request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.records import Record
from rawcall.aids.weights import Features
from rawcall.turn.evidence.pick import PickEvidence
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_templates.dialects import CallLike

_AS_GOOD = 0.2  # of the best entry's chance
_MOST_LISTED = 5


@dataclass(frozen=True)
class Pick:
    call: Call
    keys: frozenset[str]  # of the arguments that say which entry it is
    entry: Record  # without the old values
    old_values: Sequence[Any]  # that the draft has copied from the entry, where the request may give new ones
    in_words: str
    chance: float  # that the request is about it
    doubt: float  # that it is about none of them, or does not say which
    is_chosen: bool  # by the user, who was asked
    is_spare: bool  # the tool has had the entries that the request is about
    has_more: bool  # the request is about further ones too
    choices: Sequence[str]  # to put to the user


def pick_for(
    draft: Call, evidence: PickEvidence, weigher: EvidenceWeigher, done: Sequence[CallLike], chosen: str
) -> Pick:
    """`chosen` is the entry that the user has named in reply to our question, if any."""
    calls, keys, lines, matches = evidence.calls, evidence.listing.keys, _lines(evidence), evidence.matches
    used = [[it.arguments.get(key) for key in keys] for it in done if it.name == draft.name]
    is_used = [[call.arguments[key] for key in keys] in used for call in calls]
    if is_chosen := chosen in lines:
        best, chance, doubt = lines.index(chosen), 1.0, 0.0
        left, listed = [best] * (not is_used[best]), lines
    else:
        features = evidence.features()
        *chances, doubt = weigher.chances("pick", calls, features)
        ranked = sorted(range(len(calls)), key=lambda at: -chances[at])
        fitting = [at for at in ranked if _is_as_good(features[at], chances[at] / chances[ranked[0]])]
        left = [at for at in fitting if not is_used[at]]
        best = (left or ranked)[0]
        if draft in calls and (not left or not weigher.may_replace(features[calls.index(draft)], features[best])):
            best = calls.index(draft)
        chance = sum(chances[at] for at in fitting) if (matches.wants_all or used) and best in left else chances[best]
        if matches.leaves_a_doubt(evidence.places[best]) or (matches.wants_all and evidence.may_miss_some):
            chance = 0.0
        listed = lines if len(lines) <= _MOST_LISTED else [lines[at] for at in sorted(ranked[:_MOST_LISTED])]

    place, others = evidence.places[best], [it for key, it in calls[best].arguments.items() if key not in keys]
    entry = evidence.listing.entries[place]
    old = [it for it in entry.values() if _is_among(it, others) and matches.may_renew(place, it)]
    return Pick(
        call=weigher.amend(draft, calls[best], chance),
        keys=keys,
        entry={label: it for label, it in entry.items() if it not in old},
        old_values=[it for it in others if any(_is_among(fact, [it]) for fact in old)],
        in_words=lines[best],
        chance=chance,
        doubt=doubt,
        is_chosen=is_chosen,
        is_spare=bool(used) and best not in left,
        has_more=matches.wants_all and any(at != best for at in left),
        choices=listed,
    )


def _lines(evidence: PickEvidence) -> list[str]:
    """Each entry in words, with its identifier where those do not tell it from another."""
    lines, keys = [evidence.in_words(at) for at in evidence.places], sorted(evidence.listing.keys)
    ids = (" ".join(" ".join(str(call.arguments[key]) for key in keys).split()) for call in evidence.calls)
    return [line if lines.count(line) == 1 else f"{line}, {it}" for line, it in zip(lines, ids, strict=True)]


def _is_among(fact: str, values: Sequence[Any]) -> bool:
    return any(fact in (str(it), f"{it}.0") for it in values)


def _is_as_good(features: Features, share: float) -> bool:
    return share == 1 or (share > _AS_GOOD and features["shares_less"] > -0.5)
