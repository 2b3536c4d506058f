"""A call that a tool has refused is made again only where the error says how to write the same value."""

import json

import pytest

from .weak_model import ACTS, arguments


def get_hours(place: str):
    """Get the opening hours."""


def close(place: str):
    """Set a place to closed."""


@pytest.fixture
def after_an_error(led):
    def reply(tool, sent, *errors, said="", beliefs=()):
        messages = [{"role": "user", "content": said or f"{tool.__name__} {sent}"}]
        for at, error in enumerate(errors):
            function = {"name": tool.__name__, "arguments": json.dumps({"place": sent})}
            messages.append({"role": "assistant", "tool_calls": [{"id": f"c{at}", "function": function}]})
            messages.append({"role": "tool", "tool_call_id": f"c{at}", "content": error})
        return led(beliefs=ACTS | dict(beliefs)).complete(messages, tools=[tool])

    return reply


@pytest.mark.parametrize(
    ("sent", "error", "mended"),
    [
        ("Old Twon", '{"error": "Not found. Did you mean \\"Old Town\\"?"}', "Old Town"),
        ("harbour", "place must be one of: centre, harbour_mall, airport", "harbour_mall"),
        ("Harbour", "ValueError: places are lower case", "harbour"),
        ("12-40", "Error: digits only", "1240"),
    ],
)
def test_a_lookup_is_made_again_as_the_error_asks(after_an_error, sent, error, mended):
    assert arguments(after_an_error(get_hours, sent, error)) == [{"place": mended}]


def test_a_date_is_written_in_the_form_that_the_error_names(after_an_error):
    reply = after_an_error(close, "9 June", "Error: expected DD.MM.YYYY", said="close on 9 June 2031")
    assert arguments(reply) == [{"place": "09.06.2031"}]


@pytest.mark.parametrize(
    ("sent", "error"),
    [
        ("harbour", "Error: harbour is shut. Open: centre, airport"),
        ("harbour", "Error: several match: harbour_east, harbour_west"),
        ("gate 7", "Not found. Did you mean 'gate 8'?"),
        ("Harbour", "Error: timed out, names are lower case"),
        ("harbour", "Harbour: open from 9, queues expected"),
        ("harbour", "Error: use DD.MM.YYYY"),
    ],
)
def test_nothing_else_is_tried(after_an_error, sent, error):
    assert not after_an_error(get_hours, sent, error, said=f"hours of {sent} on 9 June 2031").tool_calls


@pytest.mark.parametrize("result", ['{"closed": "Harbour", "failed": 0}', "Closed: Harbour. It should be dark now."])
def test_an_action_that_may_have_worked_is_not_made_again(after_an_error, result):
    reply = after_an_error(close, "harbour", result)
    assert (reply.tool_calls, reply.text) == ((), "In words.")


def test_the_model_may_give_up(after_an_error):
    assert not after_an_error(get_hours, "Harbour", "Error: use lower case", beliefs={" nothing\n$": 9}).tool_calls


def test_three_refusals_are_enough(after_an_error):
    assert not after_an_error(get_hours, "Harbour", *["Error: use lower case"] * 3).tool_calls


@pytest.mark.parametrize(
    ("sent", "error"), [("Old Twon", "Error. Did you mean 'Old Town'?"), ("1.5", "Error: digits only")]
)
def test_an_action_waits_for_a_yes_unless_only_the_spelling_changes(after_an_error, sent, error):
    assert arguments(after_an_error(close, "old town", "Error. Did you mean 'Old Town'?")) == [{"place": "Old Town"}]
    reply = after_an_error(close, sent, error)
    assert (reply.tool_calls, "Shall I go ahead" in reply.text) == ((), True)
