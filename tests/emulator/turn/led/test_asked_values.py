"""Replies to our own question for a value: the text that was asked for, and replies that give nothing."""

import pytest

from rawcall.aids.dictations import dictation_in_answer

from .test_threads import NO_REASON, talk
from .weak_model import ACTS, arguments, looked_up, pay, use_weights

FOR_THE_TEXT, FOR_THE_AMOUNT = "Could you tell me this: body (send)?", "Could you tell me this: amount (pay)?"
FORBIDS = NO_REASON | {"no_order.bias": 9}
PREFERS_THE_WORDS = {r"""body="Don't wait"\)\nUser: Don't wait\n$""": 3}


def send(body: str):
    """Set a message going."""


def reply_to(led, monkeypatch, messages, *drafts, beliefs=(), tools=(send, pay), first_call=NO_REASON, **biases):
    weights = {name: {"bias": it} for name, it in ({"topic": -9} | biases).items()}
    use_weights(monkeypatch, first_call=first_call, arguments={"drafted": 9}, **weights)
    return led(*drafts, beliefs=ACTS | dict(beliefs)).complete(messages, tools=tools)


@pytest.mark.parametrize(
    ("odds", "sent", "is_offered"), [(9, [{"body": "Don't wait"}], False), (0, [], True), (-9, [], False)]
)
def test_a_text_that_reads_like_a_prohibition_is_sent_or_offered(led, monkeypatch, odds, sent, is_offered):
    messages = talk("Write to Ann.", FOR_THE_TEXT, "Don't wait")
    reply = reply_to(led, monkeypatch, messages, 'send(body="Don\'t wait")', first_call=FORBIDS, asked_text=odds)
    assert (arguments(reply), "Shall I go ahead" in reply.text) == (sent, is_offered)


def test_the_users_words_take_the_place_of_a_draft_only_if_the_model_prefers_them(led, monkeypatch):
    turn = led, monkeypatch, talk("Write to Ann.", FOR_THE_TEXT, "Don't wait"), 'send(body="Text")'
    assert arguments(reply_to(*turn, beliefs=PREFERS_THE_WORDS, asked_text=9)) == [{"body": "Don't wait"}]
    assert reply_to(*turn, asked_text=9).text.endswith('(body: "Text")?')


def test_a_question_is_never_sent_without_a_yes(led, monkeypatch):
    messages = talk("Write to Ann.", FOR_THE_TEXT, "Is it free?")
    reply = reply_to(led, monkeypatch, messages, 'send(body="Is it free?")', asked_text=9)
    assert reply.text.endswith('(body: "Is it free?")?')


@pytest.mark.parametrize(("odds", "paid"), [(-9, [{"amount": 5}]), (-1.5, [])])
def test_an_order_that_may_be_the_text_needs_a_yes(led, monkeypatch, odds, paid):
    messages = talk("Write to Ann.", FOR_THE_TEXT, "Pay 5")
    assert arguments(reply_to(led, monkeypatch, messages, "pay(amount=5)", asked_text=odds, lapse=9)) == paid


def test_a_text_that_was_sent_is_not_obeyed_afterwards(led, monkeypatch):
    messages = talk("Write to Ann.", FOR_THE_TEXT) + looked_up("Pay 5", "send", {"body": "Pay 5"}, "ok")
    assert not reply_to(led, monkeypatch, messages, "pay(amount=5)", asked_text=9, next_call=9).tool_calls


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("tell her I'm off", "I'm off"),
        ("Write that it leaks", "it leaks"),
        ('"Back at 5"', "Back at 5"),
        ('"Emma" is overdue', '"Emma" is overdue'),
        ("Ask Tom about the budget", "Ask Tom about the budget"),
        ("Tell Tom that it leaks", "Tell Tom that it leaks"),
        ("Thank you so much", "Thank you so much"),
    ],
)
def test_only_an_opening_that_is_said_to_us_is_no_part_of_the_text(reply, text):
    assert dictation_in_answer(reply).text == text


@pytest.mark.parametrize(("odds", "ending"), [(-9, ""), (0, "(amount: 12)?"), (9, FOR_THE_AMOUNT)])
def test_a_reply_without_the_value_is_asked_again_or_needs_a_yes(led, monkeypatch, odds, ending):
    messages = talk("Pay bill B-12.", FOR_THE_AMOUNT, "the lot")
    reply = reply_to(led, monkeypatch, messages, "pay(amount=12)", tools=[pay], unanswered=odds)
    assert reply.text.endswith(ending)
    assert bool(reply.tool_calls) is not bool(ending)


def test_it_is_not_asked_a_third_time(led, monkeypatch):
    messages = talk("Pay bill B-12.", FOR_THE_AMOUNT, "the lot", FOR_THE_AMOUNT, "a dozen, then")
    assert reply_to(led, monkeypatch, messages, "pay(amount=12)", tools=[pay], unanswered=9).text.endswith(
        "(amount: 12)?"
    )


def mail(body: str, to: str):
    """Set a mail going."""


OFFERED = 'I have not done anything yet. Shall I go ahead with this: Set a message going (body: "Late")?'


def test_a_text_that_is_worded_anew_is_offered_again(led, monkeypatch):
    messages = talk("Write to Ann that I'm late.", OFFERED, "No, say very late")
    reply = reply_to(led, monkeypatch, messages, 'send(body="very late")', first_call=FORBIDS)
    assert (arguments(reply), reply.text.endswith('(body: "very late")?')) == ([], True)


@pytest.mark.parametrize(("body", "is_sent"), [("On my way", True), ("Printer jams", False), ("Ann", False)])
def test_a_text_that_is_borrowed_from_elsewhere_needs_a_yes(led, monkeypatch, body, is_sent):
    messages = looked_up("What is open?", "tickets", {}, "Printer jams") + talk("", "One.", "Mail Ann: On my way")[1:]
    reply = reply_to(led, monkeypatch, messages, f'mail(body="{body}", to="Ann")', tools=[mail])
    assert (bool(reply.tool_calls), "Shall I go ahead" in reply.text) == (is_sent, not is_sent)


def test_a_missing_text_is_asked_for_after_the_other_values(led, monkeypatch):
    lacks = NO_REASON | {"missing.bias": 9}
    reply = reply_to(led, monkeypatch, talk("Mail it."), 'mail(body="Hi", to="Jo")', tools=[mail], first_call=lacks)
    assert reply.text == "Could you tell me this: to (mail)?"
