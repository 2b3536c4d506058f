"""Words that only stand in for a required value lead to a question, and not to a call."""

import pytest

from rawcall import Aids

from .weak_model import arguments, use_weights

TAG = {"type": "string", "description": "The tag on the device"}
WARRANTY = {"name": "get_warranty", "parameters": {"properties": {"tag": TAG}, "required": ["tag"]}}
DOUBTS = {r'instead: "laptop"\n$': 6}


@pytest.fixture(autouse=True)
def weights(led, monkeypatch):
    use_weights(monkeypatch, given={"bias": -1, "is_real": -3})


@pytest.mark.parametrize(("beliefs", "made"), [(DOUBTS, []), ({r'real one: "laptop"\n$': 6}, [{"tag": "laptop"}])])
def test_the_model_says_whether_the_words_are_a_real_value(led, beliefs, made):
    emulator = led('get_warranty(tag="laptop")', beliefs=beliefs)
    reply = emulator.complete("warranty of this laptop", tools=[WARRANTY])
    assert arguments(reply) == made
    assert reply.text == ("" if made else "Could you tell me this: The tag on the device?")


def test_the_user_who_insists_is_not_asked_again(led):
    turns = zip(("user", "assistant", "user"), ("warranty of laptop", "Which tag?", "it is laptop"), strict=True)
    messages = [{"role": role, "content": text} for role, text in turns]
    reply = led('get_warranty(tag="laptop")', beliefs=DOUBTS).complete(messages, tools=[WARRANTY])
    assert arguments(reply) == [{"tag": "laptop"}]


def test_a_name_from_the_system_text_is_a_real_value(led):
    messages = [{"role": "system", "content": "Tags: laptop, phone"}, {"role": "user", "content": "warranty of laptop"}]
    reply = led('get_warranty(tag="laptop")', beliefs=DOUBTS).complete(messages, tools=[WARRANTY])
    assert arguments(reply) == [{"tag": "laptop"}]


@pytest.mark.parametrize(("options", "choice"), [({"aids": Aids(whether=False)}, "auto"), ({}, "required")])
def test_a_call_that_is_not_in_question_goes_out(led, options, choice):
    emulator = led(*['get_warranty(tag="laptop")'] * 2, beliefs=DOUBTS, **options)
    reply = emulator.complete("warranty of this laptop", tools=[WARRANTY], tool_choice=choice)
    assert arguments(reply) == [{"tag": "laptop"}]
