"""`rawcall eval`: how well a model calls tools."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rawcall.aids import Aids
from rawcall.cli import options
from rawcall.errors import RawcallError, RequestError
from rawcall.saving import check_writable, replace_file

if TYPE_CHECKING:
    from rawcall.emulator import Emulator
    from rawcall.evaluation.cases import Case

_STANDARD_OUTPUT = Path("-")
_REPORTED = ("engine", "engine_model", "template", "context_size", "threads", "gpu_layers", "assist", "thinking")


class Comparison(StrEnum):
    DIALECTS = "dialects"
    AIDS = "aids"


@options.with_model_options
def evaluate_model(
    model: options.ModelOptions,
    cases: Annotated[
        Path | None, typer.Option(help="A JSONL file of cases, or a BFCL folder. Default: the built-in suite.")
    ] = None,
    category: Annotated[list[str] | None, typer.Option(help="Run only this category. Repeatable.")] = None,
    per_category: Annotated[int | None, typer.Option(min=1, help="Sample this many cases of each category.")] = None,
    compare: Annotated[
        list[Comparison] | None, typer.Option(help="Run each dialect, or aids on and off, side by side. Repeatable.")
    ] = None,
    json_path: Annotated[
        Path | None, typer.Option("--json", help="Also write the report, with every answer, here. - is stdout.")
    ] = None,
    html_path: Annotated[
        Path | None, typer.Option("--html", help="Also write the report here as one self-contained web page.")
    ] = None,
    failures: Annotated[bool, typer.Option("--failures", help="List each failed case with its answer.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask again instead of resuming.")] = False,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest reply to a case.")] = 512,
) -> None:
    """Measure how well a model calls tools. An interrupted run goes on where it stopped."""
    from rawcall.cli.scoreboard import show_report
    from rawcall.evaluation.page import render_page
    from rawcall.evaluation.report import build_report
    from rawcall.evaluation.runs import evaluate, make_variants

    chosen = _load_cases(cases, category or [], per_category)
    dialects, aid_sets = _choices(compare or [], model.dialect, model.aids)
    _check_destinations(json_path, html_path, cases, model.examples, model.profile)
    _warn_of_known_cases(chosen, model)
    with model.open() as emulator, resumable():
        identity, settings = conditions_of(model, emulator, max_tokens)
        variants = make_variants(emulator, dialects, aid_sets, [identity, settings], fresh=fresh)
        runs = evaluate(variants, chosen, max_tokens)
    report = build_report(emulator.name, str(cases or "the built-in suite"), settings, runs)
    try:
        show_report(report, list_failures=failures, stderr=_STANDARD_OUTPUT in (json_path, html_path))
    finally:  # the files are wanted even where the tables cannot be shown
        if json_path:
            _write(json_path, json.dumps(report, indent=2).encode("ascii") + b"\n")
        if html_path:
            _write(html_path, render_page(report))
    if model.engine:  # other weights may be behind the URL next time
        for variant in variants:
            variant.journal.discard()


def conditions_of(model: options.ModelOptions, emulator: "Emulator", max_tokens: int) -> tuple[object, dict[str, Any]]:
    """What a saved answer depends on: the state of the files that were loaded, and the settings."""
    from rawcall.evaluation.answers import file_state
    from rawcall.models import resolve_model

    settings = {name: getattr(model, name) for name in _REPORTED}
    settings |= {"context_size": emulator.backend.context_size, "max_tokens": max_tokens}
    settings |= {"examples": model.examples and str(model.examples), "profile": model.profile and str(model.profile)}
    identity = [
        model.model if model.engine else file_state(resolve_model(model.model)),
        asdict(emulator.backend.traits),
        [path and file_state(path) for path in (model.examples, model.profile)],
        model.template and Path(model.template).is_file() and file_state(Path(model.template)),
    ]
    return identity, settings


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again, without --fresh, to go on from here.", err=True)
        raise typer.Exit(130) from None
    except OSError as error:
        raise RawcallError(f"cannot save the answers: {error}; set RAWCALL_CACHE to a writable folder") from None


def check_destination(path: Path, what: str, *inputs: Path | None) -> None:
    check_writable(path)
    if path.exists() and any(path.samefile(each) for each in inputs if each and each.exists()):
        raise RequestError(f"the {what} would overwrite the cases in {path}")


def _warn_of_known_cases(cases: "list[Case]", model: options.ModelOptions) -> None:
    from rawcall.profile import read_profile

    known = {example.request for example in read_profile(model.profile).examples}
    if count := sum(case.request in known for case in cases):
        typer.echo(f"{count} of these cases are examples in the profile, so the score will be too high.", err=True)


def _load_cases(path: Path | None, categories: list[str], per_category: int | None) -> "list[Case]":
    from rawcall.evaluation.bfcl import read_bfcl
    from rawcall.evaluation.cases import SUITE, read_cases, select

    cases = read_bfcl(path, categories) if path and os.path.isdir(path) else read_cases(path or SUITE)
    return select(cases, categories, per_category)


def _choices(compare: list[Comparison], dialect: str | None, aids: Aids) -> tuple[list[str | None], list[Aids]]:
    no_aids = options.ModelOptions(no_aids=True).aids
    if Comparison.DIALECTS in compare and dialect:
        raise RequestError("--compare dialects runs each dialect: leave out --dialect")
    if Comparison.AIDS in compare and aids == no_aids:
        raise RequestError("--compare aids runs with and without aids: leave some switched on")
    return (
        ["python", "json"] if Comparison.DIALECTS in compare else [dialect],
        [aids, no_aids] if Comparison.AIDS in compare else [aids],
    )


def _check_destinations(json_path: Path | None, html_path: Path | None, *inputs: Path | None) -> None:
    if json_path and html_path and os.path.realpath(json_path) == os.path.realpath(html_path):
        raise RequestError("--json and --html name the same file")
    for path in json_path, html_path:
        if path and path != _STANDARD_OUTPUT:
            check_destination(path, "report", *inputs)


def _write(path: Path, data: bytes) -> None:
    if path == _STANDARD_OUTPUT:
        typer.echo(data, nl=False)
        return
    try:
        replace_file(path, data)
    except OSError as error:
        raise RawcallError(f"cannot write {path}: {error.strerror}; the answers are saved, so try again") from None
