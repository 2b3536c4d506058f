"""Several tools may explain a loosely worded message equally well, so the model is asked in further ways."""

from typing import Literal

import pytest

from rawcall.profile import Profile

from .test_threads import NO_REASON, after_a_call
from .weak_model import ACTS, use_weights


def stop_pump(pump: int):
    """Set a pump to rest."""


def start_pump(pump: int):
    """Set a pump to work."""


@pytest.fixture
def reading(led, monkeypatch):
    use_weights(monkeypatch, rerank={"as_a_tool": 1, "in_plain_words": 5})

    def emulator(odds, draft):
        return led(draft, beliefs=ACTS | {r"fire up 3\nMeaning: start pump$": odds})

    return emulator


@pytest.mark.parametrize(("odds", "name"), [(4, "start_pump"), (-4, "stop_pump")])
def test_the_action_is_the_one_that_the_model_puts_the_message_into(reading, calls, odds, name):
    reply = reading(odds, f"{name}(pump=3)").complete("fire up 3", tools=[stop_pump, start_pump])
    assert calls(reply) == [(name, 3)]


def test_where_it_cannot_tell_the_action_waits_for_a_yes(reading):
    reply = reading(0.1, "start_pump(pump=3)").complete("fire up 3", tools=[stop_pump, start_pump])
    assert not reply.tool_calls
    assert reply.text.endswith("Shall I go ahead with this: Set a pump to work (pump: 3)?")


def test_a_question_that_is_too_long_for_max_tokens_is_cut_off_and_not_left_to_the_model(reading):
    whole, short = (
        reading(0.1, "start_pump(pump=3)").complete("fire up 3", tools=[stop_pump, start_pump], max_tokens=most)
        for most in (None, 8)
    )
    assert short.text.startswith("I have not") and whole.text.startswith(short.text)
    assert (short.finish_reason, short.usage.completion_tokens) == ("length", 8)


def level(tank: int):
    """Get the level of a tank."""


def reading_of(tank: int, gauge: Literal["salt", "heat"]):
    """Get a gauge's reading."""


def first_tool(emulator, messages):
    decisions = emulator.complete(messages, tools=[level, reading_of]).trace.decisions
    return next(it.tool for it in decisions if it.action in ("call", "withhold"))


DRAFTS = {"level": "level(tank=3)", "reading_of": 'reading_of(tank=3, gauge="salt")'}


@pytest.mark.parametrize(("odds", "name"), [(4, "reading_of"), (-4, "level")])
@pytest.mark.parametrize(
    ("feature", "belief"),
    [
        (
            "named_next",
            r"reading_of\(tank, gauge: salt\|heat\): Get a gauge's reading.\n\nUser: 3\?\nFunction: reading_of\n$",
        ),
        ("signature_explains", r"reading_of\(tank, gauge: salt\|heat\)\nUser: 3\?\n$"),
    ],
)
def test_the_model_names_the_tool_from_a_list_and_judges_it_by_its_parameters(
    led, monkeypatch, feature, belief, odds, name
):
    use_weights(monkeypatch, rerank={"as_a_tool": 1, feature: 5})
    assert first_tool(led(DRAFTS[name], beliefs=ACTS | {belief: odds}), "3?") == name


@pytest.mark.parametrize(("lead", "is_asked"), [(0.5, True), (9, False)])
def test_a_tool_that_is_beyond_doubt_is_spared_those_questions(led, lead, is_asked):
    emulator = led(DRAFTS["level"], beliefs=ACTS | {r"level\(...\)\nUser: 3\?\n$": lead})
    weighed = emulator.complete("3?", tools=[level, reading_of]).trace.weighings
    assert ("rerank" in [it.question for it in weighed]) is is_asked


@pytest.mark.parametrize(("taught", "name"), [("brine in 5", "level"), ("quite other words", "reading_of")])
def test_an_example_that_is_like_the_message_overrules_those_questions(led, monkeypatch, taught, name):
    use_weights(monkeypatch, tool={"example": 0.1}, rerank={"named_next": 5})
    profile = Profile(examples=[{"request": taught, "calls": [{"name": "level", "arguments": {"tank": 5}}]}])
    emulator = led(DRAFTS[name], beliefs=ACTS | {r"Function: reading_of\n$": 9}, profile=profile)
    assert first_tool(emulator, "brine in 3?") == name


FOLLOW_UP = after_a_call("How full is 2?", "level", {"tank": 2}, "half", "It is half full.", "and 3?")
HISTORY = r"User: How full is 2\?\nFunction: level\nAssistant: It is half full.\nUser: and 3\?\nFunction:"


@pytest.mark.parametrize(("odds", "name"), [(4, "reading_of"), (-4, "level")])
def test_the_list_shows_the_turns_before_even_where_the_message_is_tried_alone(led, monkeypatch, odds, name):
    use_weights(monkeypatch, rerank={"named_next": 5}, topic={"bias": 4}, first_call=NO_REASON)
    emulator = led(*[DRAFTS[name]] * 2, beliefs=ACTS | {HISTORY + r" reading_of\n$": odds})
    assert first_tool(emulator, FOLLOW_UP) == name


@pytest.mark.parametrize(("odds", "is_called"), [(4, False), (-4, True)])
def test_a_later_message_that_the_model_finds_to_be_for_no_function_gets_no_call(led, monkeypatch, odds, is_called):
    use_weights(monkeypatch, first_call=NO_REASON | {"unrelated.bias": 0, "unrelated.none_next": 2})
    emulator = led(DRAFTS["level"], beliefs=ACTS | {HISTORY + " none$": odds})
    assert bool(emulator.complete(FOLLOW_UP, tools=[level]).tool_calls) is is_called


def deny(port: int):
    """Set the firewall to deny the traffic on a port."""


def test_a_few_of_the_tools_own_words_are_not_taken_for_another_language(led, monkeypatch):
    use_weights(monkeypatch, look={"bias": 0})
    assert "Shall I go ahead" in led("deny(port=23)", beliefs=ACTS).complete("deny port 23", tools=[deny]).text
