"""Counts how often a model takes an action for a lookup, and a lookup for an action.

python benchmarks/decisions/kinds.py KINDS.jsonl [--model MODEL]

Each line has a tool's `name` and `description`, and in `acts` whether it changes anything.
"""

import argparse
import json
import threading
from collections import Counter
from pathlib import Path

from rawcall import Emulator
from rawcall.reply import Trace
from rawcall.turn.budget import Budget
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.runner import Runner


def is_taken_to_act(emulator: Emulator, name: str, description: str) -> bool:
    plan = emulator._plan("Hello.", {"tools": [{"name": name, "description": description}]})
    runner = Runner(emulator.backend, plan, Budget(plan.max_tokens, 0), Trace(), threading.Event())
    (tool,) = plan.request.tools
    return Likelihoods(runner).of_acting(tool) > 0


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("kinds", type=Path)
    cli.add_argument("--model")
    given = cli.parse_args()
    emulator, tools = Emulator(given.model), map(json.loads, given.kinds.read_text("utf-8").splitlines())
    counts = Counter((it["acts"], is_taken_to_act(emulator, it["name"], it["description"])) for it in tools)
    for acts, mistake in [(True, "actions taken for lookups"), (False, "lookups taken for actions")]:
        print(f"{mistake}: {counts[acts, not acts]} of {counts[acts, True] + counts[acts, False]}")


if __name__ == "__main__":
    main()
