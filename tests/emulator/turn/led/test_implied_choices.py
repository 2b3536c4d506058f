"""An enum's choice that a message implies without naming it."""

from typing import Literal

import pytest

from .weak_model import WEIGHTS, arguments, use_weights

BY_THE_MESSAGE = {"explains": 2, "implies": 2, "optional": 1}


def tip(amount: int, currency: Literal["USD", "EUR", "GBP"] = "USD"):
    """Send a tip."""


def ship(speed: Literal["economy", "express"]):
    """Send the parcel."""


def merge(number: int, method: Literal["merge", "squash"] = "merge"):
    """Merge a change."""


def implies(choice):
    return {rf'(="{choice}"\)\nUser| is {choice}): .*\n$': 6}


@pytest.mark.parametrize("drafted", ["", ', currency="EUR"', ', currency="GBP"'])
def test_the_choice_that_explains_the_message_is_taken_whatever_was_drafted(led, monkeypatch, drafted):
    use_weights(monkeypatch, choice=BY_THE_MESSAGE)
    emulator = led(f"tip(amount=4{drafted})", beliefs={**implies("GBP"), r": 4\n$": 3, r"currency: not given\n$": 3})
    assert arguments(emulator.complete("Tip £4", tools=[tip])) == [{"amount": 4, "currency": "GBP"}]


def test_no_weight_brings_in_a_choice_that_the_message_does_not_speak_for(led, monkeypatch):
    use_weights(monkeypatch, choice={"default": 9})
    emulator = led("tip(amount=4)", beliefs={r": 4\n$": 3})
    assert arguments(emulator.complete("Tip 4", tools=[tip])) == [{"amount": 4}]


def test_a_choice_that_is_ruled_out_is_not_weighed(led, monkeypatch):
    use_weights(monkeypatch, choice=BY_THE_MESSAGE)
    emulator = led('tip(amount=4, currency="EUR")', beliefs={**implies("GBP"), r': (4|"EUR")\n$': 3})
    assert arguments(emulator.complete("Tip 4, but not in GBP", tools=[tip])) == [{"amount": 4, "currency": "EUR"}]


def test_a_word_of_the_tools_name_does_not_settle_a_choice(led, monkeypatch):
    use_weights(monkeypatch, choice=BY_THE_MESSAGE)
    emulator = led('merge(number=7, method="merge")', beliefs={**implies("squash"), r': (7|"merge")\n$': 3})
    assert arguments(emulator.complete("squash merge 7", tools=[merge])) == [{"number": 7, "method": "squash"}]


@pytest.mark.parametrize(
    ("beliefs", "sent"),
    [(implies("express"), [{"speed": "express"}]), (implies("express") | implies("economy"), [])],
    ids=["one stands out", "any would do"],
)
def test_a_required_choice_is_asked_for_unless_the_message_singles_one_out(led, monkeypatch, beliefs, sent):
    first_call = {**WEIGHTS.by_question["first_call"], "missing.bias": 9}
    use_weights(monkeypatch, choice=BY_THE_MESSAGE | {"drafted": 1}, first_call=first_call)
    reply = led('ship(speed="economy")', beliefs=beliefs).complete("Ship it overnight", tools=[ship])
    assert arguments(reply) == sent
    assert reply.text == ("" if sent else "Could you tell me this: speed (ship)?")
