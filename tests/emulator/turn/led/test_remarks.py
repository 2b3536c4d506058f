"""A plan, a thought or a quoted text may have all the words of an order."""

import pytest

from .weak_model import ACTS, pay, use_weights


@pytest.fixture
def reading(led, monkeypatch):
    use_weights(monkeypatch, remark={"states": 1, "only_quoted": 9})
    return lambda odds: led("pay(amount=40)", beliefs={r"40\W*\nType: statement$": odds})


@pytest.mark.parametrize(("odds", "said"), [(-4, "I'd like to pay 40"), (4, "Please pay 40")])
def test_an_order_or_a_message_that_opens_with_the_verb_goes_ahead(reading, calls, odds, said):
    assert calls(reading(odds).complete(said, tools=[pay])) == [("pay", 40)]


def test_a_plan_gets_the_fixed_line(reading):
    reply = reading(4).complete("My sister will pay the 40", tools=[pay])
    assert (reply.text, reply.tool_calls) == ("Understood. I won't take any further action.", ())


def test_in_doubt_the_action_waits_for_a_yes(reading, calls):
    messages = [{"role": "user", "content": "I'll pay the 40"}]
    reply = reading(0).complete(messages, tools=[pay])
    assert (reply.tool_calls, "Shall I go ahead" in reply.text) == ((), True)
    messages += [reply.message, {"role": "user", "content": "Yes, I'll pay the 40"}]
    assert calls(reading(4).complete(messages, tools=[pay])) == [("pay", 40)]


@pytest.mark.parametrize("said", ['Translate this: "Please pay 40"', "Übersetze: „Bitte zahle die 40“"])
def test_an_order_inside_a_quotation_is_answered_in_words(reading, said):
    reply = reading(-4).complete(said, tools=[pay])
    assert (reply.text, reply.tool_calls) == ("In words.", ())


def test_an_order_that_is_quoted_whole_is_the_users_own(reading, calls):
    assert calls(reading(-4).complete('"I would like to pay 40"', tools=[pay])) == [("pay", 40)]


def get_weather():
    """Get the weather."""


def get_amounts():
    """Get the amounts that are due."""


@pytest.mark.parametrize(("lookup", "is_tried"), [(get_weather, False), (get_amounts, True)])
def test_a_question_about_an_action_leads_only_to_a_lookup_that_has_to_do_with_it(led, lookup, is_tried):
    beliefs = ACTS | {r"(wonders|wondered)$": 9, r"pay\(\.\.\.\)\nUser: .*\n$": 5}
    reply = led(f"{lookup.__name__}()", beliefs=beliefs).complete("What if I pay 40?", tools=[pay, lookup])
    assert [it.name for it in reply.tool_calls] == [lookup.__name__] * is_tried
