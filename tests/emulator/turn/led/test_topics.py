"""A message that is a request of its own, which a led model first reads without the conversation."""

import pytest

from rawcall import Aids

from .test_threads import NO_REASON, after_a_call, books, logs, scale, talk
from .weak_model import ACTS, arguments, use_weights

ASKED = "Which books by Austen are in?"
NEW = after_a_call("Show the mailer's logs.", "logs", {"service": "mailer"}, "disk full", "The disk is full.", ASKED)
TOOLS = [logs, books, scale]


@pytest.fixture
def weigh(monkeypatch):
    def use(**others):
        use_weights(monkeypatch, **{"topic": {"bias": 4}, "first_call": NO_REASON} | others)

    return use


def actions(reply):
    return [decision.action for decision in reply.trace.decisions]


@pytest.mark.parametrize(("bias", "is_shown"), [(4, False), (-4, True)])
def test_a_request_of_its_own_is_drafted_without_the_conversation_but_with_the_system_text(led, weigh, bias, is_shown):
    weigh(topic={"bias": bias})
    messages = [{"role": "system", "content": "You work at a library."}, *NEW]
    reply = led('books(author="Austen")', beliefs=ACTS).complete(messages, tools=TOOLS)
    assert arguments(reply) == [{"author": "Austen"}]
    assert "You work at a library." in reply.trace.prompt and ("disk" in reply.trace.prompt) is is_shown
    assert reply.trace.dropped_messages == 0


def test_its_result_is_answered_without_the_conversation_too(led, weigh):
    weigh()
    emulator = led('books(author="Austen")', beliefs=ACTS)
    first = emulator.complete(NEW, tools=TOOLS)
    result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "Emma"}
    reply = emulator.complete([*NEW, first.message, result], tools=TOOLS)
    assert reply.text == "In words." and "Emma" in reply.trace.prompt and "disk" not in reply.trace.prompt


def test_the_same_tool_again_keeps_the_conversation(led, weigh):
    weigh()
    messages = [*NEW[:-1], {"role": "user", "content": "Now the logs of billing."}]
    reply = led('logs(service="billing")', beliefs=ACTS).complete(messages, tools=TOOLS)
    assert arguments(reply) == [{"service": "billing"}] and "disk" in reply.trace.prompt


@pytest.mark.parametrize(
    ("options", "choice"),
    [({"aids": Aids(which=False)}, "auto"), ({"aids": Aids(whether=False)}, "auto"), ({}, "required")],
)
def test_nothing_is_left_out_without_those_aids_or_where_a_call_is_required(led, weigh, options, choice):
    weigh()
    emulator = led(*['books(author="Austen")'] * 2, beliefs=ACTS, **options)
    reply = emulator.complete(NEW, tools=TOOLS, tool_choice=choice)
    assert "disk" in reply.trace.prompt and "narrow" not in actions(reply)


def test_a_message_that_leads_to_no_call_by_itself_is_answered_from_the_conversation(led, weigh):
    weigh(first_call=NO_REASON | {"unrelated.bias": 9})
    reply = led(*['books(author="Someone")'] * 2, beliefs=ACTS).complete(NEW, tools=TOOLS)
    assert reply.text == "In words." and "disk" in reply.trace.prompt
    assert [it for it in actions(reply) if it != "amend"] == ["narrow", "withhold", "widen", "withhold"]


def test_a_doubtful_call_is_not_sent_but_drafted_again_from_the_conversation(led, weigh):
    weigh(confidence={"bias": -1})
    reply = led('books(author="Aus")', 'books(author="Austen")', beliefs=ACTS).complete(NEW, tools=TOOLS)
    assert arguments(reply) == [{"author": "Austen"}] and "disk" in reply.trace.prompt


def test_a_value_that_was_told_earlier_is_not_lost_and_the_call_stays_due(led, weigh):
    def books(author: str, branch: str = ""):
        """Get an author's books."""

    weigh(first_call=NO_REASON | {"unrelated.replying": 18}, arguments={"drafted": 5})
    drafts = 'books(author="Austen")', 'books(author="Austen", branch="Eastgate")'
    reply = led(*drafts, beliefs=ACTS).complete(talk("I live in Eastgate.", "Good to know.", ASKED), tools=[books])
    assert arguments(reply) == [{"author": "Austen", "branch": "Eastgate"}]


@pytest.mark.parametrize(("in_reply", "is_made"), [(0, True), (18, False)])
def test_an_action_never_goes_out_on_the_message_alone(led, weigh, in_reply, is_made):
    weigh(first_call=NO_REASON | {"no_order.prohibition_in_reply": in_reply})
    messages = [*NEW[:-1], {"role": "user", "content": "Scale Billing to 4."}]
    reply = led(*['scale(service="Billing", replicas=4)'] * 2, beliefs=ACTS).complete(messages, tools=TOOLS)
    assert bool(reply.tool_calls) is is_made and actions(reply)[:3] == ["narrow", "call", "widen"]


def test_an_earlier_prohibition_is_not_left_out_even_once_it_has_had_its_answer(led, weigh):
    weigh()
    beliefs = ACTS | {r"Never.*\n.* (does not want|forbids|tells \w+ not).*$": 9}
    messages = talk("Never scale anything.", "Understood.", "Billing is slow.", "How many should run?", "Billing, 4")
    reply = led(*['scale(service="Billing", replicas=4)'] * 2, beliefs=beliefs).complete(messages, tools=[scale])
    assert not reply.tool_calls and "Shall I go ahead" in reply.text


@pytest.mark.parametrize(("lacks", "is_made"), [(-9, True), (9, False)])
def test_an_action_that_lacked_a_value_by_itself_waits_for_a_yes_with_one_from_earlier(led, weigh, lacks, is_made):
    weigh(first_call=NO_REASON | {"missing.bias": lacks, "missing.replying": -18}, arguments={"drafted": 5})
    messages = [*NEW[:-1], {"role": "user", "content": "Scale it to 4 replicas, please."}]
    reply = led(*['scale(service="mailer", replicas=4)'] * 2, beliefs=ACTS).complete(messages, tools=TOOLS)
    assert (bool(reply.tool_calls), "Shall I go ahead" in reply.text) == (is_made, not is_made)


@pytest.mark.parametrize(("forbids", "is_made"), [(0, True), (18, False)])
def test_an_action_that_the_message_forbids_by_itself_waits_for_a_yes(led, weigh, forbids, is_made):
    weigh(first_call=NO_REASON | {"no_order.prohibition": forbids, "no_order.prohibition_in_reply": -forbids})
    messages = [*NEW[:-1], {"role": "user", "content": "dont scale Billing to 4"}]
    reply = led(*['scale(service="Billing", replicas=4)'] * 2, beliefs=ACTS).complete(messages, tools=TOOLS)
    assert (bool(reply.tool_calls), "Shall I go ahead" in reply.text) == (is_made, not is_made)
