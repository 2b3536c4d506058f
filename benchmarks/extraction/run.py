"""How many fields of support tickets come out right? The tickets are model-written and model-labelled.

python benchmarks/extraction/run.py [MODEL] > outputs.jsonl

Decoding is greedy, so the model's draft is what it would have answered without the revision of its fields.
"""

import datetime
import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from rawcall import Emulator

FILES = [Path(__file__).with_name(name) for name in ("tickets.jsonl", "later_tickets.jsonl")]


class Ticket(BaseModel):
    """A support ticket."""

    customer: str | None = Field(None, description="The name of the person who wrote")
    order_id: str | None = Field(None, description="The order's number")
    category: Literal["billing", "delivery", "technical", "account"] = Field(description="What the problem is about")
    urgency: Literal["low", "high"]
    purchased: datetime.date | None = Field(None, description="The day of the purchase")


def fields_in(text: str) -> dict[str, Any] | None:
    try:
        return Ticket.model_validate_json(text).model_dump(mode="json")
    except ValueError:
        return None


def measure(emulator: Emulator, path: Path) -> None:
    tally: Counter[str] = Counter()
    started = time.process_time()
    for ticket in map(json.loads, path.read_text("utf-8").splitlines()):
        reply = emulator.complete(ticket["text"], response_format=Ticket, max_tokens=90)
        versions = {"draft": fields_in(reply.trace.outputs[0]), "answer": fields_in(reply.text)}
        print(json.dumps(ticket | versions, ensure_ascii=False), flush=True)
        for name in Ticket.model_fields:
            right = {which: got is not None and got[name] == ticket[name] for which, got in versions.items()}
            tally.update(["fields", *["absent fields"] * (ticket[name] is None)])
            tally["fields that the revision spoiled"] += right["draft"] and not right["answer"]
            for which, is_right in right.items():
                tally[f"{which}: right"] += is_right
                tally[f"{which}: right in {name}"] += is_right
                tally[f"{which}: absent and left out"] += is_right and ticket[name] is None
    print(path.name, file=sys.stderr)
    for outcome, count in sorted(tally.items()):
        print(f"{count:3} {outcome}", file=sys.stderr)
    print(f"{time.process_time() - started:.0f} s of CPU", file=sys.stderr)


def main(emulator: Emulator) -> None:
    for path in FILES:
        measure(emulator, path)


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
