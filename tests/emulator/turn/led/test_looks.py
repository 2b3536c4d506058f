"""A request to see something is an order, but for no action."""

import pytest

from .weak_model import ACTS, use_weights

# The action explains each request better than the lookups do.
PREFERS_THE_ACTION = ACTS | {r"set_aside\(\.\.\.\)\nUser: .*\n$": 5, r"get_file\(\.\.\.\)\nUser: .*\n$": 2}


def set_aside(path: str):
    """Set a file aside."""


def get_size(path: str):
    """Get a size."""


def get_file(path: str):
    """Get a text."""


@pytest.fixture
def reading(led, monkeypatch):
    use_weights(monkeypatch, look={"looks": 1, "own_word_said": -9}, next_call={"bias": 9})

    def emulator(odds, *drafts):
        return led(*drafts, beliefs=PREFERS_THE_ACTION | {r"a\.log\nAssistant: Here$": odds})

    return emulator


def test_the_likeliest_lookup_takes_the_actions_place(reading, calls):
    reply = reading(3, 'get_file(path="a.log")').complete("show me a.log", tools=[set_aside, get_size, get_file])
    assert calls(reply) == [("get_file", "a.log")]
    assert ("withhold", "set_aside") in [(it.action, it.tool) for it in reply.trace.decisions]


@pytest.mark.parametrize(("odds", "said"), [(-3, "bin a.log"), (3, "put aside a.log")])
def test_an_order_or_a_message_that_names_the_action_goes_ahead(reading, calls, odds, said):
    reply = reading(odds, 'set_aside(path="a.log")').complete(said, tools=[set_aside, get_file])
    assert calls(reply) == [("set_aside", "a.log")]


@pytest.mark.parametrize(("odds", "tools"), [(-0.5, [set_aside, get_file]), (3, [set_aside])])
def test_in_doubt_or_with_no_lookup_the_action_waits_for_a_yes(reading, calls, odds, tools):
    messages = [{"role": "user", "content": "pull a.log"}]
    reply = reading(odds, 'set_aside(path="a.log")').complete(messages, tools=tools)
    assert not reply.tool_calls
    assert reply.text.endswith('Shall I go ahead with this: Set a file aside (path: "a.log")?')
    messages += [reply.message, {"role": "user", "content": "Yes, a.log"}]
    assert calls(reading(odds, 'set_aside(path="a.log")').complete(messages, tools=tools)) == [("set_aside", "a.log")]


def test_the_action_does_not_follow_once_the_lookup_has_a_result(reading):
    call = {"id": "c", "function": {"name": "get_file", "arguments": '{"path": "a.log"}'}}
    messages = [
        {"role": "user", "content": "show me a.log"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "all is well"},
    ]
    emulator = reading(3, 'set_aside(path="a.log")')
    reply = emulator.complete(messages, tools=[set_aside, get_file])
    assert (reply.text, reply.tool_calls) == ("In words.", ())
