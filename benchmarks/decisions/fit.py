"""Makes the aids' weights from recorded evidence, and scores them with each source of data left out in turn.

python benchmarks/decisions/fit.py [EVIDENCE.jsonl ...]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import rawcall.aids
from rawcall.aids.weights import Weights
from rawcall.tuning.fitting import fit
from rawcall.tuning.rows import Row

EVIDENCE = Path(__file__).with_name("evidence")  # a file for each source
WEIGHTS = Path(rawcall.aids.__file__).with_name("weights.json")


def fitted(rows: list[Row]) -> Weights:
    questions = sorted({row.question for row in rows})
    return Weights({name: fit([row for row in rows if row.question == name], {}) for name in questions})


def is_right(weights: Weights, row: Row) -> bool:
    chances = weights.chances(row.question, row.features)
    if row.question == "first_call":  # to call or not, for whichever reason
        return (chances[0] > 0.5) == row.right[0]
    return row.right[chances.index(max(chances))]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("evidence", nargs="*", type=Path, default=sorted(EVIDENCE.glob("*.jsonl")))
    cli.add_argument("--out", type=Path, default=WEIGHTS)
    cli.add_argument("--quiet", action="store_true", help="only write the weights")
    arguments = cli.parse_args()
    sources: dict[str, list[Row]] = defaultdict(list)
    for path in arguments.evidence:
        for case in map(json.loads, path.read_text("utf-8").splitlines()):
            sources[case["source"]] += [Row(**row) for row in case["rows"]]

    weights = fitted([row for rows in sources.values() for row in rows])
    arguments.out.write_text(json.dumps({"weights": weights.by_question}, indent=1) + "\n", "utf-8")
    if not arguments.quiet:
        report(sources, weights)


def report(sources: dict[str, list[Row]], weights: Weights) -> None:
    print("Choices made right: with the source left out / with it in / of")
    print(f"{'':14}" + "".join(f"{question:>14}" for question in weights.by_question))
    for name, own in sorted(sources.items()):
        without = fitted([row for other, rows in sources.items() if other != name for row in rows])
        cells = []
        for question in weights.by_question:
            rows = [row for row in own if row.question == question]
            scores = (sum(is_right(each, row) for row in rows) for each in (without, weights))
            cells.append("/".join(map(str, (*scores, len(rows)))) if rows else "")
        print(f"{name:14}" + "".join(f"{cell:>14}" for cell in cells))


if __name__ == "__main__":
    main()
