"""`rawcall tune`: a profile for one model and a user's own tools."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rawcall.cli import options
from rawcall.cli.eval import check_destination, conditions_of, resumable
from rawcall.errors import RawcallError

if TYPE_CHECKING:
    from rawcall.evaluation.runs import JudgedAnswer
    from rawcall.profile import Profile
    from rawcall.tuning.search import Tuning

_CLEAR = 0.05  # the chance of luck below which a gain is believed


@options.with_model_options
def tune(
    model: options.ModelOptions,
    cases: Annotated[Path, typer.Option(help="A JSONL file of requests with their right calls.", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the profile.")] = Path("profile.json"),
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask again instead of resuming.")] = False,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest reply to a case.")] = 256,
) -> None:
    """Teach a model your tools: choose examples, a dialect and weights from your cases, and write a profile."""
    from rawcall.evaluation.cases import read_cases
    from rawcall.evaluation.runs import progress_bars
    from rawcall.profile import read_profile
    from rawcall.tuning.trials import ProfileTrials

    try:
        from rawcall.tuning.search import Search, check_enough
    except ModuleNotFoundError as error:
        raise RawcallError(f"tuning needs {error.name}: install it, or rawcall with its 'local' extra") from None

    chosen = read_cases(cases)
    check_enough(chosen)
    check_destination(out, "profile", cases, model.examples)
    if out.is_file():
        try:
            read_profile(out)
        except RawcallError:
            raise RawcallError(f"{out} exists and is not a profile: choose another name with --out") from None
    start = _starting_profile(model)
    bare = replace(model, dialect=None, examples=None, profile=None)
    with bare.open() as emulator, resumable():
        conditions = [conditions_of(bare, emulator, max_tokens), asdict(model.aids)]
        trials = ProfileTrials(emulator, conditions, max_tokens, fresh=fresh)
        with progress_bars() as progress:
            tuning = Search(trials, progress).run(chosen, start, tries_dialects=model.dialect is None)
    typer.echo("\n".join(_summary(tuning)))
    kept = tuning.after if tuning.helped else tuning.before
    measured = {"cases_set_aside": len(kept), "right_before": _right(tuning.before), "right_after": _right(kept)}
    try:
        (tuning.found if tuning.helped else start).but(model=emulator.name, measured=measured).save(out)
    except OSError as error:
        raise RawcallError(f"cannot write {out}: {error.strerror}; the answers are saved, so try again") from None
    typer.echo(f"Wrote {out}. Load it with --profile, or with Emulator(profile=...).")
    if model.engine:  # other weights may be behind the URL next time
        trials.forget()


def _starting_profile(model: options.ModelOptions) -> "Profile":
    """It takes in --dialect and --examples, so that the file that is written needs no flag beside it."""
    from rawcall.examples import read_example_file
    from rawcall.profile import ProfileCall, ProfileExample, read_profile

    profile = read_profile(model.profile)
    given = [
        ProfileExample(
            request=it.request, calls=[ProfileCall(name=c.name, arguments=dict(c.arguments)) for c in it.calls]
        )
        for it in (read_example_file(model.examples) if model.examples else ())
        if it.request
    ]
    examples = [*profile.examples, *(example for example in given if example not in profile.examples)]
    return profile.but(model=None, dialect=model.dialect or profile.dialect, examples=examples)


def _summary(tuning: "Tuning") -> Iterator[str]:
    yield f"Learned from {tuning.learned_from} cases."
    yield from (f"  {step}." for step in tuning.steps)
    yield f"Right of the {len(tuning.before)} cases set aside, with 95% intervals:"
    yield f"  before  {_score(tuning.before)}"
    yield f"  after   {_score(tuning.after)}, {tuning.gained} gained and {tuning.lost} lost"
    if not tuning.helped:
        cause = "The changes made more forbidden calls" if tuning.forbids_more else "Nothing helped"
        yield f"{cause}, so the profile keeps the settings that you started with."
    elif tuning.luck > _CLEAR:
        yield "There are too few cases to tell this gain from luck. The profile has the changes; add cases to be sure."
    if tuning.threshold and tuning.threshold[0]:
        threshold, passed, right = tuning.threshold
        yield f"From a confidence of {threshold} up, {right} of {passed} calls were right: try ask_below={threshold}."


def _right(outcomes: "Sequence[JudgedAnswer]") -> int:
    return sum(outcome.failure is None for outcome in outcomes)


def _score(outcomes: "Sequence[JudgedAnswer]") -> str:
    from rawcall.evaluation.report import wilson_interval

    right, total = _right(outcomes), len(outcomes)
    low, high = wilson_interval(right, total)
    return f"{right}/{total} {right / total:4.0%} ({100 * low:.0f}-{100 * high:.0f})"
