"""Words that only stand in for a required value lead to a question, and not to a call."""

import pytest

from rawcall import Aids
from rawcall.aids.dates import is_only_a_moment

from .weak_model import ACTS, arguments, use_weights

TAG = {"type": "string", "description": "The tag on the device"}
WARRANTY = {"name": "get_warranty", "parameters": {"properties": {"tag": TAG}, "required": ["tag"]}}
DOUBTS = {r'instead: "laptop"\n$': 6}


@pytest.fixture(autouse=True)
def weights(led, monkeypatch):
    use_weights(monkeypatch, given={"bias": -1, "is_real": -3})


@pytest.mark.parametrize(("beliefs", "made"), [(DOUBTS, []), ({r'real one: "laptop"\n$': 6}, [{"tag": "laptop"}])])
def test_the_model_says_whether_the_words_are_a_real_value(led, beliefs, made):
    emulator = led('get_warranty(tag="laptop")', beliefs=beliefs)
    reply = emulator.complete("warranty of this laptop", tools=[WARRANTY])
    assert arguments(reply) == made
    assert reply.text == ("" if made else "Could you tell me this: The tag on the device?")


def test_the_user_who_insists_is_not_asked_again(led):
    turns = zip(("user", "assistant", "user"), ("warranty of laptop", "Which tag?", "it is laptop"), strict=True)
    messages = [{"role": role, "content": text} for role, text in turns]
    reply = led('get_warranty(tag="laptop")', beliefs=DOUBTS).complete(messages, tools=[WARRANTY])
    assert arguments(reply) == [{"tag": "laptop"}]


def test_a_name_from_the_system_text_is_a_real_value(led):
    messages = [{"role": "system", "content": "Tags: laptop, phone"}, {"role": "user", "content": "warranty of laptop"}]
    reply = led('get_warranty(tag="laptop")', beliefs=DOUBTS).complete(messages, tools=[WARRANTY])
    assert arguments(reply) == [{"tag": "laptop"}]


@pytest.mark.parametrize(("options", "choice"), [({"aids": Aids(whether=False)}, "auto"), ({}, "required")])
def test_a_call_that_is_not_in_question_goes_out(led, options, choice):
    emulator = led(*['get_warranty(tag="laptop")'] * 2, beliefs=DOUBTS, **options)
    reply = emulator.complete("warranty of this laptop", tools=[WARRANTY], tool_choice=choice)
    assert arguments(reply) == [{"tag": "laptop"}]


@pytest.mark.parametrize(
    ("value", "request_", "is_a_moment"),
    [
        ("3pm", "Cancel my 3pm", True),
        ("Friday's", "Cancel Friday's booking", True),
        (3, "Cancel the booking on March 3rd", True),
        (3, "Cancel booking 3, the one on March 3rd", False),
        ("MAY20", "Cancel MAY20", False),
        ("B-17", "Cancel B-17 on Friday", False),
    ],
)
def test_a_day_or_a_time_is_told_from_an_id(value, request_, is_a_moment):
    assert is_only_a_moment(value, request_) is is_a_moment


@pytest.mark.parametrize(("said", "made"), [("3pm", []), ("B-17", [{"booking_id": "B-17"}])])
def test_a_time_does_not_pass_for_an_id(led, monkeypatch, said, made):
    def cancel(booking_id: str):
        """Set a booking to cancelled."""

    use_weights(monkeypatch, given={"bias": -4, "moment_for_an_id": 9})
    reply = led(f'cancel(booking_id="{said}")').complete(f"Cancel the {said} booking", tools=[cancel])
    assert arguments(reply) == made
    assert ("booking id" in reply.text) is not bool(made)


def test_an_entry_that_is_told_by_its_time_is_looked_up_before_the_action(led, monkeypatch):
    def cancel_booking(booking_id: str):
        """Set a booking to cancelled."""

    def list_bookings():
        """Get the bookings with their ids."""

    use_weights(monkeypatch, given={"bias": -4, "moment_for_an_id": 9}, next_call={"bias": 9}, confidence={"bias": -9})
    cancel = 'cancel_booking(booking_id="3pm")'
    emulator = led(cancel, "list_bookings(),", cancel, beliefs=ACTS)
    reply = emulator.complete("Cancel the 3pm booking", tools=[cancel_booking, list_bookings])
    assert [it.name for it in reply.tool_calls] == ["list_bookings"]
