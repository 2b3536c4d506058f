"""A number that is to change by a step has to be looked up, where the action takes only the new number."""

from .weak_model import ACTS, looked_up

LOWERS = ACTS | {r"number is lower$": 5, r"set_limit\(\.\.\.\)\nUser: .*\n$": 3}
FOUND = looked_up("Lower my limit by 200", "get_limit", {}, {"limit": 900, "spent": 35})


def set_limit(limit: int):
    """Set the card's limit."""


def get_limit():
    """Get the card's limit."""


def test_the_present_number_is_looked_up_first(led, calls):
    reply = led("get_limit()", beliefs=LOWERS).complete("Lower my limit by 200", tools=[set_limit, get_limit])
    assert calls(reply) == [("get_limit",)]


def test_the_model_is_told_the_outcome_and_writes_the_call(led, calls):
    emulator = led("set_limit(limit=700)", beliefs=LOWERS)
    assert calls(emulator.complete(FOUND, tools=[set_limit, get_limit])) == [("set_limit", 700)]
    assert any("The new limit is 700." in job.prompt for job in emulator.backend.jobs)


def test_the_tools_name_can_tell_which_number_is_the_present_one(led, calls):
    def set_limit(euros: int):
        """Set the card's limit."""

    emulator = led("set_limit(euros=700)", beliefs=LOWERS)
    assert calls(emulator.complete(FOUND, tools=[set_limit, get_limit])) == [("set_limit", 700)]


def test_the_step_is_never_sent_as_the_new_number(led):
    reply = led("set_limit(limit=200)", beliefs=LOWERS).complete(FOUND, tools=[set_limit, get_limit])
    assert (reply.tool_calls, "Shall I go ahead" in reply.text) == ((), True)


def test_with_no_lookup_the_action_waits_for_a_yes(led):
    reply = led("set_limit(limit=200)", beliefs=LOWERS).complete("Lower my limit by 200", tools=[set_limit])
    assert (reply.tool_calls, "Shall I go ahead" in reply.text) == ((), True)


def test_the_model_may_find_that_the_new_number_is_given(led, calls):
    emulator = led("set_limit(limit=200)", beliefs=LOWERS | {r"number is given$": 9})
    assert calls(emulator.complete("Set the limit up 200", tools=[set_limit, get_limit])) == [("set_limit", 200)]


def test_a_tool_that_takes_the_step_gets_it(led, calls):
    def set_limit(delta: int):
        """Set the card's limit."""

    emulator = led("set_limit(delta=200)", beliefs=LOWERS)
    assert calls(emulator.complete("Raise my limit by 200", tools=[set_limit, get_limit])) == [("set_limit", 200)]
