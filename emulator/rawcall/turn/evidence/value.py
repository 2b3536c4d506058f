"""The features by which one argument's value is chosen, and the bounds that hold whatever the weights are."""

import math
import statistics
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from rawcall.aids.fields import Fields
from rawcall.aids.literals import repeats, stands_in
from rawcall.aids.references import is_a_pointer
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import has_a_denial
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import is_within, stems_of
from rawcall.turn.argument_form import ArgumentForm, FormEntry, FormLine
from rawcall.turn.evidence.thread import ThreadEvidence
from rawcall.turn.likelihoods import CLEARLY, Likelihoods
from rawcall.turn.picking import Pick
from rawcall.turn.plan import Plan
from rawcall.turn.roles import Roles
from rawcall.turn.runner import Runner
from rawcall.turn.steps import Draft
from rawcall_parsers import Call

_NAMED = 0.5  # of the words of a tool's name
_MOST_COMPARED = 32  # choices, by their meaning
_MEANT_FLAG = 0.25  # the probability of writing it, key and value
_COST_OF_A_REGION, _COST_OF_WORDS = math.log(10), math.log(100)  # a form finds any longer value less likely
_NO_HABIT, _WELL_SUPPORTED = -5.0, 5.0  # log-odds of a value under no conversation, and its gain under this one
_COST_OF_A_ROLE, _UNLIKELY_ROLE = math.log(5), math.log(0.1)
_SENTENCE = 4  # words
_SURE_OF_A_CODE = math.log(0.75)
_FAR_FETCHED, _A_GUESS = -5.0, 0.1  # a value's log-odds on the form against none, and its probability in the draft

Option = tuple[FormEntry, Call]  # a value, and the call with it


class ValueEvidence:
    """About one draft."""

    def __init__(
        self, runner: Runner, plan: Plan, model: Likelihoods, in_thread: ThreadEvidence, pick: Pick | None, draft: Draft
    ) -> None:
        self._runner, self.plan, self._model, self.pick = runner, plan, model, pick
        self._mentions, self._lists, self._in_thread = plan.mentions, plan.mentions.lists, in_thread
        self.fields = Fields(plan.request.allowed[draft.calls[0].name], draft.calls[0], self._mentions.is_said)
        self.written, self._key_logprobs = self.fields.flat(draft.calls[0]), draft.key_logprobs
        self._tool = self.fields.tool
        slots, self._keys = slots_of(self._tool), self._tool.parameters["properties"]
        self._slots = slots
        self._date_slots = [slot for slot in slots if slot.is_date]
        self._known = [*self._lists.named, *(str(choice) for slot in slots for choice in slot.choices)]
        unlisted = {it.key for it in slots if self._lists.lacks(it, self.written.arguments.get(it.key))}
        self._sound = {key: value for key, value in self.written.arguments.items() if key not in unlisted}
        self._meanings: dict[str, dict[str, float]] = {}  # of each parameter's choices
        self.implied: dict[str, float] = {}  # by key, the chance of a choice that the message was found to imply

    @cached_property
    def is_plain(self) -> bool:
        """A request that names the tool and holds each of its values needs no form, which saves half the time."""
        mentions, arguments = self._mentions, self.written.arguments
        if mentions.share_of(self._tool.name) < _NAMED or not mentions.are_copied(arguments, self._tool):
            return False
        return all(map(mentions.stands_out, arguments.values())) or not self._acts

    @cached_property
    def lines(self) -> list[FormLine]:
        """An action's flag is never turned round, since a weak model overlooks a "not"."""
        if self.is_plain:
            return []
        return ArgumentForm(self._runner, self.plan, self._tool, not self._acts, self.pick).lines(self.written)

    @cached_property
    def _roles(self) -> Roles:
        return Roles(self.plan, self._model, self._tool, self.lines)

    @property
    def _acts(self) -> bool:
        return self._model.of_acting(self._tool) > 0

    def features(self, line: FormLine, entry: FormEntry, settled: Mapping[str, Any]) -> Features:
        """`settled` are the arguments of the lines above this one."""
        slot, value = line.slot, entry.value
        odds = entry.likelihood - max(other.likelihood for other in line.entries)
        features = {"form": bounded(odds, -10, 0) / 2}
        if value is None:
            return features | {"none": 1.0, "no_choice": slot.kind == "choice"}
        signs = self._mentions.signs(slot, value)
        unsaid, others = 1 - signs["said"], [it for key, it in {**self._sound, **settled}.items() if key != slot.key]
        is_flag = slot.as_a_flag(value) is not None
        is_unworded = unsaid and not any(signs[it] for it in ("fresh", "named", "earlier", "items_said"))
        features |= {
            **signs,
            f"support_{slot.kind}": unsaid * bounded(entry.support, -4, 8) / 3,
            "drafted_elsewhere": not is_flag and repeats(value, others),
            "spent": self._mentions.is_spent(value, others),
            "taken": not is_flag and repeats(value, settled.values()),
            "copied_from_example": unsaid * self._is_in_example(slot, value) * (slot.kind != "choice"),
            "completes_draft": self._mentions.completes(value, self.written.arguments.get(slot.key)),
            "meaning": self._meaning(slot, value),
            "in_description": unsaid * (str(value).casefold() in slot.description.casefold()) * (not is_flag),
            "example_said": signs["fresh"] and slot.is_an_example(value),
            "items_listed": signs["items_said"] and bool(slot.item_choices) and signs["said"],
            "optional_unworded": is_unworded and not slot.is_required and not is_flag,
            "stands_out": signs["fresh"] and self._mentions.stands_out(value) and not slot.is_required,
            "flag_described": is_flag and self._share_described(slot) * bool(slot.as_a_flag(value)),
            "best_supported": unsaid * self._margin_of_support(line, entry),
            "wrong_unit": slot.key not in self._mentions.by_units({slot.key: value}, self._keys),
            "better_elsewhere": self._gain_elsewhere(line, entry),
        }
        if len(self.plan.exchanges) > 1:
            features |= self._as_a_reference(line, entry)
        if self.pick:
            features |= {"old_value": value in self.pick.old_values, "fresh_for_entry": signs["fresh"]}
        if role := self._roles.of(line, entry):
            features |= {
                "role": bounded(role.likelihood + 1.5, -5, 1.5) / 2,
                "role_lead": bounded(role.margin, -6, 6) / 3,
                "role_of_unused": role.is_its_own
                and not features["drafted_elsewhere"]
                and entry is not line.entries[0],
                "role_of_misplaced": role.is_its_own and features["drafted_elsewhere"],
                "role_in_reply": role.is_its_own and signs["fresh"] and len(self.plan.exchanges) > 1,
            }
        if (before := self._called_before) is not None:
            features["added_unasked"] = slot.key not in before and not signs["fresh"] and not signs.get("gathered")
        if self.plan.thread.is_open:  # a part that follows another's calls stands outside the request's thread
            features |= self._in_thread.for_a_value(line, entry, signs)
        if slot.is_date:
            kind = slot.takes_a_day, slot.takes_a_time
            alike = [it for it in self._date_slots if (it.takes_a_day, it.takes_a_time) == kind]
            features["no_date_in_reply"] = len(self.plan.exchanges) > 1 and not self._mentions.is_in_words(slot, value)
            above = [(it, settled[it.key]) for it in alike if it.key in settled]
            features |= self._mentions.dates.signs(slot, value, above, slot == alike[-1])
        if self._lists.lacks(slot, value):
            features |= {"unlisted": 1.0, "holds_listed": self._holds_known(value), "unlisted_unsaid": unsaid}
        if entry is line.entries[0]:
            # From -2, where the model wrote it against heavy odds, to 1 where it saw no other way.
            sure = 1 + bounded(self._key_logprobs.get(slot.key, 0.0), -4.5, 0) / 1.5
            features |= {"drafted": 1.0, "drafted_first": len(self.plan.exchanges) == 1, "sure": sure}
            features |= {"sure_said": sure * signs["said"], "drafted_form": features["form"]}
            features["drafted_unsaid"] = unsaid * (slot.kind != "flag")
            features["habit"] = bounded(entry.odds - entry.support, -10, 0) / 4
        return features

    def _as_a_reference(self, line: FormLine, entry: FormEntry) -> Features:
        """A weak model clings to the first value of a conversation, and copies "the gym one" as if it were a name."""
        mentions, drafted = self._mentions, line.entries[0]
        carried = mentions.as_carried_over(entry.value)
        others = [it.value for it in line.entries if it is not entry and it.value is not None]
        return {
            **carried,
            "carried_in_draft": bool(carried) and entry is drafted,
            "outdated": any(self._is_more_recent(it, entry.value) for it in others),
            "outdone": bool(carried)
            and any(mentions.stands_out(it) and stands_in(mentions.request, it) for it in others),
            "completes_reference": mentions.references.completes(entry.value, drafted.value),
            "pointer": is_a_pointer(entry.value),
        }

    def _is_more_recent(self, value: Any, other: Any) -> bool:
        """Whether the message points back, and only this one of the two is from the latest calls."""
        signs, others = self._mentions.as_carried_over(value), self._mentions.as_carried_over(other)
        return bool(signs.get("pointed_to") and others.get("passed_over") and not others["touched"])

    @cached_property
    def _called_before(self) -> Mapping[str, Any] | None:
        """The arguments of this tool's latest call for an earlier request."""
        calls = (past.call for past in reversed(self.plan.earlier_calls))
        return next((it.arguments for it in calls if it.name == self._tool.name), None)

    def is_worked_out(self, line: FormLine) -> bool:
        """Whether the drafted value, which nobody said, came to the model from the conversation and not by habit."""
        slot, entry = line.slot, line.entries[0]
        if (
            entry.value is None
            or self._mentions.is_said(entry.value)
            or self._mentions.dates.is_said(slot, entry.value)
        ):
            return False
        misread = self._lists.named and (self._lists.has(entry.value) or self._lists.lacks(slot, entry.value))
        if slot.kind in ("text", "number") and (misread or self._is_in_example(slot, entry.value)):
            return False
        # A parameter for whole numbers may count cents.
        if "number" in slot.types and self._mentions.has_lost_its_comma(entry.value):
            return False
        if self._lists.contradicts(slot, entry.value) or self._mentions.dates.are_all_named(slot):
            return False
        if self._mentions.is_garbled(entry.value) or self._is_misspelt_date(line):
            return False
        if self._mentions.dates.is_in_another_year(slot, entry.value) or self._mentions.run_on(slot, entry.value):
            return False
        rivals = (it for it in line.entries if it.value in slot.choices)
        if any(it.likelihood > entry.likelihood and it.support > entry.support for it in rivals):
            return False
        if self._overrides_a_default(line):
            return True
        chance = math.exp(self._key_logprobs.get(slot.key, 0.0))
        # With two values only, a flag always looks like a habit. To lose a `dry_run` costs too much.
        if isinstance(entry.value, bool) and not self._acts:
            return False
        if isinstance(entry.value, bool) and chance > _MEANT_FLAG and entry.odds > 0 and entry.support > 0:
            return True
        is_composed = self._acts and slot.kind == "text" and len(str(entry.value).split()) >= _SENTENCE
        is_far_fetched = entry.odds < _FAR_FETCHED or chance < _A_GUESS  # as an address made from a name is
        if is_far_fetched and not (slot.is_required or is_composed):
            return False
        least = _WELL_SUPPORTED / 2 if chance > 0.5 else math.inf if slot.is_required else _WELL_SUPPORTED
        return entry.odds - entry.support < _NO_HABIT and entry.support > least

    def _is_misspelt_date(self, line: FormLine) -> bool:
        drafted, *others = (it.value for it in line.entries)
        return any(self._mentions.dates.is_respelled(line.slot, it, drafted) for it in others)

    def _overrides_a_default(self, line: FormLine) -> bool:
        """Whether the conversation speaks for an action's drafted choice, where leaving it out would pick another."""
        drafted, schema = line.entries[0], self._keys[line.slot.key]
        default = schema.get("default") if isinstance(schema, Mapping) else None
        if default not in line.slot.choices or default in (None, drafted.value) or not self._acts:
            return False
        return _WELL_SUPPORTED / 2 < drafted.support == max(it.support for it in line.entries)

    def must_keep_a_value(self, slot: Slot, call: Call) -> bool:
        """Whether the user's own words stand in this argument alone. Without them, an action may reach further."""
        value, others = call.arguments.get(slot.key), [it for key, it in call.arguments.items() if key != slot.key]
        if not isinstance(value, str) or slot.choices or not self._mentions.signs(slot, value)["fresh"]:
            return False
        fits_elsewhere = self._lists.has(value) or self._holds_known(value) or repeats(value, others)
        return not fits_elsewhere and self._acts

    def may_take(self, slot: Slot, value: Any, settled: Mapping[str, Any]) -> bool:
        """Put into several of an action's parameters, one value would hide that the others lack theirs."""
        is_taken = value is not None and not isinstance(value, bool) and str(value) in map(str, settled.values())
        return not (is_taken and self._acts) and not self._mentions.rules_out(slot, value)

    def preferred(self, slot: Slot, options: Sequence[Option], chances: Sequence[float]) -> int:
        """The draft's option, which is the first, unless another is better and the model itself prefers it."""
        margins = [self._margin(slot, entry.value, options[0][0]) for entry, _ in options]
        ranked = sorted(range(1, len(options)), key=lambda at: -chances[at])
        better = (at for at in ranked if chances[at] > margins[at] * chances[0])
        return next((at for at in better if self._is_models_own(slot, options[at], options[0])), 0)

    def _margin(self, slot: Slot, value: Any, drafted: FormEntry) -> float:
        """The draft has the benefit of the doubt, unless it is only completed, was not read back or has no support."""
        is_in_words = self._mentions.is_in_words
        is_formatted = is_in_words(slot, value) and not is_in_words(slot, drafted.value)
        is_agreed = self._in_thread.is_agreed(slot, value) and not self._in_thread.is_agreed(slot, drafted.value)
        if is_formatted or is_agreed or self._mentions.completes(value, drafted.value):
            return 1
        is_idle = drafted.value is not None and not self._mentions.is_said(drafted.value) and drafted.support <= 0
        return 1 if is_idle and not (slot.kind == "flag" and self._acts) else CLEARLY

    def _is_models_own(self, slot: Slot, option: Option, draft: Option) -> bool:
        (entry, other), (drafted, call), mentions = option, draft, self._mentions
        value, is_in_words = entry.value, mentions.is_in_words(slot, entry.value)
        dropped = " ".join(str(it) for key, it in self.written.arguments.items() if key not in call.arguments)
        if value is None or (isinstance(value, str) and is_within(value, dropped)):
            return True
        is_longer = mentions.completes(value, drafted.value) or mentions.adds_region(slot, value)
        if entry.odds > 0 and (is_in_words or is_longer):
            return True
        cost = _COST_OF_A_REGION if is_longer and slot.wants_region else 0.0
        is_twice = slot.is_date and [*call.arguments.values()].count(drafted.value) > 1
        is_grounded = not slot.is_date or mentions.is_said(drafted.value) or mentions.is_in_words(slot, drafted.value)
        is_made_up = (
            mentions.dates.is_a_day(slot, drafted.value) and not is_grounded and mentions.dates.are_all_named(slot)
        )
        is_made_up &= not has_a_denial(mentions.request)  # after "not tomorrow", another day is just what is wanted
        if is_in_words and (is_twice or is_made_up or mentions.is_begun_by(slot, value, drafted.value)):
            cost = _COST_OF_WORDS
        if mentions.references.completes(value, drafted.value) or self._is_more_recent(value, drafted.value):
            cost = _COST_OF_WORDS
        if entry.likelihood > drafted.likelihood - cost:
            return True
        if mentions.abbreviates(drafted.value) and self._key_logprobs.get(slot.key, 0.0) > _SURE_OF_A_CODE:
            return False
        if entry.support > max(drafted.support, 0) or self._belongs_here(slot, entry, drafted):
            return True
        # Whatever is copied from the request makes it likelier, even after a "not". That is too little for an action.
        may_be_a_value = is_in_words if slot.is_date else slot.kind != "text" or mentions.stands_out(value)
        may_win = (may_be_a_value and not (is_grounded and self._acts)) or self._in_thread.is_agreed(slot, value)
        may_win = may_win or (self._is_unfounded(slot, drafted) and mentions.signs(slot, value)["fresh"] > 0)
        return may_win and self._model.is_clearly_better(other, call)

    def _is_unfounded(self, slot: Slot, drafted: FormEntry) -> bool:
        """Whether nothing speaks for a required name or id. An amount or a date may have been worked out."""
        is_a_name = not (slot.choices or slot.is_date) and (slot.kind == "text" or slot.is_an_id)
        if not (slot.is_required and is_a_name) or has_a_denial(self._mentions.request):
            return False
        signs = self._mentions.signs(slot, drafted.value)
        return not (signs["said"] or signs["earlier"]) and drafted.support < _WELL_SUPPORTED / 2

    def _belongs_here(self, slot: Slot, entry: FormEntry, drafted: FormEntry) -> bool:
        """Whether this is the value's role, or its place in the last such lookup, and the form hardly objects."""
        is_inferred = drafted.support > 0 and not self._mentions.is_said(drafted.value)  # as 45 is from "half of 90"
        if is_inferred or entry.likelihood <= drafted.likelihood - _COST_OF_A_ROLE:
            return False
        if not self._acts and (self._called_before or {}).get(slot.key) == entry.value:
            return True
        # In "any role but admin" and "25, not 30", the value that is ruled out has this role too.
        is_contested = drafted.value is not None and self._mentions.is_asked_for(drafted.value, ())
        if self._acts and (slot.choices or is_contested or self._mentions.denies(f"{slot.key} {entry.value}")):
            return False
        role = self._roles.of(next(it for it in self.lines if it.slot == slot), entry)
        return role is not None and role.margin >= 0 and role.likelihood > _UNLIKELY_ROLE

    def _gain_elsewhere(self, line: FormLine, entry: FormEntry) -> float:
        """How much better the value fits another line of the form, as a singer fits `artist` and not `genre`."""
        others = (it for other in self.lines if other is not line for it in other.entries)
        odds = [it.odds for it in others if it.value == entry.value and line.slot.as_a_flag(it.value) is None]
        return bounded(max(odds, default=entry.odds) - entry.odds, 0, 4) / 2

    def _margin_of_support(self, line: FormLine, entry: FormEntry) -> float:
        """A conversation may raise the odds of all the choices alike, which speaks for none."""
        others = [it.support for it in line.entries if it is not entry and it.value in line.slot.choices]
        return bounded(entry.support - statistics.mean(others), -6, 6) / 3 if others else 0.0

    def _share_described(self, slot: Slot) -> float:
        """By the words of the request that only this parameter's description has, as "subfolders" for `recursive`."""
        others = " ".join(f"{it.key} {it.description}" for it in self._slots if it != slot)
        own = stems_of(slot.description) - stems_of(f"{self._tool.name} {self._tool.description} {others}")
        return min(len(own & stems_of(self._mentions.request)), 2) / 2

    def _holds_known(self, value: str) -> bool:
        """As "kitchen fans" holds the listed "Kitchen" and the choice "fan"."""
        return any(is_within(known, value) for known in self._known)

    def _is_in_example(self, slot: Slot, value: Any) -> bool:
        return self.plan.examples.holds(self._tool.name, slot.key, value)

    def _meaning(self, slot: Slot, value: Any) -> float:
        """How much nearer to the request this choice is than the average one, in whatever language."""
        if slot.key not in self._meanings:
            choices = {str(it): str(it) for it in slot.choices} if len(slot.choices) <= _MOST_COMPARED else {}
            self._meanings[slot.key] = self.plan.retrieval.meanings(choices)
        meanings = self._meanings[slot.key]
        return 5 * (meanings[str(value)] - statistics.mean(meanings.values())) if str(value) in meanings else 0.0
