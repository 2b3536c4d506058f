"""A message in a chat that refers to what earlier calls have used or returned, or wants something else."""

import pytest

from rawcall.aids.mentions import Mentions
from rawcall.aids.thread import Thread
from rawcall_templates.messages import Message, ToolCall

from .test_threads import NO_REASON, after_a_call, logs, scale
from .weak_model import ACTS, arguments, use_weights


def list_services():
    """Get all services."""


def services(result, said):
    """The mailer was the topic first."""
    first = after_a_call("Mailer logs?", "logs", {"service": "mailer"}, "disk full", "The disk is full.")
    return [*first, *after_a_call("What is down?", "list_services", {}, result, "Here it is.", said)]


@pytest.mark.parametrize(
    ("result", "said", "drafted", "belief", "sent"),
    [
        (["billing"], "Scale it to 4", "mailer", -3, "billing"),
        (["billing"], "Scale it to 4", "mailer", -6, "mailer"),
        (["billing"], "Scale that mailer to 4", "mailer", -3, "mailer"),
        (["billing"], "Scale to 4", "mailer", -3, "mailer"),
        (["photo-sync", "billing"], "Scale the photo one to 4", "photo one", -3, "photo-sync"),
    ],
)
def test_what_a_message_refers_to_is_proposed_and_the_model_can_refuse_it(
    led, monkeypatch, result, said, drafted, belief, sent
):
    use_weights(monkeypatch, arguments={"drafted": 1, "pointed_to": 3, "completes_reference": 6})
    emulator = led(f'scale(service="{drafted}", replicas=4)', beliefs=ACTS | {r'"(billing|photo-sync)"\n$': belief})
    choice = {"type": "function", "function": {"name": "scale"}}
    reply = emulator.complete(services(result, said), tools=[logs, list_services, scale], tool_choice=choice)
    assert arguments(reply) == [{"service": sent, "replicas": 4}]


def scaled(said):
    return after_a_call("Mailer to 4.", "scale", {"service": "mailer", "replicas": 4}, "ok", "Done.", said)


@pytest.mark.parametrize(
    ("said", "is_made"), [("Billing needs a size", False), ("Same for Billing", True), ("Billing needs 4", True)]
)
def test_an_old_value_may_be_taken_for_a_missing_one(led, monkeypatch, said, is_made):
    weights = NO_REASON | {"missing.carried_to_act_again": 12, "missing.wanted_again": -12}
    use_weights(monkeypatch, first_call=weights, arguments={"drafted": 5})
    reply = led('scale(service="Billing", replicas=4)', beliefs=ACTS).complete(scaled(said), tools=[scale])
    asked = "" if is_made else "Could you tell me this: replicas (scale)?"
    assert (bool(reply.tool_calls), reply.text) == (is_made, asked)


@pytest.mark.parametrize(("said", "is_asked"), [("Billing too", True), ("I did billing myself", False)])
def test_what_may_repeat_an_action_is_not_put_off_as_a_report(led, monkeypatch, said, is_asked):
    use_weights(monkeypatch, first_call=NO_REASON | {"no_order.report": 12}, arguments={"drafted": 5})
    reply = led('scale(service="Billing", replicas=4)', beliefs=ACTS).complete(scaled(said), tools=[scale])
    assert not reply.tool_calls
    assert ("Shall I go ahead" in reply.text) is is_asked


@pytest.mark.parametrize(
    ("bias", "drafted", "is_made"), [(0.5, "billing", True), (0.5, "mailer", False), (3, "billing", False)]
)
def test_a_lookup_that_may_only_be_thanked_for_is_judged_by_its_draft(led, monkeypatch, bias, drafted, is_made):
    weights = NO_REASON | {"no_lookup.bias": bias, "no_lookup.fresh_value": -9}
    use_weights(monkeypatch, first_call=weights, arguments={"drafted": 5})
    messages = after_a_call("Mailer logs?", "logs", {"service": "mailer"}, "fine", "All fine.", "and billing?")
    emulator = led(f'logs(service="{drafted}")', beliefs=ACTS)
    assert bool(emulator.complete(messages, tools=[logs]).tool_calls) is is_made


@pytest.mark.parametrize("result", ["[" * 900 + "]" * 900, ["x"] * 5000, {"name": None, "size": 1.5}, "plain text"])
def test_any_result_can_be_referred_to(led, monkeypatch, result):
    use_weights(monkeypatch, first_call=NO_REASON, arguments={"drafted": 5})
    reply = led('logs(service="mailer")', beliefs=ACTS).complete(services(result, "its logs"), tools=[logs])
    assert arguments(reply) == [{"service": "mailer"}]


@pytest.mark.parametrize(("said", "is_touched"), [("Likewise web_8.", False), ("The web one again.", True)])
def test_a_like_name_is_a_new_value_and_no_mention_of_the_old_one(said, is_touched):
    earlier = [
        Message("user", "Stop web_a."),
        Message("assistant", tool_calls=(ToolCall("c", "stop", {"job": "web_a"}),)),
    ]
    messages = [*earlier, Message("user", said)]
    mentions = Mentions(said, messages, 2, Thread(messages, 2, said))
    assert (mentions.as_carried_over("web_a")["touched"], mentions.has_new_value) == (is_touched, not is_touched)


@pytest.mark.parametrize(("said", "is_spent"), [("As many of LB-7.", True), ("7 of LB-7.", False)])
def test_a_number_within_a_name_is_no_amount(said, is_spent):
    messages = [Message("user", said)]
    assert Mentions(said, messages, 0, Thread(messages, 0, said)).is_spent(7, ["LB-7"]) is is_spent
