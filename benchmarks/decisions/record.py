"""Runs a led model on cases whose answers are known, and records what it weighed, for `fit.py`.

python benchmarks/decisions/record.py SOURCE CASES [--category NAME ...] [--first N] [--evidence FILE]

CASES is a file of evaluation cases or a BFCL folder. With --again, the cases are those that the evidence file already
has from that source, which is the way to refit after a change to a prompt or a feature.
"""

import argparse
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from fit import EVIDENCE
from replay import Replay

from rawcall import Emulator
from rawcall.backends.protocol import ScoringBackend
from rawcall.evaluation.bfcl import read_bfcl
from rawcall.evaluation.cases import MAY_BE_LEFT_OUT, Case, accepted_values, read_cases
from rawcall.models.cache import cache_folder
from rawcall.profile import Profile
from rawcall.tuning.rows import rows_of
from rawcall.tuning.splitting import examples_from


def evidence_of(emulator: Emulator, source: str, case: Case, tool_choice: str = "auto") -> dict[str, Any]:
    """It holds numbers alone, and none of the case's text."""
    options: dict[str, Any] = {"tool_choice": tool_choice, "parallel_tool_calls": bool(case.expected)}
    reply = emulator.complete(case.messages, tools=case.tools, temperature=0.0, max_tokens=512, **options)
    rows = [asdict(row) for row in rows_of(case, reply.trace.weighings)]
    for row in rows:
        row["features"] = [{name: _short(it) for name, it in each.items() if round(it, 2)} for each in row["features"]]
    return {"source": source, "id": case.id, "rows": rows}


def after_its_calls(case: Case) -> Case:
    """The next turn, once the expected calls have been made and have worked."""
    calls, results = [], []
    for at, (name, wanted) in enumerate(item for call in case.expected for item in call.items()):
        values = {key: it for key, options in wanted.items() for it in accepted_values(options)[:1]}
        arguments = json.dumps({key: it for key, it in values.items() if it != MAY_BE_LEFT_OUT})
        calls.append({"id": f"done{at}", "type": "function", "function": {"name": name, "arguments": arguments}})
        results.append({"role": "tool", "tool_call_id": f"done{at}", "content": '{"status":"ok"}'})
    messages = [*case.messages, {"role": "assistant", "tool_calls": calls}, *results]
    return case.model_copy(update={"messages": messages, "expected": []}) if calls else case


def without_reasons(rows: list[Any], kind: str) -> list[Any]:
    """As if no reason of this kind had been weighed against a call."""
    kept = []
    for row in rows:
        options = [it for it in zip(row["features"], row["right"], strict=True) if f"{kind}.bias" not in it[0]]
        if len({right for _, right in options}) == 2:
            kept.append({**row, "features": [it for it, _ in options], "right": [it for _, it in options]})
    return kept


def _short(value: float) -> float:
    return int(value) if value == int(value) else round(value, 2)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("source", help="a name for these cases; fit.py leaves each source out in turn")
    cli.add_argument("cases", type=Path)
    cli.add_argument("--category", action="append", default=[], help="of a BFCL folder")
    cli.add_argument("--first", type=int, help="how many cases of each category")
    cli.add_argument("--question", action="append", help="keep only the evidence for it, as in weights.json")
    cli.add_argument("--without", help="leave out a kind of reason against a call, such as no_order")
    cli.add_argument("--answered", action="store_true", help="record the answer after each case's calls")
    cli.add_argument("--again", action="store_true")
    cli.add_argument("--model")
    cli.add_argument("--examples", type=Path, help="a file of cases; none is shown its own request")
    cli.add_argument("--evidence", type=Path, help="by default, the source's file in the folder `evidence`")
    given = cli.parse_args()
    given.evidence = given.evidence or EVIDENCE / f"{given.source}.jsonl"

    lines = given.evidence.read_text("utf-8").splitlines() if given.evidence.exists() else []
    recorded = {(case["source"], case["id"]): case for case in map(json.loads, lines)}
    backend = Replay(cast(ScoringBackend, Emulator(given.model).backend), cache_folder() / "replay.sqlite")
    emulator, seen = Emulator(backend, assist="on"), Counter[str]()
    taught = read_cases(given.examples) if given.examples else []
    examples = examples_from(taught, taught)
    for case in read_bfcl(given.cases, given.category) if given.cases.is_dir() else read_cases(given.cases):
        seen[case.category] += 1
        if (
            (given.source, case.id) in recorded
            if given.again
            else not given.first or seen[case.category] <= given.first
        ):
            print(case.id, flush=True)
            others = Profile(examples=[it for it in examples if it.request != case.request])
            turn, choice = (after_its_calls(case), "none") if given.answered else (case, "auto")
            if given.answered and turn.messages[-1]["role"] != "tool":
                continue
            evidence = evidence_of(emulator.with_options(profile=others), given.source, turn, choice)
            evidence["rows"] = [it for it in evidence["rows"] if not given.question or it["question"] in given.question]
            evidence["rows"] = without_reasons(evidence["rows"], given.without) if given.without else evidence["rows"]
            recorded[given.source, case.id] = evidence
    lines = [json.dumps(recorded[key], separators=(",", ":")) + "\n" for key in sorted(recorded)]
    given.evidence.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
