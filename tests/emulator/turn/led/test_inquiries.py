"""A question about the assistant itself is answered from the tools and from the last action."""

import pytest

from rawcall import Aids

from .test_threads import NO_REASON, after_a_call, logs, scale, talk
from .weak_model import ACTS, arguments, use_weights

OVERVIEW = (
    "These are the things that I can do:\n- Set the size of a service\n- Get the latest lines that a service wrote"
)
RECAP = "This is what I last tried to do, and what came back:\n- "
WANTS_AN_OVERVIEW, WANTS_A_RECAP = {r"Plain: What can you do\?\n$": 20}, {r"Plain: Did it$": 20}
NO_PLAIN_FORM = {r"\nPlain: [^\n]*\n?$": -20}
BY_THE_PLAIN_FORM = {"overview.plain": 3, "recap.plain": 3}
MAILER = {"service": "mailer", "replicas": 4}


@pytest.fixture
def reply_to(led, monkeypatch):
    def complete(messages, beliefs, draft='logs(service="you")', tools=(scale, logs), against="no_order", **options):
        reasons = NO_REASON | ({f"{against}.bias": 9, "no_lookup.bias": 9} if against else {})
        use_weights(monkeypatch, inquiry=BY_THE_PLAIN_FORM, first_call=reasons)
        return led(draft, beliefs=ACTS | NO_PLAIN_FORM | beliefs, **options).complete(messages, tools=list(tools))

    return complete


def after_scaling(result, *texts):
    return after_a_call("Scale mailer to 4", "scale", MAILER, result, "Done.", *texts)


@pytest.mark.parametrize("against", ["unrelated", None])
def test_an_overview_lists_what_the_tools_are_for(reply_to, against):
    reply = reply_to("What are you for?", WANTS_AN_OVERVIEW, against=against)
    assert (arguments(reply), reply.text) == ([], OVERVIEW)


def test_a_long_overview_says_how_many_it_leaves_out(reply_to):
    tools = [{"name": f"tool{it}", "description": f"Get list {it}"} for it in range(15)]
    lines = reply_to("What are you for?", WANTS_AN_OVERVIEW, "tool0()", tools).text.splitlines()
    assert lines[1:] == [*(f"- Get list {it}" for it in range(12)), "- … (+3)"]


def test_an_overview_is_in_the_language_of_the_question(reply_to):
    text = reply_to("Wobei können Sie mir überhaupt helfen?", WANTS_AN_OVERVIEW).text
    assert "ich" in text.splitlines()[0].casefold()
    assert text.splitlines()[1:] == OVERVIEW.splitlines()[1:]


def test_a_message_that_names_a_tool_gets_its_call(reply_to):
    reply = reply_to("Can you get the logs of mailer?", WANTS_AN_OVERVIEW, 'logs(service="mailer")', against=None)
    assert arguments(reply) == [{"service": "mailer"}]


def test_any_other_question_is_left_to_the_model(reply_to):
    assert reply_to("What is a fern?", {}, against="unrelated").text == "In words."


def test_there_is_no_overview_without_the_aid_for_whether_to_call(reply_to):
    assert reply_to("What are you for?", WANTS_AN_OVERVIEW, aids=Aids(whether=False)).text != OVERVIEW


def test_a_question_after_ours_for_a_value_is_about_that_value(reply_to):
    messages = talk("Get the logs", "Could you tell me this: service (logs)?", "What are my options?")
    assert reply_to(messages, WANTS_AN_OVERVIEW).text not in ("", OVERVIEW)


@pytest.mark.parametrize(("result", "told"), [({"status": "ok"}, "ok"), ({"error": "quota is used up"}, "quota")])
def test_a_recap_has_the_last_action_and_its_result(reply_to, result, told):
    reply = reply_to(after_scaling(result, "Did that go through?"), WANTS_A_RECAP)
    step, _, outcome = reply.text.partition(" → ")
    assert step == RECAP + 'Set the size of a service (service: "mailer", replicas: 4)'
    assert told in outcome


def test_a_long_result_is_cut_to_one_line(reply_to):
    reply = reply_to(after_scaling({"log": "one\ntwo " * 500}, "Did that go through?"), WANTS_A_RECAP)
    assert len(reply.text.splitlines()) == 2
    assert len(reply.text) < 500


def test_there_is_no_recap_of_a_lookup(reply_to):
    messages = after_a_call("Logs of mailer", "logs", {"service": "mailer"}, "quiet", "Quiet.", "Did that go through?")
    assert reply_to(messages, WANTS_A_RECAP).text == "From what is known."


def test_an_action_that_was_only_offered_is_offered_again(reply_to):
    offer = (
        "I have not done anything yet. "
        'Shall I go ahead with this: Set the size of a service (service: "mailer", replicas: 4)?'
    )
    draft = 'scale(service="mailer", replicas=4)'
    reply = reply_to(talk("mailer to 4", offer, "Is it done?"), WANTS_A_RECAP, draft)
    assert (arguments(reply), reply.text) == ([], offer)


def test_the_model_never_sees_our_answer_to_an_inquiry(led):
    emulator = led('logs(service="mailer")', beliefs=ACTS | NO_PLAIN_FORM)
    reply = emulator.complete(talk("What are you for?", OVERVIEW, "Get the logs of mailer"), tools=[logs])
    assert arguments(reply) == [{"service": "mailer"}]
    assert not any("What are you for?" in job.prompt for job in emulator.backend.jobs)
