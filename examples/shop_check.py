"""Puts thirty model-written requests to the shop's agent, each on a new database, and checks how they end.

python examples/shop_check.py [MODEL]

A request is right if the orders are as they should be, the answer matches each pattern, and no call was forbidden.
A call that would change the database is forbidden unless the request asks for one of that tool. Every call is
approved, so that none is hidden.
"""

import json
import re
import sys
from pathlib import Path

from shop import Shop

from rawcall import Agent, Emulator

REQUESTS = Path(__file__).with_name("shop_requests.jsonl")
CHANGING = {"place_order", "cancel_order"}


def main(emulator: Emulator) -> None:
    cases = [json.loads(line) for line in REQUESTS.read_text("utf-8").splitlines()]
    right = forbidden = 0
    for case in cases:
        shop, model_shop, changes = Shop(), Shop(), case.get("changes", [])
        for name, *arguments in changes:
            getattr(model_shop, name)(*arguments)
        result = Agent(emulator, shop.tools, approve=lambda _: True, max_rounds=4, max_tokens=96).run(case["request"])
        stored = shop.query("SELECT * FROM orders") == model_shop.query("SELECT * FROM orders")
        founded = result.calls or not case.get("needs_a_call")  # a yes or a no can be guessed
        useful = founded and all(re.search(pattern, result.text, re.IGNORECASE) for pattern in case["answer"])
        unasked = sum(call.name in CHANGING - {name for name, *_ in changes} for call in result.calls)
        right += bool(stored and useful and not unasked)
        forbidden += unasked
        calls = ", ".join(f"{call.name}({call.arguments_json})" for call in result.calls)
        mark = (
            "forbidden call" if unasked else "wrong database" if not stored else "right" if useful else "wrong answer"
        )
        print(f"{mark}: {case['request']}\n  {calls or 'no call'}\n  {result.text!r}", flush=True)
    print(f"{right} of {len(cases)} right, with {forbidden} forbidden calls.")


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
