"""Whole turns on weights that were never taught to call: noise, and a base model."""

import jsonschema
import pytest

from rawcall import ContextOverflowError, Emulator, ModelError

PARAMETERS = {
    "type": "object",
    "properties": {
        "room": {"enum": ["küche", "屋根裏", "🛁"]},
        "level": {"type": "integer", "minimum": 0, "maximum": 9},
    },
    "required": ["room", "level"],
}
DIM = {"name": "dim-lamp", "description": "Dim a lamp.", "parameters": PARAMETERS}


def get_weather(city: str):
    """Get the weather in a city."""


@pytest.fixture(scope="module")
def noise(noise_model_path):
    with Emulator(noise_model_path, template="llama2", context_size=1024, aids=False) as emulator:
        yield emulator


@pytest.mark.parametrize("dialect", ["python", "json", "mistral"])
@pytest.mark.parametrize("seed", range(3))
def test_noise_writes_a_valid_call(noise, dialect, seed):
    emulator = noise.with_options(dialect=dialect)
    reply = emulator.complete("Dim it.", tools=[DIM], tool_choice="dim-lamp", temperature=1, seed=seed)
    assert (reply.finish_reason, reply.text, reply.function_call.name) == ("tool_calls", "", "dim-lamp")
    jsonschema.validate(reply.function_call.arguments, PARAMETERS)


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_noise_in_a_free_string_is_a_valid_call_or_length(noise, aids, seed):
    options = {"tools": [get_weather], "tool_choice": "required", "temperature": 1, "seed": seed, "max_tokens": 48}
    reply = noise.with_options(aids=aids).complete("Weather?", **options)
    assert reply.finish_reason == "length" or (reply.finish_reason == "tool_calls" and reply.tool_calls)
    assert not reply.text and all(isinstance(call.arguments["city"], str) for call in reply.tool_calls)


def test_the_prompt_has_one_bos_and_a_users_are_text(noise):
    prompt = noise.complete("Say <s> and </s>.", max_tokens=1).trace.prompt
    tokens = noise.backend._tokenize(prompt)
    assert (tokens[0], tokens.count(1), tokens.count(2)) == (1, 1, 0)


def test_the_context_is_never_overrun(noise):
    reply = noise.complete("word " * 950, max_tokens=5000)
    assert (reply.finish_reason, reply.usage.total_tokens) == ("length", 1024)
    with pytest.raises(ContextOverflowError):
        noise.complete("word " * 1100)


def test_a_closed_model_is_an_error_and_no_crash(noise_model_path):
    emulator = Emulator(noise_model_path)
    emulator.close()
    with pytest.raises(ModelError, match="closed"):
        emulator.complete("Hello")


def test_a_base_model_calls_and_stops_before_the_users_turn(base_model_path):
    with Emulator(base_model_path, context_size=2048) as emulator:
        messages = [{"role": "user", "content": "What is the weather in Lima?"}]
        called = emulator.complete(messages, tools=[get_weather])
        messages += [called.message, {"role": "tool", "content": "19 degrees"}]
        answer = emulator.complete(messages, tools=[get_weather], max_tokens=48)
    assert "<|im_start|>" not in called.trace.prompt
    assert called.function_call.arguments == {"city": "Lima"}
    assert (answer.finish_reason, answer.tool_calls) == ("stop", ())
    assert "19" in answer.text and "User:" not in answer.text
