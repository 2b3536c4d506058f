"""A message may hold a value that it takes back, only mentions, or lists beside another."""

from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall import Aids, Emulator

from .weak_model import ACTS, WeakModel, pay, use_weights

BY_THE_MODEL = {"likely": 3, "several_likely": 3}


def get_weather(city: str):
    """Get the weather."""


def move(source: str, target: str):
    """Set a file in another place."""


def paint(wall: str, colour: Literal["red", "sky_blue"]):
    """Set a wall's colour."""


@pytest.fixture
def meaning(led, monkeypatch):
    """A model for which the message means these words."""
    use_weights(monkeypatch, rival=BY_THE_MODEL, next_call={"bias": 9})
    return lambda words, *drafts, **options: led(*drafts, beliefs=ACTS | {rf"\nMeant [\w ]+: {words}\Z": 9}, **options)


@pytest.mark.parametrize(
    ("tool", "said", "draft", "words", "sent"),
    [
        (pay, "Pay 40, sorry, 45", "pay(amount=40)", "45\n", (45,)),
        (pay, "pay sixty, I mean sixteen", "pay(amount=60)", "sixteen\n", (16,)),
        (pay, "Pay 40. It was 1,250 last time.", "pay(amount=40)", "40\n", (40,)),
        (get_weather, "weather in Vienna, oh, New York", 'get_weather(city="Vienna")', "New York\n", ("New York",)),
        (get_weather, "weather in oslo er no bergen", 'get_weather(city="oslo")', "bergen\n", ("bergen",)),
        (paint, "paint W1 red, no, sky blue", 'paint(wall="W1", colour="red")', "sky blue\n", ("W1", "sky_blue")),
    ],
)
def test_the_value_that_the_model_finds_meant_is_sent(meaning, calls, tool, said, draft, words, sent):
    assert calls(meaning(words, draft).complete(said, tools=[tool])) == [(tool.__name__, *sent)]


def test_signs_alone_never_replace_a_value_against_the_model(meaning, monkeypatch):
    use_weights(monkeypatch, rival={"second_thought": 9})
    reply = meaning("40\n", "pay(amount=40)").complete("Pay 40, sorry, 45", tools=[pay])
    assert (reply.tool_calls, reply.text.endswith("(amount: 40)?")) == ((), True)


def test_a_rival_contests_only_the_value_that_is_led_by_the_same_word(meaning, calls):
    emulator = meaning("c.txt\n", 'move(source="a.txt", target="b.txt")')
    reply = emulator.complete("move from a.txt to b.txt, no, to c.txt", tools=[move])
    assert calls(reply) == [("move", "a.txt", "c.txt")]


def test_a_value_that_was_taken_back_gets_no_call_of_its_own(meaning, calls):
    emulator = meaning("45\n", "pay(amount=45),", "pay(amount=40)")
    reply = emulator.complete("Pay 40, sorry, 45", tools=[pay])
    assert calls(reply) == [("pay", 45)]
    assert "the request has settled on another value" in [it.reason for it in reply.trace.decisions]


def test_nor_does_it_once_the_right_call_has_a_result(meaning):
    call = {"id": "c", "function": {"name": "pay", "arguments": '{"amount": 45}'}}
    messages = [
        {"role": "user", "content": "Pay 40, sorry, 45"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "paid"},
    ]
    reply = meaning("45\n", "pay(amount=40)").complete(messages, tools=[pay])
    assert not reply.tool_calls
    assert "the request has settled on another value" in [it.reason for it in reply.trace.decisions]


def test_a_listed_value_gets_a_draft_though_the_model_had_stopped(meaning, calls):
    emulator = meaning("oslo and", 'get_weather(city="oslo")', 'get_weather(city="bergen")')
    reply = emulator.complete("weather in oslo, same for bergen", tools=[get_weather])
    assert calls(reply) == [("get_weather", "oslo"), ("get_weather", "bergen")]


@pytest.mark.parametrize(("bias", "amounts"), [(0.5, [40, 45]), (-0.5, [40])])
def test_an_action_for_a_listed_value_needs_less_evidence_but_still_even_odds(meaning, monkeypatch, bias, amounts):
    use_weights(monkeypatch, rival=BY_THE_MODEL, next_call={"bias": bias})
    reply = meaning("40 and", "pay(amount=40),", "pay(amount=45)").complete("Pay 40, 45", tools=[pay])
    assert [it.arguments["amount"] for it in reply.tool_calls] == amounts


def test_an_action_whose_value_is_in_doubt_waits_for_a_yes(meaning):
    reply = meaning("4[05]\n", "pay(amount=40)").complete("Pay 40 45", tools=[pay])
    assert not reply.tool_calls
    assert reply.text.endswith("Shall I go ahead with this: Pay an amount (amount: 40)?")


def test_a_reply_with_a_value_that_the_draft_has_missed_does_not_run_the_old_one(led, calls):
    asked = "I have not done anything yet. Shall I go ahead with this: Pay an amount (amount: 40)?"
    before = [{"role": "user", "content": "Pay 40"}, {"role": "assistant", "content": asked}]

    def reply_to(said):
        return led("pay(amount=40)").complete([*before, {"role": "user", "content": said}], tools=[pay])

    assert calls(reply_to("yes")) == [("pay", 40)]
    assert (reply_to("yes but 49").text, reply_to("yes but 49").tool_calls) == (asked, ())


def test_no_value_is_replaced_without_the_aid_for_arguments(meaning, calls):
    emulator = meaning("45\n", "pay(amount=40)", aids=Aids(arguments=False))
    assert calls(emulator.complete("Pay 40, sorry, 45", tools=[pay])) == [("pay", 40)]


@pytest.fixture
def turning(led, monkeypatch):
    """A model for which the message is so much likelier with b.txt as the source."""
    use_weights(monkeypatch, direction={"explains": 2})
    swapped = r"source: b\.txt\ntarget: a\.txt\nUser: .*\n\Z"
    return lambda odds: led('move(source="a.txt", target="b.txt")', beliefs=ACTS | {swapped: odds})


@pytest.mark.parametrize(
    ("odds", "said", "sent"),
    [
        (4, "move into a.txt what b.txt holds", ("b.txt", "a.txt")),
        (-4, "move a.txt over b.txt", ("a.txt", "b.txt")),
        (4, "move from a.txt to b.txt", ("a.txt", "b.txt")),
    ],
)
def test_two_values_are_swapped_where_the_model_prefers_it_and_the_words_leave_room(turning, calls, odds, said, sent):
    assert calls(turning(odds).complete(said, tools=[move])) == [("move", *sent)]


def test_an_action_whose_direction_is_in_doubt_waits_for_a_yes(turning):
    reply = turning(0).complete("move a.txt b.txt", tools=[move])
    assert (reply.tool_calls, "Shall I go ahead" in reply.text) == ((), True)


PIECES = [
    "a.txt",
    "b.txt",
    "c.txt",
    "40",
    "45",
    "1,250",
    "Oslo",
    "no",
    "not",
    "and",
    "to",
    "from",
    "move",
    *",.*\n—\"'(@/",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=16), st.sampled_from([" ", ""]))
def test_whatever_is_said_a_call_holds_only_the_drafts_values_or_words_of_the_message(pieces, space):
    said = f"move {space.join(pieces)}"
    reply = Emulator(WeakModel(['move(source="a.txt", target="b.txt")'], ACTS)).complete(said, tools=[move])
    values = [value for call in reply.tool_calls for value in call.arguments.values()]
    assert all(value in f"{said} a.txt b.txt" for value in values)
    assert reply.tool_calls or reply.text


def test_to_hang_on_to_something_is_no_second_thought(meaning, calls, monkeypatch):
    use_weights(monkeypatch, rival={"second_thought": 9, "drafted": 3})
    assert calls(meaning("4[05]\n", "pay(amount=40)").complete("Pay 40, hang on to 45", tools=[pay])) == [("pay", 40)]


def test_the_tools_verb_is_no_part_of_a_rival_name(meaning, calls):
    emulator = meaning("Bergen\n", 'get_weather(city="Oslo")')
    assert calls(emulator.complete("Oslo is done. Get Bergen", tools=[get_weather])) == [("get_weather", "Bergen")]
