"""Whether a led model's user asks for a fact that an earlier result holds, and for which.

Left with the whole conversation, a weak model calls again, makes the fact up, or says that it has no access to it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from rawcall.aids.literals import stands_in
from rawcall.aids.records import Record, record_meant
from rawcall.aids.words import clipped
from rawcall.turn.asked_facts import (
    CLEAR_GAIN,
    LEAST_GAIN,
    LONGEST_FACT,
    LONGEST_QUESTION,
    as_they_stand,
    is_a_bare_ok,
    is_quotable,
    labels_asked_for,
    with_short_labels,
)
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.steps import Step
from rawcall_templates.phrasing import constant, phrase

_LATEST_CALLS = 8
_SURELY_ASKED = 1.0  # log-odds


class Recall:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self._plan, self._model, self._latest = plan, model, plan.exchanges[-1]

    @cached_property
    def asked_for(self) -> dict[str, float]:
        return labels_asked_for(self._model, self._record, "\n".join(self._said), LEAST_GAIN)

    def asks_beyond(self, labels: Sequence[str]) -> bool:
        """Whether the likeliest fact has none of these labels, so that a new search could not be about it."""
        return any(label not in labels for label in islice(self.asked_for, 1))

    @cached_property
    def odds(self) -> float:
        """The log-odds that the message wants the likeliest fact read out, and not explained or searched for."""
        return self._model.of_reading_out(next(iter(self.asked_for))) if self.asked_for else 0.0

    @property
    def is_sure(self) -> bool:
        return self._merit > _SURELY_ASKED

    @property
    def _merit(self) -> float:
        """The odds are often near even, so it also counts if the message points to one label very clearly."""
        return self.odds + max(max(self.asked_for.values(), default=0.0) / CLEAR_GAIN - 1, 0)

    def answer(self, step: Step) -> Step | None:
        """None unless the facts are all that is asked for."""
        facts = {label: self._record[label] for label in self.asked_for}
        if self._merit <= 0 or any(len(fact) > LONGEST_FACT for fact in facts.values()):
            return None
        shown = [one_line(self._plan, f"{label}: {fact}") for label, fact in facts.items()]
        prompt = phrase("recall", facts=shown, question=one_line(self._plan, self._latest.request))
        return replace(step, kind="line", prompt=prompt, choose=partial(self._line_or_facts, facts))

    def _line_or_facts(self, facts: Record, line: str) -> str:
        """The facts as they stand, where the model itself cannot tell any of them from its line."""
        if any(stands_in(line, it) for it in facts.values()) or not self._can_stand_alone([*facts.values()], line):
            return line
        is_given = line.strip() and any(self._model.can_tell_from(line, *it) for it in facts.items())
        return line if is_given else as_they_stand(facts)

    def _can_stand_alone(self, facts: Sequence[str], line: str) -> bool:
        """A message with a new value may be about something else, for which these facts would then be taken."""
        helps = constant("recall", "not_said") in line or not stands_in("\n".join(self._said), facts)
        return helps and all(map(is_quotable, facts)) and not self._plan.mentions.has_new_value

    @cached_property
    def _record(self) -> Record:
        """From the tool that the message names, or else from the latest."""
        plan = self._plan
        past = plan.earlier_calls[-_LATEST_CALLS:]
        if not past or self._latest.past_calls or len(self._latest.request) > LONGEST_QUESTION:
            return {}
        name = max((it.call.name for it in reversed(past)), key=plan.mentions.share_of)
        calls = next(own for it in plan.exchanges[-2::-1] if (own := [c for c in it.past_calls if c.call.name == name]))
        results = [it.result for it in calls[-_LATEST_CALLS:] if not is_a_bare_ok(it, plan, self._model)]
        return with_short_labels(record_meant(results, self._said))

    @cached_property
    def _said(self) -> list[str]:
        return [clipped(it.text) for it in self._plan.request.messages[-12:] if it.role in ("user", "assistant")]
