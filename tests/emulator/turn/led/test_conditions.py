"""An action that depends on a fact waits for the lookup, and for what that shows."""

import pytest

from .weak_model import ACTS, looked_up, use_weights

MERGES = ACTS | {r"merge\(\.\.\.\)\nUser: .*\n$": 3}


def merge(number: int):
    """Set a pull request to merged."""


def get_checks(number: int):
    """Get the checks of a pull request."""


@pytest.fixture(autouse=True)
def weights(led, monkeypatch):
    met = {"by_number": 5, "by_flag": 5, "word_said": 5, "word_unsaid": -5}
    use_weights(monkeypatch, condition={"bias": 3, "of_the_speakers": -9}, met=met)


@pytest.fixture
def once_checked(led):
    def reply(said, result):
        messages = looked_up(said, "get_checks", {"number": 41}, result)
        return led("merge(number=41)", beliefs=MERGES).complete(messages, tools=[merge, get_checks])

    return reply


def test_the_lookup_comes_first(led, calls):
    reply = led("get_checks(number=41)", beliefs=MERGES).complete("Merge 41 if it is green", tools=[merge, get_checks])
    assert calls(reply) == [("get_checks", 41)]


def test_a_courtesy_is_no_condition(led, calls):
    reply = led("merge(number=41)", beliefs=MERGES).complete("Merge 41 if you can", tools=[merge, get_checks])
    assert calls(reply) == [("merge", 41)]


@pytest.mark.parametrize(
    ("said", "holds", "fails"),
    [
        ("Merge 41 if it is green", {"state": "green"}, {"state": "red"}),
        ("Merge 41 if it is approved", {"approved": True}, {"approved": False}),
        ("Merge 41 if it is not locked", {"locked": False}, {"locked": True}),
        ("Merge 41 unless it is locked", {"locked": False}, {"locked": True}),
        ("Is 41 locked? If not, merge it.", {"locked": False}, {"locked": True}),
        ("Merge 41 if coverage is at least 80", {"coverage": 80, "files": 3}, {"coverage": 79.5, "files": 300}),
        ("Merge 41 if it has 2 approvals", {"approvals": 2}, {"approvals": 1}),
        ("If it has fewer than five warnings, merge 41", "41: 2 warnings", "41: 12 warnings"),
    ],
)
def test_the_result_decides(once_checked, calls, said, holds, fails):
    assert calls(once_checked(said, holds)) == [("merge", 41)]
    assert once_checked(said, fails).tool_calls == ()


def test_the_user_is_told_what_was_found(once_checked):
    reply = once_checked("Merge 41 if it is green", {"number": 41, "state": "red"})
    line = "I could not confirm the condition, so I have not done this: Set a pull request to merged."
    assert reply.text == f"{line}\nstate: red"


def test_a_result_that_leaves_a_doubt_is_put_to_the_user(led, calls, monkeypatch):
    use_weights(monkeypatch, condition={"bias": 3}, met={})
    messages = looked_up("Merge 41 if it is green", "get_checks", {"number": 41}, {"state": "passing"})
    reply = led("merge(number=41)", beliefs=MERGES).complete(messages, tools=[merge, get_checks])
    assert reply.tool_calls == ()
    assert reply.text.startswith("state: passing\nI have not done anything yet. Shall I go ahead")
    messages += [reply.message, {"role": "user", "content": "Yes"}]
    reply = led("merge(number=41)", beliefs=MERGES).complete(messages, tools=[merge, get_checks])
    assert calls(reply) == [("merge", 41)]


def test_the_lookup_is_the_one_that_the_condition_speaks_of(led, calls):
    def get_freeze():
        """Tell whether there is a code freeze."""

    emulator = led("get_freeze()", beliefs=MERGES)
    reply = emulator.complete("Merge 41 unless there is a freeze", tools=[merge, get_checks, get_freeze])
    assert calls(reply) == [("get_freeze",)]


def test_what_no_tool_can_check_waits_for_a_yes(led, calls):
    messages = [{"role": "user", "content": "Merge 41 as soon as Ines agrees"}]
    reply = led("merge(number=41)", beliefs=MERGES).complete(messages, tools=[merge])
    assert (reply.tool_calls, "Shall I go ahead" in reply.text) == ((), True)
    messages += [reply.message, {"role": "user", "content": "Yes"}]
    assert calls(led("merge(number=41)", beliefs=MERGES).complete(messages, tools=[merge])) == [("merge", 41)]


def test_a_forced_tool_does_not_wait(led, calls):
    emulator = led("merge(number=41)", beliefs=MERGES)
    reply = emulator.complete("Merge 41 if it is green", tools=[merge, get_checks], tool_choice="merge")
    assert calls(reply) == [("merge", 41)]
