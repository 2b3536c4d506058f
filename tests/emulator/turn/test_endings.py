"""Stop strings, max_tokens and the end of the context."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall.turn.stops import StopFilter
from rawcall_templates.dialects import DIALECTS

PARIS = '[get_weather(city="Paris")]'


@pytest.fixture(params=["guided", "unguided"])
def either(request):
    return request.getfixturevalue(request.param)


@given(st.lists(st.text("ab\n", max_size=4)), st.text("ab\n", min_size=1, max_size=4))
def test_a_stop_is_found_however_the_text_is_cut(pieces, stop):
    stops, text = StopFilter([stop]), "".join(pieces)
    assert "".join(map(stops.feed, pieces)) + stops.flush() == text.partition(stop)[0]
    assert stops.met == (stop if stop in text else None)


@pytest.mark.parametrize(
    ("stop", "text", "met"),
    [
        ("two", "One, ", "two"),
        (["three", "e, t"], "On", "e, t"),
        ("three, four", "One, two, three", None),
        ("One", "", "One"),
        ("<tool_response>", "One, two, three", "<tool_response>"),
    ],
)
def test_prose_ends_before_the_callers_stop(either, stop, text, met):
    reply = either("One, two, three<tool_response>").complete("Count", stop=stop)
    assert (reply.text, reply.finish_reason, reply.trace.stop_sequence) == (text, "stop", met)


@pytest.mark.parametrize("choice", ["auto", "required"])
def test_a_stop_never_cuts_a_calls_arguments(either, tools, calls, choice):
    reply = either(PARIS).complete("Weather in Paris?", tools=tools, tool_choice=choice, stop=["Par", '"', "("])
    assert (calls(reply), reply.finish_reason) == ([("get_weather", "Paris")], "tool_calls")


@pytest.mark.parametrize(
    ("template", "invented"), [("chatml", "<|im_start|>user"), ("llama2", " [INST]"), ("plain", "\nUser:")]
)
def test_the_model_does_not_go_on_to_the_users_turn(either, template, invented):
    reply = either(f"Hello.{invented} and so on and on", template=template).complete("Hi")
    assert reply.text == "Hello." and "on and on" not in reply.trace.raw_output


def test_prose_that_is_cut_off_is_length(either):
    reply = either("one two three four").complete("Count", max_tokens=2)
    assert (reply.text, reply.finish_reason, reply.usage.completion_tokens) == ("one two", "length", 2)


def test_prose_that_just_fits_is_not(either):
    assert either("one two").complete("Count", max_tokens=2).finish_reason == "stop"


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("choice", ["get_lots", "auto"])
def test_wherever_a_call_is_cut_it_is_sent_whole_or_not_at_all(either, dialect, choice):
    def get_lots(label: str, sizes: list[int] = (), count: int = 0): ...

    arguments = {"label": "a), b]", "sizes": [1, 22], "count": 1234567890123}
    spelling = DIALECTS[dialect]
    written = spelling.enclose([spelling.spell_call("get_lots", arguments)]).replace("][", "] [")
    endings = set()
    for max_tokens in range(1, 50):
        emulator = either(written, written, dialect=dialect)
        reply = emulator.complete(f"Get lots: {arguments}", tools=[get_lots], tool_choice=choice, max_tokens=max_tokens)
        assert [call.arguments for call in reply.tool_calls] in ([], [arguments]), max_tokens
        assert reply.tool_calls or reply.finish_reason == "length", max_tokens
        assert 0 < reply.usage.completion_tokens <= max_tokens
        endings.add(reply.finish_reason)
    assert endings == {"length", "tool_calls"}


def test_the_calls_before_a_cut_are_sent_with_length(guided, unguided, tools, calls):
    tagged = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "%s"}}\n</tool_call>'
    first, second = tagged % "Paris", tagged % ("Berlin " * 50)
    for emulator in (unguided(f"{first}\n{second}"), guided(f"{first}\n<tool_call>", second[11:], dialect="json")):
        reply = emulator.complete("Weather in Paris and Berlin?", tools=tools, max_tokens=60)
        assert (calls(reply), reply.finish_reason) == ([("get_weather", "Paris")], "length")


def test_a_cut_in_a_call_that_would_not_have_been_sent_is_not_length(unguided, tools):
    emulator = unguided(f'{PARIS}\n[get_weather(city="{"Berlin " * 50}")]')
    reply = emulator.complete("Weather in Paris?", tools=tools, parallel_tool_calls=False, max_tokens=30)
    assert (len(reply.tool_calls), reply.finish_reason) == (1, "tool_calls")


def test_a_discarded_attempt_costs_only_the_words_that_it_sent(unguided, tools):
    emulator = unguided("Let me look [get_weather(town=1)]", "word " * 50)
    reply = emulator.complete("Weather?", tools=tools, max_tokens=20)
    assert (reply.finish_reason, reply.usage.completion_tokens) == ("length", 20)
    assert 18 <= len(reply.text.split()) <= 20


def test_a_reply_ends_with_the_context(either):
    reply = either("word " * 500, context_size=100).complete("Talk")
    assert (reply.finish_reason, reply.usage.total_tokens) == ("length", 100)


def test_a_repeat_left_in_the_draft_counts_against_the_context(guided, tools, weather_round):
    steps = '[get_weather(city="Paris"),', ' get_weather(city="Berlin")]'
    emulator = guided(*steps, context_size=1200)
    emulator.complete(weather_round(*[("Paris", "sunny")] * 2), tools=tools)
    backend = emulator.backend
    assert [backend.count_tokens(job.prompt) + job.max_tokens for job in backend.jobs] == [1200] * 3
