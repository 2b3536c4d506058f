"""What a led model says in words."""

import json

import pytest

from rawcall.aids.thread import purpose_of
from rawcall_parsers import Toolset

from .weak_model import ACTS, RELUCTANT, WEIGHTS, WeakModel, pay, reset, use_weights


@pytest.mark.parametrize(
    ("said", "retold", "reminder"),
    [
        ("Did you reset atlas?", "wonders", "say that you don't know."),
        ("Kim reset atlas, right?", "reports", "say that you don't know."),
        ("Who wrote Emma?", "wonders", "Who wrote Emma?"),
    ],
)
def test_an_answer_about_an_action_that_was_not_taken_follows_a_reminder(led, said, retold, reminder):
    emulator = led(beliefs={**ACTS, f"Ann {retold}$": 20})
    too_long_for_a_short_answer = {"role": "system", "content": "Be kind. " * 80}
    reply = emulator.complete([too_long_for_a_short_answer, {"role": "user", "content": said}], tools=[reset])
    assert emulator.backend.jobs[-1].prompt.partition(reminder)[2] == "<|im_end|>\n<|im_start|>assistant\n"
    assert (reply.text, reply.outcome.corrections) == ("In words.", ())


@pytest.mark.parametrize(
    ("said", "retold", "text"),
    [
        ("Don't reset atlas.", "does not want Bob to", "Understood. I won't take any further action."),
        ("Kim reset atlas.", "reports", "Understood. I won't take any further action."),
        (
            "Bitte mach auf keinen Fall einen Reset.",
            "does not want Bob to",
            "Verstanden. Ich unternehme nichts weiter.",
        ),
        ("It is raining here.", "reports", "Good to know."),
    ],
)
def test_the_model_gets_no_chance_to_claim_an_action_that_was_forbidden_or_reported(led, said, retold, text):
    reply = led(beliefs={**ACTS, f"Ann {retold}$": 20}).complete(said, tools=[reset])
    assert (reply.text, reply.tool_calls) == (text, ())


@pytest.mark.parametrize(("kind", "is_fixed"), [("Declines", True), ("Changes the subject", False)])
def test_a_no_to_an_offer_gets_the_fixed_line_and_an_aside_does_not(led, kind, is_fixed):
    texts = ["Atlas is slow.", "Shall I set it back to its defaults?", "Another day."]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    emulator = led(beliefs={**ACTS, "Ann does not want Bob to$": 20, rf"{kind}: Another day\.\n$": 8})
    assert emulator.complete(messages, tools=[reset]).text.startswith("Understood.") is is_fixed


@pytest.mark.parametrize(("rounds", "strays", "reminded"), [(1, -9, False), (1, 0, True), (2, -9, True)])
def test_the_request_is_repeated_after_several_steps_or_where_the_answer_would_stray(led, rounds, strays, reminded):
    long_system_text = {"role": "system", "content": "Be brief. " * 100}  # so the answer is from the whole conversation
    messages = [long_system_text, {"role": "user", "content": "Pay what is due"}]
    for amount in range(rounds):
        call = {"id": f"c{amount}", "function": {"name": "pay", "arguments": json.dumps({"amount": amount})}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{amount}", "content": "paid"},
        ]
    emulator = led(beliefs={**RELUCTANT, r"assistant\n(You|That|I'll)$": strays})
    assert emulator.complete(messages, tools=[pay]).text == "In words."
    assert ("I asked: Pay what is due" in emulator.backend.jobs[-1].prompt) == reminded


@pytest.mark.parametrize(("max_tokens", "written"), [(None, 96), (200, 200)])
def test_an_answer_that_goes_in_circles_does_not_fill_the_context(led, monkeypatch, max_tokens, written):
    monkeypatch.setattr(WeakModel, "_write", lambda *_: "and so on " * 5000)
    reply = led().complete("Hello", max_tokens=max_tokens)
    assert (reply.finish_reason, reply.usage.completion_tokens) == ("length", written)


def test_a_value_that_nothing_supports_is_asked_for_by_its_description(led):
    city = {"type": "string", "description": "The town to look at"}
    tool = {"name": "get_weather", "parameters": {"properties": {"loc": city}, "required": ["loc"]}}
    emulator = led('get_weather(loc="London")', beliefs={r"look at\): not given\n$": 3})
    reply = emulator.complete("How is the weather?", tools=[tool])
    assert (reply.tool_calls, reply.text) == ((), "Could you tell me this: The town to look at?")


def test_of_two_parameters_with_one_description_the_question_names_the_right_one(led):
    properties = dict.fromkeys(["summer_home", "winter_home"], {"type": "string", "description": "A home"})
    tool = {"name": "get_route", "parameters": {"properties": properties, "required": [*properties]}}
    beliefs = {r"winter home \(A home\): not given\n$": 3}
    emulator = led('get_route(summer_home="Ely", winter_home="Nice")', beliefs=beliefs)
    assert emulator.complete("I start in Ely", tools=[tool]).text == "Could you tell me this: winter home (A home)?"


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("Wie wird das Wetter?", "Mir fehlt noch eine Angabe: Der {Ort}. Können Sie sie mir nennen?"),
        ("明天的天气怎么样？", "我还需要一项信息：Der {Ort}。可以告诉我吗？"),
        ("Jaké bude zítra počasí? Řekni mi to, prosím.", "Could you tell me this: Der {Ort}?"),
        ("Weather?", "Could you tell me this: Der {Ort}?"),
    ],
)
def test_the_question_is_in_the_users_language_where_there_is_one_for_it(led, said, question):
    city = {"type": "string", "description": "Der {Ort}."}
    tool = {"name": "get_weather", "parameters": {"properties": {"loc": city}, "required": ["loc"]}}
    reply = led('get_weather(loc="London")', beliefs={r"\): not given\n$": 3}).complete(said, tools=[tool])
    assert (reply.tool_calls, reply.text) == ((), question)
    assert reply.usage.completion_tokens


@pytest.mark.parametrize(
    ("doubt", "system", "sees_the_tool"),
    [(9, "Be brief.", False), (1, "Be brief.", True), (9, "Be brief. " * 300, True)],
)
def test_a_short_talk_that_is_surely_beside_the_tools_is_answered_without_them(
    led, monkeypatch, doubt, system, sees_the_tool
):
    use_weights(monkeypatch, first_call={"unrelated.bias": doubt, "missing.bias": -9, "no_order.bias": -9})
    emulator = led("pay(amount=1)")
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "How do bees fly?"}]
    assert emulator.complete(messages, tools=[pay]).text == "In words."
    last = emulator.backend.jobs[-1]
    assert ("Pay an amount" in last.prompt) == sees_the_tool
    assert "[pay" in last.grammar.without


def test_a_description_that_is_only_a_pattern_is_asked_for_with_its_name(led, monkeypatch):
    use_weights(monkeypatch, first_call={**WEIGHTS.by_question["first_call"], "missing.bias": 9})
    properties = {"due_date": {"type": "string", "description": "YYYY-MM-DD"}}
    tool = {"name": "postpone", "parameters": {"properties": properties, "required": ["due_date"]}}
    reply = led('postpone(due_date="2001-01-01")').complete("Please put that off for me", tools=[tool])
    assert reply.text == "Could you tell me this: due date (YYYY-MM-DD)?"


def test_a_tools_purpose_ends_before_its_example():
    (tool,) = Toolset([{"name": "roll", "description": "Roll dice, e.g. two of six sides. Returns their sum."}])
    assert purpose_of(tool) == "Roll dice"
