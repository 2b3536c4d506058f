"""Puts cases to a model under one profile after another. Every answer is saved, so a run can be resumed."""

from collections.abc import Callable

from rawcall.emulator import Emulator
from rawcall.evaluation.answers import Journal, ask
from rawcall.evaluation.cases import Case
from rawcall.evaluation.runs import JudgedAnswer
from rawcall.evaluation.verdicts import judge
from rawcall.profile import Profile
from rawcall.tuning.splitting import plain


class ProfileTrials:
    def __init__(self, emulator: Emulator, conditions: object, max_tokens: int, *, fresh: bool) -> None:
        """`conditions` is all that an answer depends on besides the case and the profile, as JSON data."""
        self._emulator = emulator
        self.parameters = emulator.backend.traits.parameters
        self._conditions = conditions
        self._max_tokens = max_tokens
        self._fresh = fresh
        self._journals: dict[str, Journal] = {}

    def under(self, profile: Profile) -> Callable[[Case], JudgedAnswer]:
        """A case is never shown its own request as an example, which would give the answer away."""
        journal = self._journal(profile)

        def outcome(case: Case) -> JudgedAnswer:
            if (answer := journal.recall(case)) is None:
                own = plain(case.request)
                others = [example for example in profile.examples if plain(example.request) != own]
                answer = ask(self._emulator.with_options(profile=profile.but(examples=others)), case, self._max_tokens)
                journal.record(case, answer)
            return JudgedAnswer(case, answer, judge(case, answer))

        return outcome

    def dialect_of(self, profile: Profile) -> str:
        return self._emulator.with_options(profile=profile).dialect

    def forget(self) -> None:
        for journal in self._journals.values():
            journal.discard()

    def _journal(self, profile: Profile) -> Journal:
        key = repr(profile.model_dump(include={"dialect", "weights", "examples"}))
        if key not in self._journals:
            self._journals[key] = Journal([self._conditions, key])
            if self._fresh:
                self._journals[key].discard()
        return self._journals[key]
