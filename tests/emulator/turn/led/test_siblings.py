"""Two actions on the same thing may explain a loosely worded order equally well."""

import pytest

from .weak_model import ACTS, use_weights


def stop_pump(pump: int):
    """Set a pump to rest."""


def start_pump(pump: int):
    """Set a pump to work."""


@pytest.fixture
def reading(led, monkeypatch):
    use_weights(monkeypatch, sibling={"as_a_tool": 1, "gain": 2})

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


def deny(port: int):
    """Set the firewall to deny the traffic on a port."""


def test_a_few_of_the_tools_own_words_are_not_taken_for_another_language(led, monkeypatch):
    use_weights(monkeypatch, look={"bias": 0})
    assert "Shall I go ahead" in led("deny(port=23)", beliefs=ACTS).complete("deny port 23", tools=[deny]).text
