"""The features by which the entry of a list is found that a message is about: "the second one", or "the nap alarm".

A weak model takes the first or the last entry whatever was said, even where none of them fits.
"""

import math
from dataclasses import replace
from functools import cached_property

from rawcall.aids.entries import EntryList, Matches, described, listing_in
from rawcall.aids.literals import stands_in
from rawcall.aids.records import Record, parsed, places_named, records_listed, records_of_a_list
from rawcall.aids.slots import slots_of
from rawcall.aids.text_lists import entries_around
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import clipped
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers import Call
from rawcall_templates.phrasing import constant, phrase

_LATEST_MESSAGES, _LATEST_RESULTS, _MOST_ENTRIES = 6, 3, 8
_LONGEST_ENTRY, _LONGEST_REQUEST = 120, 400  # characters


class PickEvidence:
    def __init__(self, plan: Plan, model: Likelihoods, draft: Call, is_shown: bool = False) -> None:
        self._plan, self._model, self._draft, self._request = plan, model, draft, plan.exchanges[-1].request
        self._tool = plan.request.allowed[draft.name]
        # A list that was fetched for this request is one that the user has not seen.
        self.is_fetched = bool(plan.exchanges[-1].past_calls) and not is_shown

    @cached_property
    def listing(self) -> EntryList:
        return self._fetched_listing() if self.is_fetched else self._shown_listing()

    @cached_property
    def calls(self) -> list[Call]:
        """The draft with each entry's values. Empty where it takes none from a list."""
        drafted = self._draft.arguments
        return [replace(self._draft, arguments=self.listing.filled(drafted, at)) for at in self.places]

    @cached_property
    def places(self) -> list[int]:
        """Of the entries in question. In a long list, they are the drafted one and those that share most words."""
        drafted, places = self._draft.arguments, range(len(self.listing.entries))
        merits = {at: (self.listing.filled(drafted, at) == drafted, self.matches.shares[at]) for at in places}
        return sorted(sorted(places, key=merits.__getitem__, reverse=True)[:_MOST_ENTRIES])

    @property
    def may_miss_some(self) -> bool:
        """Whether more entries fit the request's words best than are weighed."""
        return self.matches.shares.count(max(self.matches.shares)) > _MOST_ENTRIES

    @cached_property
    def matches(self) -> Matches:
        return Matches(self._request, self.listing, self.accounted_for)

    @property
    def accounted_for(self) -> str:
        """The words that name no entry."""
        others = (it for key, it in self._draft.arguments.items() if key not in self.listing.fields)
        said = " ".join(str(it) for it in others if stands_in(self._request, it))
        return f"{self._tool.name} {self._tool.description} {said}"

    def in_words(self, at: int) -> str:
        return one_line(self._plan, described(self.listing, at)[:_LONGEST_ENTRY])

    def features(self) -> list[Features]:
        """For each call, and then for the message's being about none of them, or not about one in particular."""
        named, explained = places_named(self._request, len(self.listing.entries)), self._explained()
        features: list[Features] = [
            {
                **self.matches.signs(at),
                "drafted": call == self._draft,
                "explains": bounded(score - max(explained), -8, 0) / 2,
                "in_place": at in named and not self.is_fetched,
            }
            for at, call, score in zip(self.places, self.calls, explained, strict=True)
        ]
        if not self.is_fetched:
            return features
        best, second, *_ = *sorted(explained, reverse=True), math.inf
        return [*features, {**self.matches.signs_of_doubt(), "explains_lead": bounded(best - second, 0, 6) / 3}]

    def _explained(self) -> list[float]:
        """How likely the message is after each entry. Its place counts only in a list that the user has seen."""
        prefix, count = constant("picks", "prefix"), len(self.listing.entries)
        places = [(0, 3) if self.is_fetched else (at, count) for at in self.places]
        prefixes = [str(prefix(*place, self._facts(at))) for place, at in zip(places, self.places, strict=True)]
        asked, message = self._plan.settings.layout.bos + phrase("picks"), self._model.said(BRIEF)[1]
        return self._model.scores_after(asked, prefixes, f" {message}\n") if count > 1 else [0.0]

    def _facts(self, at: int) -> str:
        if self.is_fetched:
            return self.in_words(at)
        facts = (f"{label} {it}" for label, it in self.listing.entries[at].items() if label.split()[-1:] != ["id"])
        return one_line(self._plan, ", ".join(facts)[:_LONGEST_ENTRY])

    def _fetched_listing(self) -> EntryList:
        recent = (
            self._plan.exchanges[-1].past_calls[-_LATEST_RESULTS:] if len(self._request) <= _LONGEST_REQUEST else ()
        )
        for past in reversed(recent):
            listing = listing_in(self._entries_in(past.result), self._tool, self._draft.arguments, self._plan.mentions)
            if listing.keys:
                return replace(listing, searched=" ".join(map(str, past.call.arguments.values())))
        return EntryList()

    def _entries_in(self, result: str) -> list[Record]:
        if isinstance(value := parsed(result), dict | list):
            return records_of_a_list(result)
        ids = (self._draft.arguments.get(it.key) for it in slots_of(self._tool) if it.is_an_id)
        found = (entries_around(str(it), value if isinstance(value, str) else result) for it in ids if it is not None)
        return next(filter(None, found), [])

    def _shown_listing(self) -> EntryList:
        """The latest result's, with the facts in which its entries differ, unless the message answers a question."""
        plan = self._plan
        recent = plan.request.messages[: plan.exchanges[-1].start][-_LATEST_MESSAGES:]
        results = [at for at, it in enumerate(recent) if it.role == "tool"]
        if not results or plan.thread.opening or len(self._request) > BRIEF:
            return EntryList()
        listed = records_listed(recent[results[-1]].text, [clipped(it.text) for it in recent[results[-1] + 1 :]])
        differing = {label for it in listed for label, fact in it.items() if fact != listed[0].get(label)}
        entries = [{label: fact for label, fact in it.items() if label in differing} for it in listed]
        is_a_choice = 1 < len(entries) <= _MOST_ENTRIES
        return listing_in(entries if is_a_choice else [], self._tool, self._draft.arguments, plan.mentions)
