"""A question that follows a yes is kept from the model until the action has been made."""

import pytest

from rawcall.aids.clauses import before_its_question

from .weak_model import ACTS, arguments, pay

ASKED = [{"role": "user", "content": "Pay 5"}, {"role": "assistant", "content": "Please confirm that I pay 5."}]
AGREES = {r"(?s)Yes\b[^\n]*\n.{0,80}(?:confirms|agreed)$": 9}


def reply_to(emulator, said):
    return emulator.complete([*ASKED, {"role": "user", "content": said}], tools=[pay])


@pytest.mark.parametrize(
    ("said", "beliefs", "is_shown"),
    [
        ("Yes. Is there a fee?", AGREES, False),
        ("Yes. Is there a fee?", {}, True),
        ("Yes, but is there a fee?", AGREES, True),
        ("Yes. Is there a fee for 50?", AGREES, True),
    ],
)
def test_the_action_is_drafted_for_a_sure_and_plain_yes_alone(led, said, beliefs, is_shown):
    emulator = led("pay(amount=5)", beliefs=ACTS | beliefs)
    assert arguments(reply_to(emulator, said)) == [{"amount": 5}]
    assert ("fee" in next(it.prompt for it in emulator.backend.jobs if it.logprobs)) is is_shown


def test_where_the_yes_leads_to_no_action_the_whole_message_is_answered(led):
    reply = reply_to(led(beliefs=ACTS | AGREES), "Yes. Is there a fee?")
    assert [it.action for it in reply.trace.decisions if not it.tool] == ["narrow", "widen"]
    assert not reply.tool_calls and "fee" in reply.trace.prompt


@pytest.mark.parametrize(
    ("said", "yes"),
    [
        ("Yes, that's right. Is it refundable?", "Yes, that's right."),
        ("Correct, and could you tell me the address", "Correct"),
        ("Yes. Can you make it a double?", ""),
        ("Yes. How about a later one?", ""),
        ("Yes. What is the fee? And add breakfast.", ""),
        ("Yes please.", ""),
    ],
)
def test_only_a_question_for_facts_can_wait(said, yes):
    assert before_its_question(said) == yes
