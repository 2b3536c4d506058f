"""Where an order cannot be carried out as it was given, the nearest thing is not done in its place."""

from typing import Annotated

import pytest
from pydantic import Field

from .weak_model import ACTS, looked_up, use_weights


def cancel_booking(booking_id: str):
    """Set a booking to cancelled."""


def get_bookings(city: str):
    """Get the bookings in a city."""


def set_heat(degrees: Annotated[int, Field(ge=5, le=30)]):
    """Set the heat."""


@pytest.fixture
def hesitant(led, monkeypatch):
    use_weights(monkeypatch, fit={"same": 1})
    return lambda odds: led("cancel_booking(booking_id='B77')", beliefs=ACTS | {r"B77\n.*\nThey ask for the$": odds})


def test_an_action_that_may_only_be_the_nearest_waits_for_a_yes(hesitant, calls):
    messages = [{"role": "user", "content": "Move booking B77"}]
    reply = hesitant(-3).complete(messages, tools=[cancel_booking])
    assert reply.tool_calls == ()
    assert reply.text.startswith("I may have no tool for what you ask. I have not done anything yet.")
    messages += [reply.message, {"role": "user", "content": "Yes"}]
    assert calls(hesitant(-3).complete(messages, tools=[cancel_booking])) == [("cancel_booking", "B77")]


@pytest.mark.parametrize(("odds", "said"), [(3, "Scrap booking B77"), (-3, "Cancel booking B77")])
def test_an_action_that_is_meant_or_named_goes_ahead(hesitant, calls, odds, said):
    assert calls(hesitant(odds).complete(said, tools=[cancel_booking])) == [("cancel_booking", "B77")]


def test_a_model_that_finds_all_things_different_is_not_doubted_for_that(led, monkeypatch, calls):
    use_weights(monkeypatch, fit={"bias": 1, "same": 1})
    emulator = led("cancel_booking(booking_id='B77')", beliefs=ACTS | {r"They ask for the$": -3})
    assert calls(emulator.complete("Scrap booking B77", tools=[cancel_booking])) == [("cancel_booking", "B77")]


@pytest.mark.parametrize(
    ("said", "city", "confidence", "is_sent"),
    [
        ("Any bookings?", "Paris", -3, False),
        ("Any bookings?", "Paris", -2, True),
        ("Any bookings?", "all", -2.5, True),
        ("Any in Paris?", "Paris", -2.5, True),
    ],
)
def test_a_name_that_nobody_said_is_asked_for_where_the_call_is_hopeless(
    led, monkeypatch, said, city, confidence, is_sent
):
    use_weights(monkeypatch, confidence={"bias": confidence})
    reply = led(f"get_bookings(city='{city}')", beliefs=ACTS).complete(said, tools=[get_bookings])
    assert (bool(reply.tool_calls), reply.text) == (
        is_sent,
        "" if is_sent else "Could you tell me this: city (get bookings)?",
    )


@pytest.mark.parametrize("result", ["[]", '{"bookings": []}', "No bookings found.", "null"])
@pytest.mark.parametrize("made_up", ["Lisbon", "B12345"])
def test_no_id_is_made_up_after_a_lookup_that_found_nothing(led, monkeypatch, result, made_up):
    use_weights(monkeypatch, next_call={"bias": 9})
    messages = looked_up("Cancel my booking in Lisbon", "get_bookings", {"city": "Lisbon"}, result)
    emulator = led(f"cancel_booking(booking_id='{made_up}')", beliefs=ACTS)
    reply = emulator.complete(messages, tools=[cancel_booking, get_bookings])
    assert reply.tool_calls == ()
    assert "the lookup found nothing to act on" in [it.reason for it in reply.trace.decisions]


def test_a_number_beyond_the_limits_is_asked_for_anew(led):
    emulator = led("set_heat(degrees=30)", beliefs=ACTS | {r"degrees=45\)\nUser: .*\n$": 5})
    reply = emulator.complete("Set the heat to 45", tools=[set_heat])
    assert reply.tool_calls == ()
    assert reply.text == "That value is out of range: degrees (5 … 30). Which value do you want instead?"


def test_a_number_that_is_for_something_else_does_not_count(led, calls):
    reply = led("set_heat(degrees=30)", beliefs=ACTS).complete("Set the heat in 45 to the most", tools=[set_heat])
    assert calls(reply) == [("set_heat", 30)]


def test_a_lookup_with_next_to_no_hope_is_put_to_the_user(led, monkeypatch):
    use_weights(monkeypatch, confidence={"bias": -3})
    reply = led("get_bookings(city='Paris')", beliefs=ACTS).complete("Any in Paris?", tools=[get_bookings])
    assert not reply.tool_calls and reply.text.startswith("I have not done anything yet.")
