"""One call's result is the next call's argument.

python examples/two_steps.py [MODEL]
"""

import sys

from rawcall import Agent, Emulator
from rawcall.agent import ToolResult

ORDERS = {"ada@example.com": "A-1042"}
STATUSES = {"A-1042": "shipped, arriving on Friday"}


def find_order(email: str) -> dict[str, str]:
    """Find the id of a customer's order from their email address."""
    if email not in ORDERS:
        raise LookupError(f"there is no customer {email}")
    return {"order_id": ORDERS[email]}


def get_shipping_status(order_id: str) -> str:
    """Get the shipping status of an order from its id."""
    if order_id not in STATUSES:
        raise LookupError(f"there is no order {order_id}; get the id from find_order")
    return STATUSES[order_id]


def show(result: ToolResult) -> None:
    print(f"{result.call.name}({result.call.arguments_json}) -> {result.text}")


def main(emulator: Emulator) -> None:
    agent = Agent(emulator, tools=[find_order, get_shipping_status], on_result=show, max_tokens=128)
    print(agent.run("Find the order of ada@example.com, then get its shipping status.").text)


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
