"""Whether a led model's user asks for a fact that an earlier result holds, and for which.

Left with the whole conversation, a weak model calls again, makes the fact up, or says that it has no access to it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from rawcall.aids.literals import stands_in
from rawcall.aids.records import Record, record_meant
from rawcall.aids.words import clipped
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall.turn.steps import Step
from rawcall_templates.phrasing import phrase

_LONGEST_QUESTION, _LONGEST_LABEL, _LONGEST_FACT = 200, 60, 160  # characters
_LATEST_CALLS, _MOST_SHOWN = 8, 4
_LEAST_GAIN, _CLEAR_GAIN = 2.0, 4.0  # of a label's log-probability
_SURELY_ASKED = 1.0  # log-odds
_PUT_IN_OTHER_WORDS = ("true", "false", "null", "")
_NEARLY = 0.6  # of the best fact's gain; a weak model mixes up the facts that it is shown
_IF_KNOWN = 0.5  # of the gain of a fact that has been said, and so is more likely the subject than the question


class Recall:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self._plan, self._model, self._latest = plan, model, plan.exchanges[-1]

    @cached_property
    def asked_for(self) -> dict[str, float]:
        """By the label of each fact that the message may mean, how much likelier it makes that label. Best first."""
        gains = self._model.of_labels([*self._record]) if self._record else []
        told = "\n".join(self._said)
        weighed = {
            label: gain * (_IF_KNOWN if stands_in(told, fact) else 1)
            for (label, fact), gain in zip(self._record.items(), gains, strict=True)
        }
        least = max(_LEAST_GAIN, _NEARLY * max(weighed.values(), default=0.0))
        best = sorted(weighed, key=lambda label: -weighed[label])[:_MOST_SHOWN]
        return {label: weighed[label] for label in best if weighed[label] >= least}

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
        return self.odds + max(max(self.asked_for.values(), default=0.0) / _CLEAR_GAIN - 1, 0)

    def answer(self, step: Step) -> Step | None:
        """None unless the facts are all that is asked for. They are sent as they stand if the model's line has none."""
        facts = {label: self._record[label] for label in self.asked_for}
        if self._merit <= 0 or any(len(fact) > _LONGEST_FACT for fact in facts.values()):
            return None
        lines = [f"{label}: {fact}" for label, fact in facts.items()]
        shown, question = [one_line(self._plan, it) for it in lines], one_line(self._plan, self._latest.request)
        step = replace(step, kind="line", prompt=phrase("recall", facts=shown, question=question))
        if not self._can_stand_alone([*facts.values()]):
            return step
        return replace(step, must_hold=[*facts.values()], wording="\n".join(it[:1].upper() + it[1:] for it in lines))

    def _can_stand_alone(self, facts: Sequence[str]) -> bool:
        """A message with a new value may be about something else, for which these facts would then be taken."""
        is_news = not stands_in("\n".join(self._said), facts)
        is_quotable = not any(fact.casefold() in _PUT_IN_OTHER_WORDS for fact in facts)
        return is_news and is_quotable and not self._plan.mentions.has_new_value

    @cached_property
    def _record(self) -> Record:
        """From the tool that the message names, or else from the latest."""
        plan = self._plan
        past = plan.earlier_calls[-_LATEST_CALLS:]
        if not past or self._latest.past_calls or len(self._latest.request) > _LONGEST_QUESTION:
            return {}
        name = max((it.call.name for it in reversed(past)), key=plan.mentions.share_of)
        calls = next(own for it in plan.exchanges[-2::-1] if (own := [c for c in it.past_calls if c.call.name == name]))
        record = record_meant([it.result for it in calls[-_LATEST_CALLS:]], self._said)
        return {label[-_LONGEST_LABEL:]: fact for label, fact in record.items()}

    @cached_property
    def _said(self) -> list[str]:
        return [clipped(it.text) for it in self._plan.request.messages[-12:] if it.role in ("user", "assistant")]
