"""A message may pick an entry of an earlier list by its place, or by something about it."""

import json

import pytest

from .weak_model import ACTS, use_weights

ORDERS = [{"id": 71, "item": "blue lamp"}, {"id": 58, "item": "oak shelf"}, {"id": 93, "item": "wool rug"}]
LISTED = "You have a blue lamp, an oak shelf and a wool rug on order."


def cancel(order_id: int):
    """Set an order to cancelled."""


def get_orders():
    """Get the orders."""


def conversation(said, answer):
    return [
        {"role": "user", "content": "What have I ordered?"},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get_orders", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(ORDERS)},
        {"role": "assistant", "content": answer},
        {"role": "user", "content": said},
    ]


@pytest.fixture
def after_a_list(led, monkeypatch):
    use_weights(monkeypatch, pick={"in_place": 5, "explains": 2})

    def reply(said, drafted, beliefs=(), answer=LISTED):
        emulator = led(f"cancel(order_id={drafted})", beliefs=ACTS | dict(beliefs))
        return emulator.complete(conversation(said, answer), tools=[cancel, get_orders])

    return reply


@pytest.mark.parametrize(
    ("said", "drafted", "sent"),
    [("cancel the second one", 71, 58), ("cancel the last one", 71, 93), ("cancel number 3", 3, 93)],
)
def test_an_entry_is_picked_by_its_place(after_a_list, calls, said, drafted, sent):
    assert calls(after_a_list(said, drafted)) == [("cancel", sent)]


def test_an_entry_is_picked_by_how_well_it_explains_the_message(after_a_list, calls):
    reply = after_a_list("cancel the carpet", 71, {r"item wool rug\nUser: .*\n\Z": 6})
    assert calls(reply) == [("cancel", 93)]


@pytest.mark.parametrize("given", [58, 4410])
def test_an_id_that_the_user_gave_stays(after_a_list, calls, given):
    assert calls(after_a_list(f"first, cancel {given}", given)) == [("cancel", given)]


def test_where_the_assistant_named_one_entry_there_is_nothing_to_pick(after_a_list, calls):
    reply = after_a_list("cancel it first", 58, answer="The oak shelf is late.")
    assert calls(reply) == [("cancel", 58)]


def test_an_action_on_an_entry_that_is_in_doubt_waits_for_a_yes(after_a_list):
    reply = after_a_list("cancel that one", 71)
    assert reply.tool_calls == ()
    assert reply.text.endswith("go ahead with this: Set an order to cancelled (order_id: 71) [blue lamp]?")


@pytest.mark.parametrize(("odds", "name"), [(6, "cancel"), (-6, "get_orders")])
def test_the_last_lookup_gives_way_to_an_action_that_the_model_puts_the_message_into(led, monkeypatch, odds, name):
    use_weights(monkeypatch, tool={"called_last": 1}, rerank={"as_a_tool": 1, "in_plain_words": 5})
    beliefs = ACTS | {r"scrap it\nMeaning: cancel$": odds}
    emulator = led("cancel(order_id=58)" if odds > 0 else "get_orders()", beliefs=beliefs)
    reply = emulator.complete(conversation("scrap it", "The oak shelf is late."), tools=[cancel, get_orders])
    assert reply.trace.decisions[0].tool == name
