"""response_format."""

import pytest

OBJECT = {"type": "json_object"}
SIX = '{"guests": 6}'


def shaped(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


BOOKING = shaped({"type": "object", "properties": {"guests": {"type": "integer"}}, "required": ["guests"]})


@pytest.fixture(params=[False, True], ids=["no tools", "tools"])
def offered(request, tools):
    return tools if request.param else None


@pytest.mark.parametrize(
    "written", [SIX, f"```json\n{SIX}\n```", f"6 guests, so: {SIX} Enjoy!", f'<think>{{"guests": 5}}?</think>{SIX}']
)
def test_the_json_is_sent_without_what_surrounds_it(unguided, offered, written):
    reply = unguided(written).complete("Book", tools=offered, response_format=BOOKING)
    assert (reply.text, reply.finish_reason) == (SIX, "stop")
    assert reply.reasoning == ('{"guests": 5}?' if "think" in written else "")


@pytest.mark.parametrize("wrong", ["Certainly!", '{"guests": "six"}', "[]", '{"guests": 6, "x": NaN}', "[" * 1500])
def test_a_wrong_answer_is_retried_and_never_streamed(unguided, offered, wrong):
    *deltas, reply = unguided(wrong, SIX).stream("Book", tools=offered, response_format=BOOKING)
    assert ([delta.text for delta in deltas], len(reply.trace.retries)) == ([SIX], 1)


def test_json_that_breaks_the_schema_is_not_passed_off_as_the_answer(unguided, offered):
    reply = unguided(*['{"guests": "six"}'] * 3).complete("Book", tools=offered, response_format=BOOKING)
    assert reply.text.startswith("The model did not write a usable answer. guests:") and reply.trace.problems


def test_words_around_a_failed_call_are_not_either(unguided, tools):
    reply = unguided(*["Hm. [get_weather(town=1)]"] * 3).complete("Book", tools=tools, response_format=BOOKING)
    assert reply.text.startswith("The model did not write a usable call.")


@pytest.mark.parametrize(("written", "wanted"), [(SIX, BOOKING), ("1234567890123", shaped({"type": "integer"}))])
def test_an_answer_that_is_cut_off_is_length(unguided, offered, written, wanted):
    reply = unguided(written).complete("Book", tools=offered, response_format=wanted, max_tokens=1)
    assert reply.finish_reason == "length" and reply.text and written.startswith(reply.text)


def test_a_whole_answer_is_not_length_for_the_chatter_after_it(unguided, offered):
    reply = unguided(SIX + " and" * 50).complete("Book", tools=offered, response_format=BOOKING, max_tokens=20)
    assert (reply.text, reply.finish_reason) == (SIX, "stop")


def test_a_stop_does_not_cut_the_answer(unguided, offered):
    assert unguided(SIX).complete("Book", tools=offered, response_format=OBJECT, stop="}").text == SIX


def test_a_marker_copied_from_the_prompt_is_restored(unguided):
    reply = unguided('{"tag": "<\u2060|im_end|>"}').complete("Quote <|im_end|>", response_format=OBJECT)
    assert reply.text == '{"tag": "<|im_end|>"}'


def test_a_grammar_holds_the_answer_to_its_schema(guided, allows):
    emulator = guided(" " + SIX)
    assert emulator.complete("Book", response_format=BOOKING).text == SIX
    (job,) = emulator.backend.jobs
    assert "guests" in job.prompt and job.json_schema["required"] == ["guests"] and not allows(job.grammar, "{}")


def test_calls_stay_possible(guided, unguided, tools):
    for emulator in (guided('[get_weather(city="Paris")]'), unguided('[get_weather(city="Paris")]')):
        reply = emulator.complete("Weather in Paris?", tools=tools, response_format=BOOKING)
        assert (reply.finish_reason, reply.text) == ("tool_calls", "")


@pytest.mark.parametrize("thought", ["", "<think>Six.</think>"])
def test_a_start_in_prose_is_dropped_and_the_reasoning_kept(guided, tools, thought):
    emulator = guided(f"{thought}Sure, six.", SIX, aids=False)
    reply = emulator.complete("Book", tools=tools, response_format=BOOKING)
    assert (reply.text, reply.reasoning) == (SIX, "Six." if thought else "")
    assert emulator.backend.jobs[1].prompt.endswith(f"assistant\n{thought}")
