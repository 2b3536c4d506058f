"""After results, a further call that is in doubt is not left undone in silence."""

import pytest

from .weak_model import ACTS, arguments, looked_up, pay, use_weights

PAID = looked_up("Pay 5 and then 7", "pay", {"amount": 5}, "receipt R-1")
QUESTION = "One thing is not done yet. Shall I go ahead with it: Pay an amount (amount: 7)?"


@pytest.fixture
def after_paying(led, monkeypatch):
    def reply(log_odds, of_several=0.7, **options):
        use_weights(monkeypatch, next_call={"bias": log_odds}, rival={"several": of_several})
        emulator = led("pay(amount=7)")
        return emulator.complete(PAID, tools=[pay], **options), emulator.backend.jobs[-1].prompt

    return reply


def test_the_answer_is_followed_by_a_question_and_cannot_claim_the_whole_request(after_paying):
    reply, prompt = after_paying(0.4)
    assert (reply.tool_calls, reply.text, reply.finish_reason) == ((), f"In words.\n\n{QUESTION}", "stop")
    assert "receipt R-1" in prompt
    assert "then 7" not in prompt


@pytest.mark.parametrize(("of_several", "is_shown"), [(-9, True), (-1, False)])
def test_an_unlikely_action_is_neither_offered_nor_claimed(after_paying, of_several, is_shown):
    reply, prompt = after_paying(-0.4, of_several)
    assert reply.text == "In words."
    assert ("then 7" in prompt) is is_shown


def test_a_value_that_is_probably_wanted_as_well_is_offered_all_the_same(after_paying):
    assert after_paying(-0.4)[0].text.endswith(QUESTION)


def get_dues():
    """Get what is owed."""


@pytest.mark.parametrize(("said", "is_shown"), [("Pay my dues of 7.", False), ("Did I pay my dues of 7?", True)])
def test_after_a_lookup_alone_the_answer_cannot_claim_an_action_that_was_ordered(led, monkeypatch, said, is_shown):
    use_weights(monkeypatch, next_call={"bias": -9})
    emulator = led("pay(amount=7)", beliefs=ACTS)
    reply = emulator.complete(looked_up(said, "get_dues", {}, "9 euros"), tools=[get_dues, pay])
    assert not reply.tool_calls and "9 euros" in reply.trace.prompt
    assert (said in reply.trace.prompt) is is_shown


def test_an_action_for_a_value_that_is_probably_not_wanted_as_well_is_only_offered(after_paying):
    reply, _ = after_paying(3, of_several=0.3)
    assert not reply.tool_calls and reply.text.endswith(QUESTION)


def test_a_sure_action_is_made(after_paying):
    assert arguments(after_paying(3)[0]) == [{"amount": 7}]


def test_a_reply_with_no_room_for_the_question_says_that_it_is_cut_off(after_paying):
    reply, _ = after_paying(0.4, max_tokens=12)
    assert (reply.text, reply.finish_reason) == ("In words.", "length")


def test_nothing_follows_a_stop_string(after_paying):
    assert after_paying(0.4, stop=["words"])[0].text == "In "


@pytest.mark.parametrize(("log_odds", "made"), [(-0.2, 1), (-0.6, 0)])
def test_a_lookup_in_doubt_is_made_since_the_answer_would_be_made_up(
    led, monkeypatch, tools, weather_round, log_odds, made
):
    use_weights(monkeypatch, next_call={"bias": log_odds}, rival={"several": 0.0})
    emulator = led('get_weather(city="Berlin")', beliefs=ACTS)
    assert len(emulator.complete(weather_round(("Paris", "sunny")), tools=tools[:1]).tool_calls) == made


@pytest.mark.parametrize(("said", "answer"), [("Is the rent due?", "In words.\n\n"), ("Can you pay rent?", "")])
def test_a_question_is_answered_before_an_action_that_it_has_no_word_of_is_offered(led, monkeypatch, said, answer):
    def rent():
        """Get the rent that is due."""

    use_weights(monkeypatch, next_call={"bias": 9}, confidence={"bias": -9})
    messages = [*PAID, {"role": "assistant", "content": "Paid."}, *looked_up(said, "rent", {}, {"due": 700})]
    reply = led("pay(amount=700)", beliefs=ACTS).complete(messages, tools=[pay, rent])
    offer = "I have not done anything yet. Shall I go ahead with this: Pay an amount (amount: 700)?"
    assert reply.text == answer + offer
