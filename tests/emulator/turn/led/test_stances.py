"""Plain signs of an order and of consent are weighed beside the model's readings of a message."""

from typing import Literal

import pytest

from .weak_model import ACTS, WEIGHTS, pay, use_weights


def review(claim: int, verdict: Literal["approve", "reject"] = "approve"):
    """Set the verdict on a claim."""


def get_claim(claim: int):
    """Get a claim."""


def is_called(led, monkeypatch, messages, weights, beliefs=()):
    use_weights(monkeypatch, first_call=WEIGHTS.by_question["first_call"] | weights)
    emulator = led("review(claim=44)", beliefs=ACTS | dict(beliefs))
    return bool(emulator.complete(messages, tools=[review]).tool_calls)


@pytest.mark.parametrize(
    ("said", "called"),
    [
        ("Reject 44", True),
        ("There is no receipt, so please reject 44", True),
        ("Review the claim that was sent as 44", True),
        ("Do not reject 44", False),
        ("Reject 44? No way.", False),
        ("Review of 44 is done", False),
    ],
)
def test_a_clause_that_opens_with_a_verb_of_the_tool_speaks_for_an_order(led, monkeypatch, said, called):
    assert is_called(led, monkeypatch, said, {"no_order.bias": 5, "no_order.ordered": -20}) == called


@pytest.mark.parametrize(("opening", "called"), [("Done", True), ("Good", False), ("All", False)])
def test_how_the_model_would_begin_its_reply_counts_too(led, monkeypatch, opening, called):
    weights = {"no_order.report_by_reply": 3, "no_order.prohibition_by_reply": 3}
    assert is_called(led, monkeypatch, "Review 44", weights, {rf"44\nAssistant: {opening}$": 5}) == called


@pytest.mark.parametrize(
    ("before", "said", "called"),
    [
        ("Please confirm: claim 44.", "Yep. When is it paid?", True),
        ("Please confirm: claim 44.", "Right, but not yet.", False),
        ("Please confirm: claim 44.", "That is wrong.", False),
        ("I found claim 44.", "Yep. When is it paid?", False),
    ],
)
def test_a_yes_is_consent_where_it_was_asked_for_and_has_no_but(led, monkeypatch, before, said, called):
    texts = [("user", "Review a claim"), ("assistant", before), ("user", said)]
    messages = [{"role": role, "content": text} for role, text in texts]
    assert is_called(led, monkeypatch, messages, {"no_order.bias": 5, "no_order.consent": -20}) == called


@pytest.mark.parametrize(
    ("before", "said", "hears_a_yes", "called"),
    [
        ("Please confirm: claim 44.", "Yep. When is it paid?", True, True),
        ("Please confirm: claim 44.", "Yep. When is it paid?", False, False),
        ("Please confirm: claim 44.", "Ok, when is it paid?", True, False),
        ("Please confirm: claim 44.", "Yep. But when is it paid?", True, False),
        ("I found claim 44.", "Yep. When is it paid?", True, False),
    ],
)
def test_a_question_after_a_yes_that_was_asked_for_does_not_undo_it(
    led, monkeypatch, before, said, hears_a_yes, called
):
    texts = [("user", "Review a claim"), ("assistant", before), ("user", said)]
    messages = [{"role": role, "content": text} for role, text in texts]
    beliefs = {r"(confirms|agreed)$": 6 * hears_a_yes}
    assert is_called(led, monkeypatch, messages, {"no_order.bias": -20, "no_order.question": 30}, beliefs) == called


@pytest.mark.parametrize(("said", "name"), [("Yes. Get it?", "review"), ("Hm. Get it?", "get_claim")])
def test_consent_speaks_for_an_action_when_the_tool_is_chosen(led, monkeypatch, said, name):
    use_weights(monkeypatch, retrieval={}, tool={"acts_in_reply": -1, "acts_with_consent": 9})
    texts = [("user", "About claim 44"), ("assistant", "Shall I approve it?"), ("user", said)]
    messages = [{"role": role, "content": text} for role, text in texts]
    reply = led(f"{name}(claim=44)", beliefs=ACTS).complete(messages, tools=[review, get_claim])
    assert reply.trace.shown_tools[0] == name


@pytest.mark.parametrize(("said", "called"), [("Sounds good.", False), ("Review it once more.", True)])
def test_an_action_that_was_just_done_is_repeated_only_by_name(led, monkeypatch, said, called):
    made = {"id": "c", "function": {"name": "review", "arguments": '{"claim": 44}'}}
    messages = [
        {"role": "user", "content": "Review 44"},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": said},
    ]
    biases = dict.fromkeys(("answered.bias", "no_order.bias", "unrelated.bias", "missing.bias"), -30)
    assert is_called(led, monkeypatch, messages, biases) == called


@pytest.mark.parametrize(
    ("said", "bias", "is_called"), [("Non pagare 5", -3, False), ("Non pagare 5", -9, True), ("Non, paie 5", -3, True)]
)
def test_an_action_after_a_foreign_not_needs_a_yes_unless_the_model_has_no_doubt(
    led, monkeypatch, said, bias, is_called
):
    use_weights(monkeypatch, first_call={"unrelated.bias": -9, "missing.bias": -9, "no_order.bias": bias})
    reply = led("pay(amount=5)").complete(said, tools=[pay])
    assert bool(reply.tool_calls) is is_called and ("amount: 5" in reply.text) is not is_called
