"""Draws an evaluation's report in a terminal."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from rawcall.cli.terminal import printable

_Variant = Mapping[str, Any]
_LONGEST_PROSE = 200
_EFFECTS = {"helped": "with the aids", "harmed": "without the aids"}


def show_report(report: Mapping[str, Any], *, list_failures: bool, stderr: bool) -> None:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    variants = report["variants"]
    if list_failures:
        for variant in variants:
            for case in variant["cases"]:
                if not case["right"]:
                    console.print(printable(_describe(case, variant["label"])), soft_wrap=True)
    heading = f"{report['model']} on {report['source']}: cases right, with 95% intervals"
    console.print(printable(heading), style="bold", soft_wrap=True)
    console.print(_scores(variants))
    for variant in variants:
        for effect, ids in (variant["aids_effect"] or {}).items():
            if ids:
                listed = f"{effect.capitalize()}, right only {_EFFECTS[effect]} ({variant['label']}): {', '.join(ids)}"
                console.print(printable(listed), soft_wrap=True)
    if (failures := _failures(variants)).row_count:
        console.print(failures)
    if rated := [variant for variant in variants if variant["confidence"]]:
        console.print(
            "Calls with at least this confidence: how many pass, and how many of those are right",
            style="bold",
            soft_wrap=True,
        )
        console.print(_confidence(rated))
    if refused := next((case for variant in variants for case in variant["cases"] if case["error"]), None):
        console.print(printable(f"The first refused request was {refused['id']}: {refused['error']}"), soft_wrap=True)


def _scores(variants: Sequence[_Variant]) -> Table:
    table = _table("category", variants)
    for category in variants[0]["categories"]:
        table.add_row(printable(category), *(_cell(variant["categories"][category]) for variant in variants))
    table.add_section()
    table.add_row("overall", *(_cell(variant["overall"]) for variant in variants), style="bold")
    if len(variants) > 1:
        table.add_row(
            "against first", "", *("+{won} -{lost}".format(**other["against_first"]) for other in variants[1:])
        )
    if any(effects := [variant["aids_effect"] for variant in variants]):
        for name in _EFFECTS:
            table.add_row(f"{name} by the aids", *(str(len(effect[name])) if effect else "" for effect in effects))
    if any(case["forbidden"] for case in variants[0]["cases"]):
        table.add_row("forbidden calls", *(str(variant["overall"]["forbidden_calls"]) for variant in variants))
    table.add_row("seconds a case", *(f"{variant['overall']['seconds_per_case']:.2f}" for variant in variants))
    return table


def _failures(variants: Sequence[_Variant]) -> Table:
    table = _table("kind of failure", variants)
    counts = [Counter(variant["overall"]["failures"]) for variant in variants]
    for kind, _ in sum(counts, Counter[str]()).most_common():
        table.add_row(kind, *(str(count[kind]) for count in counts))
    return table


def _confidence(variants: Sequence[_Variant]) -> Table:
    table = _table("threshold", variants)
    summaries = [variant["confidence"] for variant in variants]
    for rows in zip(*(summary["thresholds"] for summary in summaries), strict=True):
        cells = (_passing(row, summary["calls"]) for row, summary in zip(rows, summaries, strict=True))
        table.add_row(f"{rows[0]['threshold']:.2f}", *cells)
    table.add_section()
    table.add_row("AUC", *("unknown" if each["auc"] is None else f"{each['auc']:.2f}" for each in summaries))
    table.add_row("mean gap", *(f"{each['mean_gap']:.2f}" for each in summaries))
    if any(each["unrated"] for each in summaries):
        table.add_row("no confidence", *(str(each["unrated"]) for each in summaries))
    return table


def _passing(row: Mapping[str, Any], calls: int) -> str:
    if not row["passed"]:
        return "none pass"
    return f"{row['passed'] / calls:.0%} pass, {row['right']}/{row['passed']} {row['right'] / row['passed']:4.0%} right"


def _table(subject: str, variants: Sequence[_Variant]) -> Table:
    columns = (Column(variant["label"], justify="right", overflow="fold") for variant in variants)
    return Table(Column(subject, overflow="fold"), *columns, box=box.HORIZONTALS)


def _cell(score: Mapping[str, Any]) -> str:
    low, high = score["interval"]
    return (
        f"{score['right']}/{score['total']} {score['right'] / score['total']:4.0%} ({100 * low:.0f}-{100 * high:.0f})"
    )


def _describe(case: Mapping[str, Any], label: str) -> str:
    calls = [{call["name"]: call["arguments"]} for call in case["calls"]]
    got = json.dumps(calls or case["error"] or case["content"][:_LONGEST_PROSE], ensure_ascii=False)
    expected = json.dumps(case["expected"], ensure_ascii=False) if case["expected"] else "prose"
    return f"{case['id']} ({label}): {case['failure']}\n  expected {expected}\n  got      {got}\n"
