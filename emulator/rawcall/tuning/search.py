"""Finds a profile for a user's cases, in as few runs of the model as will do.

1. The cases to learn from become examples. A sample of them is answered, each with the others as its examples.
2. Going without those examples, and each other dialect, challenges that on the same sample.
3. The rest are answered under the winner, and the weights are refitted to what those turns weighed.
4. The cases set aside are answered before and after. The new profile is kept only if it gets more of them right.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from math import comb

from rich.progress import Progress

from rawcall.aids.weights import default_weights
from rawcall.errors import RequestError
from rawcall.evaluation.cases import Case
from rawcall.evaluation.confidence import THRESHOLDS
from rawcall.evaluation.runs import JudgedAnswer
from rawcall.evaluation.verdicts import forbidden_calls, right_calls
from rawcall.profile import Profile
from rawcall.tuning.refitting import refit
from rawcall.tuning.splitting import examples_from, plain, split
from rawcall.tuning.trials import ProfileTrials

_FEWEST_REQUESTS = 6
_SAMPLE = 20
_MARGIN = 3  # cases of the sample; a smaller lead is as likely to be luck
_MOST_FITTED = 150
_DIALECTS = ("python", "json")
_RELIABLE, _FEWEST_PASSING = 0.9, 10


@dataclass(frozen=True)
class Tuning:
    start: Profile
    found: Profile
    steps: Sequence[str]  # what was tried, and what came of it
    learned_from: int
    before: Sequence[JudgedAnswer]  # on the cases set aside
    after: Sequence[JudgedAnswer]

    @property
    def gained(self) -> int:
        return sum(1 for old, new in zip(self.before, self.after, strict=True) if old.failure and not new.failure)

    @property
    def lost(self) -> int:
        return sum(1 for old, new in zip(self.before, self.after, strict=True) if new.failure and not old.failure)

    @property
    def forbids_more(self) -> bool:
        old, new = (sum(forbidden_calls(it.case, it.answer) for it in run) for run in (self.before, self.after))
        return new > old

    @property
    def helped(self) -> bool:
        return self.gained > self.lost and not self.forbids_more

    @property
    def luck(self) -> float:
        """The chance of such a lead from a change that does nothing: a one-sided sign test."""
        changed = self.gained + self.lost
        return sum(comb(changed, wins) for wins in range(self.gained, changed + 1)) / (1 << changed)

    @property
    def threshold(self) -> tuple[float, int, int] | None:
        """The lowest confidence from which the kept profile's calls were reliable, how many passed, and were right."""
        calls = [
            call
            for outcome in (self.after if self.helped else self.before)
            for call in zip(outcome.answer.confidences, right_calls(outcome.case, outcome.answer), strict=True)
        ]
        for threshold in THRESHOLDS:
            passed = [right for confidence, right in calls if confidence is not None and confidence >= threshold]
            if len(passed) >= _FEWEST_PASSING and sum(passed) >= _RELIABLE * len(passed):
                return threshold, len(passed), sum(passed)
        return None


def check_enough(cases: Sequence[Case]) -> None:
    if (count := len({plain(case.request) for case in cases})) < _FEWEST_REQUESTS:
        raise RequestError(
            f"too few cases to tune on: there are {count} different requests, and it takes {_FEWEST_REQUESTS}, "
            "or better 60. Pass so few with --examples instead"
        )


class Search:
    def __init__(self, trials: ProfileTrials, progress: Progress) -> None:
        self._trials = trials
        self._progress = progress
        self._steps: list[str] = []

    def run(self, cases: Sequence[Case], start: Profile, *, tries_dialects: bool) -> Tuning:
        learning, aside = split(cases)
        before = self._all("Set aside, before", start, aside)
        if all(outcome.answer.error for outcome in before):
            raise RequestError(f"every case was refused; the first, {aside[0].id}: {before[0].answer.error}")

        known = {plain(example.request) for example in start.examples}
        new = [example for example in examples_from(learning, cases) if plain(example.request) not in known]
        best = start.but(examples=[*start.examples, *new])
        sample = self._all("A sample, with examples", best, learning[:_SAMPLE])
        if new and (won := self._challenge("without them", start, sample)):
            best, sample = start, won
        self._steps.append(f"Examples: {len(new)} made from the cases" + (", but they did harm" * (best is start)))
        if tries_dialects:
            for dialect in self._other_dialects(best):
                if won := self._challenge(f"in the {dialect} dialect", best.but(dialect=dialect), sample):
                    best, sample = best.but(dialect=dialect), won
            kept = "stays" if best.dialect == start.dialect else "did better"
            self._steps.append(f"Dialect: {self._trials.dialect_of(best)} {kept}")
        best = self._with_new_weights(best, sample, learning)
        return Tuning(start, best, self._steps, len(learning), before, self._all("Set aside, after", best, aside))

    def _other_dialects(self, profile: Profile) -> list[str]:
        return [dialect for dialect in _DIALECTS if dialect != self._trials.dialect_of(profile)]

    def _with_new_weights(self, profile: Profile, sample: Sequence[JudgedAnswer], learning: Sequence[Case]) -> Profile:
        if not any(outcome.answer.weighings for outcome in sample):
            self._steps.append("Weights: none to fit, since this model decides for itself")
            return profile
        outcomes = [*sample, *self._all("The rest, for the weights", profile, learning[len(sample) : _MOST_FITTED])]
        fitted = refit(outcomes, profile.weights_over(default_weights(self._trials.parameters)))
        self._steps.append(f"Weights: refitted for {', '.join(fitted)}" if fitted else "Weights: no others did better")
        return profile.but(weights=profile.weights | fitted)

    def _challenge(self, label: str, profile: Profile, held: Sequence[JudgedAnswer]) -> list[JudgedAnswer] | None:
        """Its outcomes if it wins. Failed cases come first, so that most challengers are out after a few runs."""
        failed_first = sorted(held, key=lambda outcome: outcome.failure is None)
        best_lead = sum(outcome.failure is not None for outcome in held)
        if best_lead < _MARGIN:
            return None
        outcomes = []
        runs = self._each(f"The sample, {label}", profile, [outcome.case for outcome in failed_first])
        for outcome in runs:
            outcomes.append(outcome)
            best_lead -= outcome.failure is not None
            if best_lead < _MARGIN:
                runs.close()
                return None
        return outcomes

    def _all(self, label: str, profile: Profile, cases: Sequence[Case]) -> list[JudgedAnswer]:
        return list(self._each(label, profile, cases)) if cases else []

    def _each(self, label: str, profile: Profile, cases: Sequence[Case]) -> Generator[JudgedAnswer, None, None]:
        outcome_of, task, done = self._trials.under(profile), self._progress.add_task(label, total=len(cases)), 0
        try:
            for done, case in enumerate(cases, 1):
                outcome = outcome_of(case)
                self._progress.update(task, completed=done)
                yield outcome
        except GeneratorExit:
            self._progress.update(task, total=done, completed=done)
