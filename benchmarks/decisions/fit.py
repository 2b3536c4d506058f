"""Makes the aids' weights from recorded evidence, and scores them with each source of data left out in turn.

python benchmarks/decisions/fit.py [EVIDENCE.jsonl ...]
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import rawcall.aids
from rawcall.aids.weights import Weights
from rawcall.tuning.fitting import fit
from rawcall.tuning.rows import Row

EVIDENCE = Path(__file__).with_name("evidence")  # a file for each source, and in `larger` those of a larger model
WEIGHTS = Path(rawcall.aids.__file__).with_name("weights.json")
FEWEST_OF_EACH, STIFFNESS = 15, 5.0  # for a larger model's weights


def fitted(rows: list[Row]) -> Weights:
    questions = sorted({row.question for row in rows})
    return Weights({name: fit([row for row in rows if row.question == name], {}) for name in questions})


def adapted(weights: Weights, rows: list[Row]) -> Weights:
    """For a larger model, which has given far less evidence. A question that it has too little of keeps its weights."""
    by_question = {name: [row for row in rows if row.question == name] for name in weights.by_question}
    enough = {name: own for name, own in by_question.items() if has_both_answers(own)}
    refitted = {name: fit(own, weights.by_question[name], STIFFNESS) for name, own in enough.items()}
    return Weights({**weights.by_question, **refitted})


def has_both_answers(rows: list[Row]) -> bool:
    """Orders alone would teach that nothing is ever a remark."""
    firsts = sum(row.right[0] for row in rows)
    return min(firsts, len(rows) - firsts) >= FEWEST_OF_EACH


def is_right(weights: Weights, row: Row) -> bool:
    chances = weights.chances(row.question, row.features)
    if row.question == "first_call":  # to call or not, for whichever reason
        return (chances[0] > 0.5) == row.right[0]
    return row.right[chances.index(max(chances))]


def sources_in(paths: Iterable[Path]) -> dict[str, list[Row]]:
    sources: dict[str, list[Row]] = defaultdict(list)
    for path in paths:
        for case in map(json.loads, path.read_text("utf-8").splitlines()):
            sources[case["source"]] += [Row(**row) for row in case["rows"]]
    return sources


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("evidence", nargs="*", type=Path, default=sorted(EVIDENCE.glob("*.jsonl")))
    cli.add_argument("--out", type=Path, default=WEIGHTS)
    cli.add_argument("--quiet", action="store_true", help="only write the weights")
    arguments = cli.parse_args()
    sources, of_larger = sources_in(arguments.evidence), sources_in(sorted(EVIDENCE.glob("larger/*.jsonl")))
    weights = fitted([row for rows in sources.values() for row in rows])
    larger = adapted(weights, [row for rows in of_larger.values() for row in rows])
    changed = {name: it for name, it in larger.by_question.items() if it != weights.by_question[name]}
    sets = {"weights": weights.by_question, "larger": changed}
    arguments.out.write_text(json.dumps(sets, indent=1) + "\n", "utf-8")
    if not arguments.quiet:
        report(sources, weights, fitted)
        print("\nThe same for larger models")
        report(of_larger, larger, partial(adapted, weights))


def report(sources: dict[str, list[Row]], weights: Weights, fit_to: Callable[[list[Row]], Weights]) -> None:
    print("Choices made right: with the source left out / with it in / of")
    print(f"{'':14}" + "".join(f"{question:>14}" for question in weights.by_question))
    for name, own in sorted(sources.items()):
        without = fit_to([row for other, rows in sources.items() if other != name for row in rows])
        cells = []
        for question in weights.by_question:
            rows = [row for row in own if row.question == question]
            scores = (sum(is_right(each, row) for row in rows) for each in (without, weights))
            cells.append("/".join(map(str, (*scores, len(rows)))) if rows else "")
        print(f"{name:14}" + "".join(f"{cell:>14}" for cell in cells))


if __name__ == "__main__":
    main()
