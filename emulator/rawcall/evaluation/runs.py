"""Puts every case to every variant of a model, and judges the answers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from rawcall import Aids, Emulator
from rawcall.evaluation.answers import Answer, Journal, ask
from rawcall.evaluation.cases import Case
from rawcall.evaluation.verdicts import FailureKind, judge

# Long enough to span several cases, which can take many seconds each.
_SPEED_WINDOW_SECONDS = 600


@dataclass(frozen=True)
class Variant:
    label: str
    settings: Mapping[str, Any]  # what sets it apart, for the report
    emulator: Emulator
    journal: Journal


@dataclass(frozen=True)
class JudgedAnswer:
    case: Case
    answer: Answer
    failure: FailureKind | None


@dataclass(frozen=True)
class Run:
    variant: Variant
    outcomes: Sequence[JudgedAnswer]


def make_variants(
    emulator: Emulator, dialects: Sequence[str | None], aid_sets: Sequence[Aids], conditions: object, *, fresh: bool
) -> list[Variant]:
    """Each dialect with each set of aids. `conditions` is all else that an answer depends on, as JSON data."""
    variants = []
    for dialect, aids in product(dialects, aid_sets):
        settings = {"dialect": dialect, "aids": asdict(aids)}
        configured = emulator.with_options(dialect=dialect, aids=aids)
        journal = Journal([conditions, settings])
        if fresh:
            journal.discard()
        variants.append(Variant(_label(dialect, aids), settings, configured, journal))
    return variants


def _label(dialect: str | None, aids: Aids) -> str:
    switches = asdict(aids)
    off = [name.replace("_", "-") for name, on in switches.items() if not on]
    state = "aids on" if not off else "aids off" if len(off) == len(switches) else f"without {', '.join(off)}"
    return f"{dialect}, {state}" if dialect else state


def progress_bars() -> Progress:
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    return Progress(*columns, console=Console(stderr=True), speed_estimate_period=_SPEED_WINDOW_SECONDS)


def evaluate(variants: Sequence[Variant], cases: Sequence[Case], max_tokens: int) -> list[Run]:
    # One variant at a time, so that the model can reuse the start of its prompt.
    with progress_bars() as progress:
        return [_run(variant, cases, max_tokens, progress) for variant in variants]


def _run(variant: Variant, cases: Sequence[Case], max_tokens: int, progress: Progress) -> Run:
    recalled = [variant.journal.recall(case) for case in cases]
    if done := len(cases) - recalled.count(None):
        progress.console.print(f"Resuming {variant.label}: {done} of {len(cases)} answered earlier", highlight=False)
    task = progress.add_task(variant.label, total=len(cases), completed=done)
    outcomes = []
    for case, answer in zip(cases, recalled, strict=True):
        if answer is None:
            answer = ask(variant.emulator, case, max_tokens)
            if answer.error is None:
                variant.journal.record(case, answer)
            progress.advance(task)
        outcomes.append(JudgedAnswer(case, answer, judge(case, answer)))
    return Run(variant, outcomes)
