"""A led model's answer to small talk, or to a question for which no call is made. Each has a short prompt of its own.

Left with the whole conversation, a weak model goes on with its pattern: it announces an action, or makes a result up.
"""

import math
import re
from dataclasses import replace
from functools import cached_property

from rawcall.aids.languages import line_in_language_of
from rawcall.aids.words import stems_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.result_lines import lines_of
from rawcall.turn.spelling import as_python, one_line
from rawcall.turn.steps import Step
from rawcall_templates.phrasing import constant, phrase

_LONGEST_SYSTEM, _LONGEST_RESULTS = 600, 800  # characters
_LATEST_CALLS = 3
_MOST_DOUBT, _MOST_DOUBT_OF_A_NUMBER = 0.3, 0.05  # of any answer, and of one with a number that no result holds


class ShortAnswers:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self._plan, self._model, self._latest = plan, model, plan.exchanges[-1]
        self._calls = plan.earlier_calls[-_LATEST_CALLS:]
        self._is_short = len(self._latest.request) <= BRIEF and not self._latest.past_calls

    def to_small_talk(self, step: Step) -> Step | None:
        prompt = phrase("small_talk", message=one_line(self._plan, self._latest.request)) if self._is_short else ""
        return replace(step, kind="line", prompt=prompt) if prompt else None

    def to_a_question(self, step: Step, said: str, is_about_a_result: bool) -> Step | None:
        """A yes or a no could only be made up, unless the question is about a result and has a word of it."""
        if self.doubt is None:
            return None
        unknown, results = line_in_language_of(said, "when_unknown"), " ".join(self._results)
        is_known = is_about_a_result and not stems_of(self._latest.request).isdisjoint(stems_of(results))
        if self.doubt + (0 if is_known else sum(self._openings[1:])) > _MOST_DOUBT:
            return Step("line", wording=unknown)

        def choose(line: str) -> str:
            has_a_new_number = not _numbers(line) <= _numbers(f"{results} {self._notes} {self._latest.request}")
            may_invent = is_about_a_result and has_a_new_number and self._openings[0] > _MOST_DOUBT_OF_A_NUMBER
            return unknown if may_invent or constant("known", "unknown") in line else line

        return replace(step, kind="line", prompt=self._question, choose=choose)

    @property
    def doubt(self) -> float | None:
        """The probability that the model begins to say that it has not looked this up. None where it is not asked."""
        return self._openings[0] if self._question else None

    @cached_property
    def _openings(self) -> list[float]:
        prompt = self._plan.settings.layout.bos + self._question
        return [*map(math.exp, self._model.scores(prompt, constant("known", "openings")))]

    @cached_property
    def _question(self) -> str:
        """Empty where the prompt could not hold all that the answer may need."""
        plan, size = self._plan, sum(len(it.result) for it in self._calls)
        if not self._is_short or size > _LONGEST_RESULTS or len(self._notes) > _LONGEST_SYSTEM:
            return ""
        results, question = [one_line(plan, it) for it in self._results], one_line(plan, self._latest.request)
        return phrase("known", notes=one_line(plan, self._notes), results=results, question=question)

    @property
    def _results(self) -> list[str]:
        return [f"{as_python(it.call)[:BRIEF]}: {', '.join(lines_of(it.result, False))}" for it in self._calls]

    @property
    def _notes(self) -> str:
        return " ".join(it.text for it in self._plan.request.messages if it.role == "system")


def _numbers(text: str) -> set[str]:
    return {it.lstrip("0") for it in re.findall(r"\d+", text)}
