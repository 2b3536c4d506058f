"""No endless loops: a call whose result is known is not sent again, unless asking again can help."""

import pytest

from rawcall import Emulator, ScriptedBackend

PARIS, BERLIN = '[get_weather(city="Paris")]', '[get_weather(city="Berlin")]'
SUNNY = ("Paris", "sunny")
TWICE = (SUNNY, SUNNY)


@pytest.mark.parametrize(
    ("results", "limit", "sent"),
    [
        (["sunny"], 1, False),
        (['{"sky": "clear", "error": null}'], 1, False),
        (["Error: no connection"], 1, True),
        (["Error: no connection"] * 3, 1, False),
        (["Error: no connection", "sunny"], 1, False),
        (["pending"], 1, True),
        (["pending"] * 19, 1, True),
        (["pending"] * 20, 1, False),
        (["10%", "40%"], 1, True),
        (["10%", "40%", "40%"], 1, False),
        ([f"{done}%" for done in range(30)], 1, True),
        (["sunny"], 2, True),
        (["sunny"] * 2, 2, False),
        (["sunny"] * 30, 0, True),
    ],
)
def test_a_repeat_is_sent_only_where_its_result_may_change(unguided, tools, weather_round, results, limit, sent):
    messages = weather_round(*(("Paris", result) for result in results))
    reply = unguided(PARIS, "Done.", repeat_limit=limit).complete(messages, tools=tools)
    assert (len(reply.tool_calls), reply.text) == ((1, "") if sent else (0, "Done."))


def test_a_new_user_turn_allows_the_same_call(unguided, tools, weather_round):
    messages = [*weather_round(*TWICE), {"role": "user", "content": "And the weather in Paris now?"}]
    assert unguided(PARIS).complete(messages, tools=tools).finish_reason == "tool_calls"


def test_the_model_is_told_and_moves_on(unguided, tools, calls, weather_round):
    emulator = unguided(PARIS, BERLIN)
    assert calls(emulator.complete(weather_round(*TWICE), tools=tools)) == [("get_weather", "Berlin")]
    assert 'already have the result of get_weather(city="Paris")' in emulator.backend.jobs[1].prompt


def test_the_answer_follows_the_words_that_led_up_to_a_repeat(unguided, tools, weather_round):
    reply = unguided(f"Let me look. {PARIS}", "Sunny.").complete(weather_round(*TWICE), tools=tools)
    assert reply.text == "Let me look.\n\nSunny."


@pytest.mark.parametrize("role", ["user", "system"])
def test_a_model_that_only_ever_repeats_still_ends_the_round(tools, weather_round, role):
    reply = Emulator(ScriptedBackend(lambda job: PARIS)).complete(weather_round(*TWICE, role=role), tools=tools)
    assert (reply.tool_calls, reply.finish_reason) == ((), "stop") and "repeats" in reply.text


def test_a_call_that_trimming_dropped_is_still_a_repeat(unguided, tools, weather_round):
    messages = weather_round(
        ("Paris", "sunny " * 400), ("Berlin", "wet " * 400), ("Paris", "sunny " * 400), ("Berlin", "wet " * 400)
    )
    reply = unguided(PARIS, "Done.", context_size=1500, repeat_limit=1).complete(messages, tools=tools)
    assert (reply.trace.dropped_messages, reply.text) == (6, "Done.")


def test_calls_and_results_that_a_framework_keeps_as_text_count(unguided, tools):
    messages = [
        {"role": "user", "content": "What is the weather in Paris?"},
        {"role": "assistant", "content": '{"name": "get_weather", "arguments": {"city": "Paris"}}'},
        {"role": "user", "content": "Observation:\nsunny"},
    ]
    assert unguided(PARIS, "Sunny.", repeat_limit=1).complete(messages, tools=tools).text == "Sunny."


@pytest.mark.parametrize("choice", ["get_weather", "required"])
def test_where_tool_choice_leaves_no_other_call_the_repeat_is_sent(
    guided, unguided, tools, calls, weather_round, choice
):
    for emulator in (guided(PARIS), unguided(PARIS, PARIS)):
        reply = emulator.complete(weather_round(*TWICE), tools=tools[:1], tool_choice=choice)
        assert calls(reply) == [("get_weather", "Paris")]


def test_under_a_grammar_required_turns_to_another_tool(guided, tools, calls, weather_round):
    reply = guided(PARIS, "[set_timer(minutes=5)]").complete(weather_round(*TWICE), tools=tools, tool_choice="required")
    assert calls(reply) == [("set_timer", 5)]


@pytest.mark.parametrize("parameters", [360_000_000, 8_000_000_000])
def test_under_a_grammar_the_model_goes_on_past_a_repeat(guided, tools, calls, weather_round, parameters):
    emulator = guided('[get_weather(city="Paris"),', ' get_weather(city="Berlin")]', parameters=parameters)
    assert calls(emulator.complete(weather_round(*TWICE), tools=tools)) == [("get_weather", "Berlin")]


def test_under_a_grammar_a_stubborn_repeat_is_masked(guided, tools, allows, weather_round):
    emulator = guided(PARIS, PARIS, "Sunny.")
    assert emulator.complete(weather_round(*TWICE), tools=tools).text == "Sunny."
    assert not allows(emulator.backend.jobs[-1].grammar, PARIS)


def test_a_repeat_in_another_format_does_not_end_the_calls(guided, tools, calls, weather_round):
    emulator = guided(*(f'{{"action": "get_weather", "city": "{city}"}}' for city in ("Paris", "Berlin")))
    assert calls(emulator.complete(weather_round(*TWICE), tools=tools)) == [("get_weather", "Berlin")]


@pytest.mark.parametrize("limit", [1, 2])
def test_a_call_may_be_made_again_once_something_else_has_happened(unguided, tools, weather_round, limit):
    messages = weather_round(SUNNY, ("Rome", "hot"), SUNNY, ("Oslo", "cold"))
    assert unguided(PARIS, repeat_limit=limit).complete(messages, tools=tools).finish_reason == "tool_calls"


def test_a_cycle_that_brings_nothing_new_is_stopped(unguided, tools, weather_round):
    reply = unguided(PARIS, "Done.").complete(weather_round(*[SUNNY, ("Rome", "hot")] * 3), tools=tools)
    assert (reply.text, reply.outcome.cause) == ("Done.", "repeat")


def test_polling_needs_no_word_that_says_so(unguided, tools, weather_round):
    results = []
    for result in ["en cours 1", "en cours 2", "en cours 3", "fini"]:
        messages = weather_round(*(("Paris", seen) for seen in results))
        assert unguided(PARIS).complete(messages, tools=tools).tool_calls
        results.append(result)
