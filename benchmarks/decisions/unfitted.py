"""Writes out the cases of a public suite to which no weight was fitted, for `rawcall eval --cases`.

python benchmarks/decisions/unfitted.py CASES OUT.jsonl [--category NAME ...]

CASES is a file of evaluation cases or a BFCL folder.
"""

import argparse
import json
from pathlib import Path

from fit import EVIDENCE

from rawcall.evaluation.bfcl import read_bfcl
from rawcall.evaluation.cases import Case, read_cases


def unfitted(cases: list[Case]) -> list[Case]:
    lines = (line for path in EVIDENCE.rglob("*.jsonl") for line in path.read_text("utf-8").splitlines())
    fitted = {json.loads(line)["id"] for line in lines}
    return [case for case in cases if case.id not in fitted]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("cases", type=Path)
    cli.add_argument("out", type=Path)
    cli.add_argument("--category", action="append", default=[], help="of a BFCL folder")
    given = cli.parse_args()
    cases = unfitted(read_bfcl(given.cases, given.category) if given.cases.is_dir() else read_cases(given.cases))
    given.out.write_text("".join(case.model_dump_json() + "\n" for case in cases), "utf-8")
    print(f"{len(cases)} cases")


if __name__ == "__main__":
    main()
