"""Every value of a list gets its call, and two lists get a lookup for each combination."""

import pytest

from rawcall import Aids

from .weak_model import ACTS, arguments, pay, use_weights

SAID = "Get the sales of Lyon and Nice for 2021 and 2022"
PAIRED = 'get_sales(shop="Lyon", year=2021),', 'get_sales(shop="Nice", year=2022)'


def get_sales(shop: str, year: int):
    """Get a shop's sales."""


def set_budget(shop: str, year: int):
    """Set a shop's budget."""


@pytest.fixture(autouse=True)
def every_next_call_is_due(led, monkeypatch):
    use_weights(monkeypatch, next_call={"bias": 9})


def pairs(reply):
    return [tuple(it.values()) for it in arguments(reply)]


def test_the_combinations_that_the_model_left_out_are_added_and_counted(led):
    reply = led(*PAIRED, beliefs=ACTS).complete(SAID, tools=[get_sales])
    paired = led(*PAIRED, beliefs=ACTS).complete(SAID + " respectively", tools=[get_sales])
    assert pairs(reply) == [("Lyon", 2021), ("Nice", 2022), ("Lyon", 2022), ("Nice", 2021)]
    assert pairs(paired) == pairs(reply)[:2]
    assert reply.usage.completion_tokens > 1.5 * paired.usage.completion_tokens


def test_none_is_added_against_the_models_own_reading(led):
    objects = ACTS | {r"year=2021\)\nUser: .*\n$": -9}
    assert len(led(*PAIRED, beliefs=objects).complete(SAID, tools=[get_sales]).tool_calls) == 2


def test_none_is_added_for_an_action(led):
    drafts = [it.replace("get_sales", "set_budget") for it in PAIRED]
    reply = led(*drafts, beliefs=ACTS).complete("Set the budget of Lyon and Nice for 2021 and 2022", tools=[set_budget])
    assert len(reply.tool_calls) == 2


def test_none_is_added_without_how_many_or_beyond_the_budget(led):
    goes_on = ACTS | {r"2021\),$": 3}
    paired = led(*PAIRED, beliefs=goes_on, aids=Aids(how_many=False)).complete(SAID, tools=[get_sales])
    most = paired.usage.completion_tokens + 4
    short = led(*PAIRED, beliefs=goes_on).complete(SAID, tools=[get_sales], max_tokens=most)
    assert pairs(short) == pairs(paired) == [("Lyon", 2021), ("Nice", 2022)]
    assert short.finish_reason == "tool_calls"


def test_the_second_value_of_a_long_list_counts_as_listed(led, monkeypatch):
    use_weights(monkeypatch, next_call={"bias": 0.4}, rival={"several": 9})
    amounts = [3, 8, 21, 34, 55, 89]
    reply = led(*(f"pay(amount={it})" for it in amounts)).complete("Pay 3, 8, 21, 34, 55 and 89", tools=[pay])
    assert arguments(reply) == [{"amount": it} for it in amounts]


def test_a_place_with_its_region_added_counts_as_asked_for(led, monkeypatch):
    use_weights(monkeypatch, next_call={"bias": -3, "said_value": 6})
    drafts = 'get_sales(shop="Lyon", year=2021),', 'get_sales(shop="Nice, France", year=2021)'
    reply = led(*drafts, beliefs=ACTS).complete("Get the 2021 sales of Lyon and Nice", tools=[get_sales])
    assert pairs(reply) == [("Lyon", 2021), ("Nice, France", 2021)]


def test_a_value_that_a_later_call_makes_up_goes_through_the_form(led):
    drafts = 'get_sales(shop="Lyon", year=2021),', 'get_sales(shop="Nice", year=1999)'
    emulator = led(*drafts, beliefs=ACTS | {r"year: 2021\n$": 3, r'shop: "Lyon"\n$': 3})
    reply = emulator.complete("Get the 2021 sales of Lyon and Nice", tools=[get_sales])
    assert pairs(reply) == [("Lyon", 2021), ("Nice", 2021)]
