"""The one required flag of an action is set as the model reads the request, and not as it happened to draft it."""

import pytest

from rawcall import Aids

from .test_threads import NO_REASON, talk
from .weak_model import ACTS, arguments, looked_up, use_weights

ON, OFF = {"name": "east", "open": True}, {"name": "east", "open": False}
DRAFT = 'valve(name="east", open=true)'
ASKS = 'I have not done anything yet. Shall I go ahead with this: Set a valve (name: "east", open: {})?'


def valve(name: str, open: bool):
    """Set a valve."""


def reads(state, strength):
    return ACTS | {rf"Now it is {state}\.$": strength}


@pytest.fixture(autouse=True)
def weights(led, monkeypatch):
    use_weights(monkeypatch, switch={"likelier": 2, "unsaid": -9, "not_said": 4}, first_call=NO_REASON)


@pytest.mark.parametrize(("state", "sent"), [("open", ON), ("not open", OFF)])
def test_a_sure_reading_is_sent(led, state, sent):
    reply = led(DRAFT, beliefs=reads(state, 4)).complete("Shut valve east", tools=[valve])
    assert arguments(reply) == [sent]


@pytest.mark.parametrize(("state", "strength", "shown"), [("open", 0.1, "true"), ("not open", 0.8, "false")])
def test_a_doubtful_reading_is_put_to_the_user(led, state, strength, shown):
    reply = led(DRAFT, beliefs=reads(state, strength)).complete("Shut valve east", tools=[valve])
    assert (arguments(reply), reply.text) == ([], ASKS.format(shown))


def test_a_yes_sends_the_state_that_was_shown(led):
    messages = talk("Shut valve east", ASKS.format("false"), "yes")
    emulator = led(DRAFT, beliefs=reads("open", 4) | {"Ann agrees$": 9})
    assert arguments(emulator.complete(messages, tools=[valve])) == [OFF]


def test_a_doubtful_reading_turns_nothing_where_nobody_can_be_asked(led):
    emulator = led(DRAFT, DRAFT, beliefs=reads("not open", 0.8))
    assert arguments(emulator.complete("Shut valve east", tools=[valve], tool_choice="required")) == [ON]


def test_no_weight_turns_a_draft_that_the_model_finds_likelier(led, monkeypatch):
    use_weights(monkeypatch, switch={"on": -9, "unsaid": -9}, first_call=NO_REASON)
    reply = led(DRAFT, beliefs=reads("open", 1)).complete("Shut valve east", tools=[valve])
    assert (arguments(reply), reply.text) == ([], ASKS.format("true"))


def test_a_request_that_names_no_state_turns_nothing(led):
    beliefs = reads("not open", 1) | {r"Afterwards open: not said$": 9}
    assert OFF not in arguments(led(DRAFT, beliefs=beliefs).complete("See to valve east", tools=[valve]))


def test_the_flag_of_another_kind_of_action_is_no_switch(led):
    def publish(name: str, open: bool):
        """Edit a page."""

    emulator = led('publish(name="east", open=true)', beliefs=reads("not open", 4))
    assert arguments(emulator.complete("Publish east, open", tools=[publish])) == [ON]


def test_the_draft_stands_without_the_aid_for_arguments(led):
    emulator = led(DRAFT, beliefs=reads("not open", 4), aids=Aids(arguments=False))
    assert arguments(emulator.complete("Shut valve east", tools=[valve])) == [ON]


@pytest.mark.parametrize(("strength", "made"), [(4, [OFF, OFF | {"name": "west"}]), (0.8, [OFF])])
def test_a_further_call_is_read_by_its_own_clause(led, monkeypatch, strength, made):
    use_weights(monkeypatch, switch={"likelier": 2, "unsaid": -9}, first_call=NO_REASON, next_call={"bias": 9})
    beliefs = ACTS | {r"east and west\nNow it is not open\.$": 4, r": shut west\nNow it is not open\.$": strength}
    emulator = led('valve(name="east", open=false),', 'valve(name="west", open=true)', beliefs=beliefs)
    assert arguments(emulator.complete("Shut east and west", tools=[valve])) == made


def test_a_further_call_in_doubt_is_offered_after_the_result(led, monkeypatch):
    use_weights(monkeypatch, switch={"likelier": 2, "unsaid": -9}, next_call={"bias": 9})
    emulator = led('valve(name="west", open=true)', beliefs=reads("not open", 0.8))
    reply = emulator.complete(looked_up("Shut east and west", "valve", OFF, "ok"), tools=[valve])
    assert reply.text.endswith('Shall I go ahead with it: Set a valve (name: "west", open: false)?')
