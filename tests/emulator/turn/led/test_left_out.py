"""An answer from results that lacks the fact which was asked for is followed by that fact."""

import pytest

from .weak_model import ACTS, RELUCTANT, looked_up

DOOR = {"width_cm": 82, "colour": "green"}
WIDTH = {r"How wide is it\?\nFact: width cm\n$": 6}


def get_door(name: str):
    """Get a door's state."""


@pytest.fixture
def answer(led):
    def reply(result, beliefs, **options):
        messages = looked_up("How wide is it?", "get_door", {"name": "back"}, result)
        return led(beliefs=ACTS | RELUCTANT | beliefs).complete(messages, tools=[get_door], **options)

    return reply


def test_only_the_fact_that_was_asked_for_follows(answer):
    reply = answer(DOOR, WIDTH | {r"How wide is it\?\nFact: colour\n$": 5})
    assert (reply.text, reply.finish_reason) == ("In words.\n\nWidth cm: 82", "stop")


@pytest.mark.parametrize(
    ("result", "beliefs"),
    [
        (DOOR | {"width_cm": "in words"}, WIDTH),
        (DOOR | {"width_cm": None}, WIDTH),
        (DOOR, {r"How wide is it\?\nFact: width cm\n$": 3}),
        ([DOOR, DOOR | {"width_cm": 90}], WIDTH),
        ("width cm: 82", WIDTH),
    ],
    ids=["the answer has it", "no value", "not clearly asked for", "several records", "not JSON"],
)
def test_otherwise_nothing_follows(answer, result, beliefs):
    assert answer(result, beliefs).text == "In words."


def test_an_answer_that_leaves_no_room_is_still_whole(answer):
    reply = answer(DOOR, WIDTH, max_tokens=answer(DOOR, {}).usage.completion_tokens + 1)
    assert (reply.text, reply.finish_reason) == ("In words.", "stop")


def test_nothing_follows_a_stop_string(answer):
    assert answer(DOOR, WIDTH, stop=["words"]).text == "In "
