"""What a judge can say of an answer or a call."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WrongContent:
    reason: str
    correction: str


@dataclass(frozen=True)
class WrongForm:
    reason: str
    correction: str


@dataclass(frozen=True)
class NoCorrection:
    reason: str


@dataclass(frozen=True)
class CannotTell:
    reason: str


Verdict = WrongContent | WrongForm | NoCorrection | CannotTell
