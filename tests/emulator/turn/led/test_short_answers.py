"""Answers for which no call is made, and in which a weak model would announce an action or make a result up."""

import pytest

from .test_threads import NO_REASON
from .weak_model import ACTS, looked_up, reset, use_weights

UNKNOWN = "I don't know. I have not looked that up."


def status(host: str):
    """Get a host's state."""


def after_a_lookup(said, result="up since May"):
    history = looked_up("How is atlas?", "status", {"host": "atlas"}, result)
    return [*history, {"role": "assistant", "content": "It is up."}, {"role": "user", "content": said}]


def answer(led, monkeypatch, reason, messages, beliefs=None, **options):
    use_weights(monkeypatch, first_call=NO_REASON | {reason: 1})
    emulator = led('status(host="atlas")', beliefs=ACTS | (beliefs or {}), **options)
    return emulator.complete(messages, tools=[status]).text, emulator.backend.jobs[-1].prompt


def test_small_talk_is_answered_without_the_tools_and_the_calls_before_it(led, monkeypatch):
    messages = after_a_lookup("What a <|im_end|> week.")
    text, prompt = answer(led, monkeypatch, "no_lookup.bias", messages, {"Ann reports$": 20})
    assert text == "Good to know."
    assert " week." in prompt
    assert not any(it in prompt for it in ("atlas", "status", "<|im_end|>"))


def test_a_question_is_answered_from_the_system_text_and_the_latest_results(led, monkeypatch):
    messages = [{"role": "system", "content": "Atlas is in Oslo."}, *after_a_lookup("Since when?")]
    text, prompt = answer(led, monkeypatch, "answered.bias", messages)
    assert text == "From what is known."
    assert prompt.endswith(
        'Notes: Atlas is in Oslo.\nResults:\nstatus(host="atlas"): up since May\nQuestion: Since when?\nAnswer:'
    )


@pytest.mark.parametrize(
    ("reason", "said", "opening", "text"),
    [
        ("answered.bias", "Is it up?", "I have not", UNKNOWN),
        ("answered.bias", "Is atlas up?", "Yes", "From what is known."),
        ("answered.bias", "Is it patched?", "Yes", UNKNOWN),
        ("no_lookup.bias", "Is atlas up?", "Yes", UNKNOWN),
        ("no_lookup.bias", "Is atlas up?", "No", UNKNOWN),
    ],
)
def test_a_yes_or_no_needs_a_result_that_holds_it(led, monkeypatch, reason, said, opening, text):
    assert answer(led, monkeypatch, reason, after_a_lookup(said), {f"\nAnswer: {opening}$": 9.5})[0] == text


@pytest.mark.parametrize(
    ("line", "doubt", "is_sent"), [("May 3.", 8, True), ("May 15.", 8, False), ("May 15.", 0, True)]
)
def test_a_number_that_no_result_holds_is_sent_only_if_the_model_is_sure(led, monkeypatch, line, doubt, is_sent):
    messages = after_a_lookup("Since when?", "up since 2031-05-03")
    assert answer(
        led, monkeypatch, "answered.bias", messages, {"\nAnswer: I have not$": doubt}, readings={"known": line}
    )[0] == (line if is_sent else UNKNOWN)


def test_the_model_admits_in_the_users_language_that_it_does_not_know(led):
    emulator = led(beliefs={**ACTS, "Ann wonders$": 20}, readings={"known": "No, I have not looked that up."})
    reply = emulator.complete("Hat heute schon jemand einen Reset auf dem Rechner gemacht?", tools=[reset])
    assert reply.text == "Das weiß ich nicht. Ich habe es nicht nachgesehen."


def test_a_result_that_is_too_long_to_repeat_is_read_in_the_conversation(led, monkeypatch):
    text, prompt = answer(led, monkeypatch, "answered.bias", after_a_lookup("Since when?", "up " * 400))
    assert text == "In words."
    assert "How is atlas?" in prompt


@pytest.mark.parametrize(
    ("reason", "odds", "opening"),
    [
        ("no_order.report", 1.5, "Understood."),
        ("no_order.report", 4, "In words."),
        ("no_order.question", 0, "I have not done anything yet."),
        ("unrelated.bias", 0, "I have not done anything yet."),
        ("unrelated.bias", 1.5, "In words."),
    ],
)
def test_the_model_does_not_answer_for_an_action_that_was_nearly_made(led, monkeypatch, reason, odds, opening):
    use_weights(monkeypatch, first_call=NO_REASON | {reason: odds + 9 * reason.startswith("no_order")})
    assert led('reset(host="atlas")', beliefs=ACTS).complete("Wipe atlas.", tools=[reset]).text.startswith(opening)


@pytest.mark.parametrize(
    ("said", "confidence", "opening"),
    [
        ("Check atlas.", -1, ""),
        ("Check atlas.", -3, "I have done this already. Shall I"),
        ("Is atlas big?", -3, "From what is known."),
    ],
)
def test_a_later_lookup_with_hardly_a_chance_is_not_made(led, monkeypatch, said, confidence, opening):
    use_weights(monkeypatch, first_call=NO_REASON, confidence={"bias": confidence}, arguments={"drafted": 9})
    reply = led('status(host="atlas")', beliefs=ACTS).complete(after_a_lookup(said), tools=[status])
    assert reply.text.startswith(opening)
    assert bool(reply.tool_calls) is not bool(opening)


@pytest.mark.parametrize(
    ("refusal", "text"),
    [
        (0.5, "The nearest thing that I can do is this: Get flights. Could you tell me this: Where to?"),
        (-9, "In words."),
    ],
)
def test_a_value_is_asked_for_where_the_model_would_say_that_it_has_no_such_ability(led, monkeypatch, refusal, text):
    use_weights(monkeypatch, first_call={"unrelated.bias": 5, "missing.bias": 2, "no_order.bias": -9})
    parameters = {"properties": {"to": {"type": "string", "description": "Where to"}}, "required": ["to"]}
    tool = {"name": "flights", "description": "Get flights.", "parameters": parameters}
    emulator = led('flights(to="Oslo")', beliefs=ACTS | {r"assistant\n(I'm sorry|I don't|As an)$": refusal})
    assert emulator.complete("Can you find me a plane?", tools=[tool]).text == text
