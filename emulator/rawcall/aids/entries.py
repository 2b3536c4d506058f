"""The entries of a result that a call could be about, and the words that a request shares with each."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rawcall.aids.literals import NAME, numbers_in, stands_in
from rawcall.aids.mentions import Mentions
from rawcall.aids.records import Record, places_named
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped, is_within, stems_of
from rawcall_parsers.toolset import ToolSpec

# These words are weighed beside the likelihoods.
_EVERY = re.compile(
    r"(?i)\b(?:(?<!after )(?<!at )all(?! right| good| set)|both|every\w*|each"
    r"|alle[ns]?|beiden?|tou(?:s|tes)|tod[oa]s|amb[oa]s)\b"
)
_COMPARES = re.compile(
    r"(?i)\b(?:\w{2,20}(?<![bqrtuw])est|latest|newest|lowest|most|least|more|less|last|next|first)\b"
)
_EXCEPTS = re.compile(
    r"(?i)\b(?:except|but not|other than|apart from|besides|all but|everything but|außer|sauf|excepto)\b"
)
_OPAQUE = re.compile(r"(?=.*\d)[\w-]{6,}(?<!\d{4}-\d\d-\d\d)")
_OF_SEVERAL_WORDS = re.compile(r"(?=.{3,60}$)\w+\W+\w.*")
_BRIEF = 5  # words


@dataclass(frozen=True)
class EntryList:
    entries: Sequence[Record] = ()
    fields: Mapping[str, str] = field(default_factory=dict)  # by a parameter's key, the label of the fact that it takes
    keys: frozenset[str] = frozenset()  # of those parameters, the ones that say which entry is meant
    searched: str = ""  # the values of the call that fetched it

    def filled(self, drafted: Mapping[str, Any], at: int) -> dict[str, Any]:
        """The drafted arguments, with this entry's facts."""
        return {**drafted, **{key: _typed(self.entries[at][it], drafted[key]) for key, it in self.fields.items()}}


def listing_in(entries: Sequence[Record], tool: ToolSpec, drafted: Mapping[str, Any], mentions: Mentions) -> EntryList:
    """It is empty where the draft takes nothing from the entries."""
    slots = [it for it in slots_of(tool) if type(drafted.get(it.key)) in (str, int) and not it.choices and entries]
    fields = {it.key: label for it in slots if (label := _field_for(it, str(drafted[it.key]), entries, mentions))}
    taking = [it for it in slots if it.key in fields]
    keys = [it for it in taking if it.is_an_id] or [it for it in taking if it.kind == "text" and not it.is_date]
    return EntryList(entries, fields, frozenset(it.key for it in keys)) if fields else EntryList()


def can_be_fed(tool: ToolSpec, entries: Sequence[Record]) -> bool:
    """Whether the entries have an identifier of the kind that the tool requires."""
    return any(it.is_required and _id_for(it, [*entries[0]]) for it in slots_of(tool)) if entries else False


def _field_for(slot: Slot, drafted: str, entries: Sequence[Record], mentions: Mentions) -> str:
    """The label of a fact that tells all the entries apart, and that this parameter takes.

    There is none where the drafted value is one that the user gave, or that comes from elsewhere.
    """
    labels = [it for it in entries[0] if len({entry.get(it) for entry in entries} - {None}) == len(entries)]
    named = _id_for(slot, labels)
    if used := next((it for it in (named, *labels) if any(entry.get(it) == drafted for entry in entries)), ""):
        return "" if stands_in(mentions.request, drafted) and named in ("", used) else named or used
    places = places_named(mentions.request, len(entries))
    is_a_place = any(drafted == str(at + 1) for at in places) or places_named(drafted, len(entries))
    is_of_an_entry = any(is_within(drafted, fact) for entry in entries for fact in entry.values())
    return named if slot.is_required and (is_of_an_entry or is_a_place or not mentions.is_said(drafted)) else ""


def _id_for(slot: Slot, labels: Sequence[str]) -> str:
    names = (slot.label, slot.label.rpartition(" ")[2], "id") if slot.is_an_id else ()
    return next((it for it in names if it in labels), "")


def _typed(fact: str, like: Any) -> Any:
    return int(fact) if isinstance(like, int) and re.fullmatch(r"[0-9]{1,18}", fact) else fact


def described(listing: EntryList, at: int) -> str:
    """An entry as a person would tell it: the facts that have words come first, and its identifier only if it must."""
    entry, ids = listing.entries[at], [listing.fields[key] for key in sorted(listing.keys)]
    facts = [it for label, it in entry.items() if it not in ("", "null", "true", "false") and label not in ids]
    told = sorted((it for it in facts if not _OPAQUE.fullmatch(it)), key=lambda it: not any(map(str.isalpha, it)))
    own = [entry[it] for it in ids if not told or not any(map(str.isdigit, entry[it]))]
    return ", ".join([*own, *told])


class Matches:
    def __init__(self, request: str, listing: EntryList, accounted_for: str) -> None:
        """`accounted_for` has the words that name no entry: those of the tool, and of the call's other values."""
        self._request, self._entries, self._searched = request, listing.entries, _terms(listing.searched)
        self._asked = _terms(request)
        self._spare = self._asked - _terms(accounted_for)
        self._held = [_terms(" ".join(_words_of(*it) for it in entry.items())) for entry in listing.entries]
        self._labels = _terms(" ".join({label: None for entry in listing.entries for label in entry}))
        self.wants_all, self.excepts = bool(_EVERY.search(request)), bool(_EXCEPTS.search(request))

    @cached_property
    def shares(self) -> list[float]:
        """For each entry. A word counts for less the more of them have it, and half if the call accounts for it."""
        spread = Counter(term for held in self._held for term in held)
        worth = {it: (1.0 if it in self._spare else 0.5) / spread[it] ** 0.5 for it in self._asked & spread.keys()}
        shares = (sum(worth[it] for it in held & worth.keys()) for held in self._held)
        return [round(share + self._is_named(entry) / 2, 3) for share, entry in zip(shares, self._entries, strict=True)]

    @property
    def best(self) -> set[int]:
        """The entry that shares most words with the request, or those that do where it wants all of a kind."""
        best = {at for at, it in enumerate(self.shares) if it == max(self.shares) > min(self.shares)}
        return best if len(best) == 1 or self.wants_all else set()

    @property
    def says_more(self) -> bool:
        """Whether the request has a word that is neither accounted for nor an entry's."""
        return any(not it[0].isdigit() for it in self._spare.difference(self._labels, *self._held))

    def signs(self, at: int) -> Features:
        return {
            "shares_less": bounded(self.shares[at] - max(self.shares), -2, 0),
            "shares_most": self.shares[at] == max(self.shares) > min(self.shares),
        }

    def signs_of_doubt(self) -> Features:
        """That the request is about none of them, or does not say which."""
        best, second, *_ = *sorted(self.shares, reverse=True), -1.0
        held = self._held[self.shares.index(best)]
        left = self._spare - held - self._labels
        return {
            "doubt": 1.0,
            "tie": best == second and not self.wants_all,
            "lead": min(best - second, 1) if second >= 0 else 0.0,
            "best_share": min(best, 2),
            "no_share": not best and bool(left - self._searched),
            "name_left": bool(left & _terms(" ".join(NAME.findall(self._request)))),
            "only_entry": second < 0,
            "search_missed": bool(self._searched & self._asked - held),
            "wants_all": self.wants_all,
            "compares": bool(_COMPARES.search(self._request)),
            "brief": len(self._asked) < _BRIEF,
        }

    def leaves_a_doubt(self, at: int) -> bool:
        """Whether the request may rule this entry out, or wants all of a kind that the entry has no word of."""
        left = (
            self._spare
            - self._held[at]
            - self._labels
            - self._searched
            - _terms(" ".join(_EVERY.findall(self._request)))
        )
        return self.excepts or (self.wants_all and not self.shares[at] and bool(left))

    def may_renew(self, at: int, fact: str) -> bool:
        """Whether the request has a value of this fact's sort that names nothing of the entry, as a new price is."""
        left = self._spare - self._held[at]
        return any(it[0].isdigit() for it in left) if fact[:1].isdigit() else bool(left)

    def _is_named(self, entry: Record) -> bool:
        """Whether a fact of several words is said in full, as "web-a" is."""
        return any(_OF_SEVERAL_WORDS.match(it) and is_within(it, self._request) for it in entry.values())


def _words_of(label: str, fact: str) -> str:
    return label if fact == "true" else "" if fact in ("false", "null") else fact


def _terms(text: str) -> set[str]:
    return stems_of(text) | {str(float(it)) for it in numbers_in(clipped(text))}
