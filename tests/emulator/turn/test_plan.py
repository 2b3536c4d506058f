"""Fitting a conversation into the context."""

import pytest

from rawcall import ContextOverflowError

SYSTEM = {"role": "system", "content": "Always be brief."}


@pytest.fixture
def history(weather_round):
    def build(rounds):
        messages = [SYSTEM]
        for number in range(rounds):
            messages += weather_round((f"city{number}x", f"result{number}x"), request=f"Weather, request{number}x?")
            messages.append({"role": "assistant", "content": f"answer{number}x"})
        return [*messages, {"role": "user", "content": "And tomorrow?"}]

    return build


@pytest.mark.parametrize("context_size", [400, 700, 1000, 2000])
def test_the_oldest_whole_exchanges_go_first(unguided, tools, history, context_size):
    emulator = unguided("Fine.", context_size=context_size)
    reply = emulator.complete(history(40), tools=tools)
    prompt, (dropped, odd) = reply.trace.prompt, divmod(reply.trace.dropped_messages, 4)
    assert dropped and not odd
    for part in ("request", "city", "result", "answer"):
        assert [number for number in range(40) if f"{part}{number}x" in prompt] == list(range(dropped, 40))
    assert all(text in prompt for text in ("Always be brief.", "Get the weather in a city.", "And tomorrow?"))
    assert reply.usage.prompt_tokens + emulator.backend.jobs[0].max_tokens <= context_size


def test_a_history_that_fits_is_left_alone(unguided, tools, history):
    trace = unguided("Fine.").complete(history(3), tools=tools).trace
    assert trace.dropped_messages == 0 and "request0x" in trace.prompt


def test_a_long_round_keeps_its_request_and_its_latest_results(unguided, tools, weather_round):
    messages = weather_round(*((f"city{number}x", f"result{number}x" + " wet" * 100) for number in range(20)))
    prompt = unguided("Fine.", context_size=1000).complete(messages, tools=tools).trace.prompt
    assert "Paris and Berlin?" in prompt and "result19x" in prompt and "result0x" not in prompt
    assert all((f"city{number}x" in prompt) == (f"result{number}x" in prompt) for number in range(20))


def test_an_opening_by_the_assistant_can_go_too(unguided):
    messages = [{"role": "assistant", "content": "hello " * 500}, {"role": "user", "content": "Hi"}]
    assert unguided("Fine.", context_size=200).complete(messages).trace.dropped_messages == 1


def test_thousands_of_messages_are_trimmed_with_few_measurements(unguided, tools, history, monkeypatch):
    emulator, measured = unguided("Fine."), []
    count = emulator.backend.count_tokens
    monkeypatch.setattr(emulator.backend, "count_tokens", lambda text: measured.append(text) or count(text))
    assert emulator.complete(history(1250), tools=tools).trace.dropped_messages > 4500
    assert len(measured) < 20


def test_a_prompt_that_surely_fits_is_not_counted_in_advance(unguided, tools, monkeypatch):
    emulator, measured = unguided("Hello.", context_size=32_000), []
    count = emulator.backend.count_tokens
    monkeypatch.setattr(emulator.backend, "count_tokens", lambda text: measured.append(text) or count(text))
    stream = emulator.stream("Hi", tools=tools, max_tokens=1000)
    assert not measured
    *_, reply = stream
    assert reply.usage.prompt_tokens == count(reply.trace.prompt)


def test_what_cannot_fit_is_an_error_before_any_event(unguided):
    with pytest.raises(ContextOverflowError, match=r"takes \d+ tokens and the context holds 100"):
        unguided(context_size=100).stream("word " * 200)


def test_trimming_can_be_refused(unguided, tools, history):
    with pytest.raises(ContextOverflowError):
        unguided(context_size=1000, trim_history=False).complete(history(40), tools=tools)


def test_a_note_that_would_crowd_out_the_retry_is_left_out(unguided, tools):
    bad, good = "[get_weather(town=1)]", '[get_weather(city="Paris")]'
    needed = unguided(good).complete("Weather in Paris?", tools=tools, max_tokens=20).usage.prompt_tokens
    for spare in range(20, 80, 3):
        emulator = unguided(bad, good, context_size=needed + spare)
        assert emulator.complete("Weather in Paris?", tools=tools, max_tokens=20).finish_reason == "tool_calls"


def test_a_later_prompt_extends_an_earlier_one(unguided, tools, history):
    earlier, later = (unguided("Fine.").complete(history(2)[:end], tools=tools).trace.prompt for end in (2, 8))
    assert later.startswith(earlier)


def numbered_tools(count):
    named = [{"name": f"tool_{number}", "description": "Does a thing with other things."} for number in range(count)]
    return [*named, {"name": "feed_goldfish", "description": "Feed the goldfish."}]


def test_a_model_that_is_not_led_sees_every_tool_in_the_clients_order(unguided):
    tools = numbered_tools(60)
    trace = unguided("Fine.").complete("Feed the goldfish", tools=tools).trace
    assert trace.shown_tools == tuple(tool["name"] for tool in tools) and not trace.notes


def test_where_they_do_not_fit_it_sees_the_best_that_do(unguided):
    trace = unguided("Fine.", context_size=800).complete("Feed the goldfish", tools=numbered_tools(200)).trace
    assert 10 < len(trace.shown_tools) < 200 and trace.shown_tools[-1] == "feed_goldfish" and "fit" in trace.notes[0]


def test_a_prompt_is_counted_whether_it_fits_or_not(unguided, tools):
    emulator = unguided("Fine.", context_size=1500)
    assert emulator.count_tokens("Hi", tools=tools) == emulator.complete("Hi", tools=tools).usage.prompt_tokens
    assert emulator.count_tokens("word " * 2000) > 2000
