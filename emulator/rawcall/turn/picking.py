"""Which entry of a list a led model's call is for, where the list was fetched for this very request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.records import Record
from rawcall.aids.weights import Features
from rawcall.turn.pick_evidence import PickEvidence
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_templates.dialects import CallLike

_AS_GOOD = 0.2  # of the best entry's chance
_MOST_LISTED, _FEW_LISTED = 5, 3


@dataclass(frozen=True)
class Pick:
    call: Call
    keys: frozenset[str]  # of the arguments that say which entry it is
    entry: Record  # without the old values
    old_values: Sequence[Any]  # that the draft has copied from the entry, where the request may give new ones
    in_words: str
    chance: float  # that the request is about it
    doubt: float  # that it is about none of them, or does not say which
    is_spare: bool  # the tool has had the entries that the request is about
    has_more: bool  # the request is about further ones too
    choices: Sequence[str]  # to put to the user


def pick_for(draft: Call, evidence: PickEvidence, weigher: EvidenceWeigher, done: Sequence[CallLike]) -> Pick:
    calls, features, keys = evidence.calls, evidence.features(), evidence.listing.keys
    *chances, doubt = weigher.chances("pick", calls, features)
    ranked = sorted(range(len(calls)), key=lambda at: -chances[at])
    fitting = [at for at in ranked if _is_as_good(features[at], chances[at] / chances[ranked[0]])]
    used = [[it.arguments.get(key) for key in keys] for it in done if it.name == draft.name]
    left = [at for at in fitting if [calls[at].arguments[key] for key in keys] not in used]

    best = (left or ranked)[0]
    if draft in calls and (not left or not weigher.may_replace(features[calls.index(draft)], features[best])):
        best = calls.index(draft)
    wants_all = evidence.matches.wants_all
    chance = sum(chances[at] for at in fitting) if (wants_all or used) and best in fitting else chances[best]
    if evidence.matches.leaves_a_doubt(evidence.places[best]) or (wants_all and evidence.may_miss_some):
        chance = 0.0
    listed = range(len(calls)) if len(calls) <= _MOST_LISTED else sorted(ranked[:_FEW_LISTED])
    place, others = evidence.places[best], [it for key, it in calls[best].arguments.items() if key not in keys]
    entry = evidence.listing.entries[place]
    old = [it for it in entry.values() if _is_among(it, others) and evidence.matches.may_renew(place, it)]
    return Pick(
        call=weigher.amend(draft, calls[best], chance),
        keys=keys,
        entry={label: it for label, it in entry.items() if it not in old},
        old_values=[it for it in others if any(_is_among(fact, [it]) for fact in old)],
        in_words=evidence.in_words(place),
        chance=chance,
        doubt=doubt,
        is_spare=bool(used) and best not in left,
        has_more=wants_all and any(at != best for at in left),
        choices=[evidence.in_words(evidence.places[at]) for at in listed],
    )


def _is_among(fact: str, values: Sequence[Any]) -> bool:
    return any(fact in (str(it), f"{it}.0") for it in values)


def _is_as_good(features: Features, share: float) -> bool:
    return share == 1 or (share > _AS_GOOD and features["shares_less"] > -0.5)
