"""A backend that obeys a grammar: free prose until a call opens, then one call a job."""

import pytest

from rawcall_templates.dialects import DIALECTS

SMALL = 360_000_000
ASK = "What is the weather in Paris and Berlin?"
PARIS = '[get_weather(city="Paris")]'
BOTH = [("get_weather", "Paris"), ("get_weather", "Berlin")]
ACTIONS = '{"action": "get_weather", "city": "Paris"}\n{"action": "get_weather", "city": "Berlin"}'
# `not` is beyond the grammar, and left to validation.
PICK = {
    "name": "pick",
    "description": "Pick a number.",
    "parameters": {"properties": {"number": {"type": "integer", "not": {"const": 13}}}, "required": ["number"]},
}
each_size = pytest.mark.parametrize("parameters", [SMALL, 8_000_000_000, None])


def two_steps(dialect):
    paris, berlin = (dialect.spell_call("get_weather", {"city": city}) for city in ("Paris", "Berlin"))
    link = dialect.separator.rstrip()
    opener = dialect.opener.replace("][", "] [")
    return opener + paris + link, dialect.separator[len(link) :] + berlin + dialect.closer


@each_size
@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_each_call_is_a_job_that_continues_the_one_before(guided, tools, calls, parameters, dialect, choice):
    emulator = guided(*two_steps(DIALECTS[dialect]), parameters=parameters, dialect=dialect)
    reply = emulator.complete(ASK, tools=tools, tool_choice=choice)
    first, second = emulator.backend.jobs
    assert (calls(reply), reply.text, reply.finish_reason) == (BOTH, "", "tool_calls")
    assert first.grammar and second.grammar and '"Paris"' in second.prompt.removeprefix(first.prompt)


@each_size
def test_a_greeting_is_answered_in_prose(guided, tools, parameters):
    reply = guided("Hello there.", parameters=parameters).complete("Hello!", tools=tools)
    assert (reply.text, reply.tool_calls, reply.finish_reason) == ("Hello there.", (), "stop")


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_prose_is_free_until_a_call_opens(guided, tools, calls, aids, dialect):
    first, second = two_steps(DIALECTS[dialect])
    emulator = guided(f"Let me look. {first} and nonsense", first, second, aids=aids, dialect=dialect)
    reply = emulator.complete(ASK, tools=tools)
    free, masked, _ = emulator.backend.jobs
    assert (reply.text, calls(reply)) == ("Let me look.", BOTH)
    assert free.grammar is None and masked.prompt == free.prompt + "Let me look. "
    assert "Paris" not in reply.trace.outputs[0]


@pytest.mark.parametrize(
    "prose",
    [
        "See [1] and items[len(items)].",
        f"You could send {ACTIONS} yourself.",
        f"{ACTIONS} is what to send.",
        'It would be <tool_call>{"name": "get_weather", "arguments": {}}</tool_call> there.',
    ],
)
def test_brackets_and_other_formats_amid_prose_stay_prose(guided, tools, prose):
    reply = guided(prose).complete(ASK, tools=tools)
    assert (reply.text, reply.tool_calls) == (prose, ())


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize("dialect", ["python", "json"])
def test_a_reply_made_solely_of_calls_in_another_format_is_those_calls(guided, tools, calls, aids, dialect):
    reply = guided(ACTIONS, aids=aids, dialect=dialect).complete(ASK, tools=tools)
    assert (calls(reply), reply.text) == (BOTH, "")


def test_such_a_reply_with_a_bad_call_is_written_again_under_the_grammar(guided, tools, calls):
    emulator = guided(ACTIONS.replace('"city": "Berlin"', '"town": 1'), *two_steps(DIALECTS["python"]))
    assert calls(emulator.complete(ASK, tools=tools)) == BOTH


def test_a_wrong_name_at_the_start_is_written_again_under_the_grammar(guided, tools, calls):
    reply = guided('[weather(city="Paris")]', PARIS, aids=False).complete(ASK, tools=tools)
    assert (calls(reply), reply.text) == ([("get_weather", "Paris")], "")


@pytest.mark.parametrize("choice", ["get_weather", "required"])
def test_one_call_is_written_where_one_is_wanted(guided, tools, calls, choice):
    emulator = guided('[get_weather(city="Paris"),')
    reply = emulator.complete(ASK, tools=tools, tool_choice=choice, parallel_tool_calls=False)
    assert (calls(reply), reply.finish_reason) == ([("get_weather", "Paris")], "tool_calls")


def test_the_grammar_holds_only_the_allowed_tools(guided, tools, allows):
    emulator = guided("[set_timer(minutes=5)]")
    emulator.complete(ASK, tools=tools, tool_choice="set_timer")
    assert not allows(emulator.backend.jobs[0].grammar, PARIS)


def test_under_none_the_grammar_masks_calls_that_the_history_shows(guided, tools, allows, weather_round):
    emulator = guided("Sunny.")
    assert emulator.complete(weather_round(("Paris", "sunny")), tools=tools, tool_choice="none").text == "Sunny."
    assert not allows(emulator.backend.jobs[0].grammar, f"Next: {PARIS}")


def test_what_the_grammar_cannot_express_is_validated_and_retried(guided, tools, calls, allows):
    emulator = guided("[pick(number=13)]", "[pick(number=12)]")
    reply = emulator.complete("Pick a number", tools=[PICK, *tools], tool_choice="required")
    retry = emulator.backend.jobs[1]
    assert calls(reply) == [("pick", 12)] and reply.trace.problems[0] in retry.prompt
    assert not allows(retry.grammar, '[pick(number="x")]') and not allows(retry.grammar, "[set_timer()]")


def test_that_retry_is_bounded(guided):
    reply = guided(*["[pick(number=13)]"] * 3).complete("Pick a number", tools=[PICK], tool_choice="required")
    assert not reply.tool_calls and "did not write a usable call" in reply.text


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_a_model_whose_template_opens_its_reasoning_thinks_first(guided, tools, calls, tmp_path, aids, choice):
    template = tmp_path / "thinker.jinja"
    template.write_text("{% for m in messages %}<|{{ m.role }}|>{{ m.content }}\n{% endfor %}<|assistant|><think>\n")
    opening = [PARIS] if choice == "auto" and not aids else []
    emulator = guided(
        "Not [set_timer(minutes=1)].</think> dropped", *opening, "\n" + PARIS, template=template, aids=aids
    )
    reply = emulator.complete(ASK, tools=tools, tool_choice=choice)
    assert (reply.reasoning, reply.text) == ("Not [set_timer(minutes=1)].", "")
    assert calls(reply) == [("get_weather", "Paris")]


@pytest.mark.parametrize("model", [{}, {"parameters": SMALL, "markers": ["<think>"]}])
def test_a_model_that_wants_to_think_does_so_before_it_is_weighed(guided, tools, calls, model):
    emulator = guided("<think>Paris first.</think>", "\n" + PARIS, **model)
    reply = emulator.complete("What is the weather in Paris?", tools=tools)
    assert (reply.reasoning, calls(reply)) == ("Paris first.", [("get_weather", "Paris")])
    assert emulator.backend.jobs[1].prompt.endswith("<think>Paris first.</think>")


@pytest.mark.parametrize(("request_", "looks"), [("What is the weather in Paris?", 0), ("Is Paris wet?", 1)])
def test_a_small_models_inclination_is_asked_only_in_a_close_case(guided, tools, calls, request_, looks):
    emulator = guided(PARIS, parameters=SMALL)
    assert calls(emulator.complete(request_, tools=tools[:1])) == [("get_weather", "Paris")]
    assert emulator.backend.looks == looks


def test_a_call_straight_after_free_reasoning_is_masked_too(guided, tools, calls):
    emulator = guided('<think>Paris first.</think>\n\n[get_weather(city="Rome")]', PARIS, aids=False)
    reply = emulator.complete(ASK, tools=tools)
    assert (reply.reasoning, calls(reply)) == ("Paris first.", [("get_weather", "Paris")])


def test_reasoning_that_runs_out_is_length(guided, tools):
    reply = guided("<think>" + "hm " * 50).complete(ASK, tools=tools, max_tokens=20)
    assert (reply.finish_reason, reply.text, reply.usage.completion_tokens) == ("length", "", 20)
    assert reply.reasoning.startswith("hm hm")


def test_an_invented_result_is_not_left_for_the_retry_to_continue(guided):
    emulator = guided("<tool_response>sunny", "Hello.")
    assert emulator.complete("Hi").text == "Hello."
    assert emulator.backend.jobs[1].prompt.endswith("assistant\n")


def test_a_small_model_is_asked_for_the_call_that_the_request_still_needs(guided, tools, calls):
    emulator = guided(PARIS, ' get_weather(city="Berlin")]', parameters=SMALL)
    assert calls(emulator.complete(ASK, tools=tools)) == BOTH


def test_a_small_model_drafts_a_text_from_nowhere_again(guided, tools, calls, allows):
    emulator = guided(PARIS, '[get_weather(city="old town")]', parameters=SMALL, logprob=-1.0)
    reply = emulator.complete("What is the weather in the old town?", tools=tools[:1])
    assert calls(reply) == [("get_weather", "old town")] and reply.trace.decisions[0].action == "amend"
    assert not allows(emulator.backend.jobs[1].grammar, PARIS)


@pytest.mark.parametrize(
    ("request_", "written", "sent"),
    [
        ("What is the weather?", " city? I guess it is Paris.", "What is the city?"),
        ("Wie ist das weather?", "In welcher Stadt?", "In welcher Stadt?"),
    ],
)
def test_a_small_models_question_is_begun_for_it_in_english_only(guided, tools, request_, written, sent):
    reply = guided(PARIS, written, parameters=SMALL).complete(request_, tools=tools[:1])
    assert (reply.text, reply.tool_calls, reply.finish_reason) == (sent, (), "stop")


def test_a_small_model_that_repeats_itself_is_stopped_and_tries_again(guided, tools, calls):
    emulator = guided(f'[get_weather(city="Paris{", la" * 200}")]', PARIS, parameters=SMALL)
    reply = emulator.complete("What is the weather in Paris?", tools=tools)
    assert calls(reply) == [("get_weather", "Paris")] and reply.trace.outputs[0].count("la") < 100


@pytest.mark.parametrize(("parameters", "asked"), [(SMALL, ", la" * 200), (8_000_000_000, "")])
def test_a_repetition_that_was_asked_for_or_is_a_larger_models_stands(guided, tools, calls, parameters, asked):
    emulator = guided(f'[get_weather(city="Paris{", la" * 200}")]', parameters=parameters)
    reply = emulator.complete(f"What is the weather in Paris{asked}?", tools=tools[:1], tool_choice="required")
    assert calls(reply) == [("get_weather", "Paris" + ", la" * 200)]


def test_a_larger_model_is_taken_at_its_word(guided, tools, calls):
    assert calls(guided(PARIS).complete(ASK, tools=tools)) == [("get_weather", "Paris")]


def test_a_small_models_baseless_draft_is_withheld_and_not_counted(guided, tools):
    emulator = guided('[get_weather(city="London")]', "Blue.", parameters=SMALL)
    reply = emulator.complete("Explain why poets like the colour blue.", tools=tools[:1])
    assert (reply.text, reply.tool_calls, reply.usage.completion_tokens) == ("Blue.", (), 2)
    assert "London" in reply.trace.raw_output and "withhold" in [decision.action for decision in reply.trace.decisions]


@pytest.mark.parametrize(
    "written", ['Sure! [get_weather(city="Paris")]', '{"name": "get_weather", "arguments": {"city": "Paris"}}']
)
def test_a_valid_call_from_an_engine_that_ignores_the_grammar_is_taken(guided, tools, calls, written):
    reply = guided(written, obeys=False).complete(ASK, tools=tools, tool_choice="required")
    assert (calls(reply), reply.text) == ([("get_weather", "Paris")], "")


@pytest.mark.parametrize("written", ["No.", "", "[get_weather(town=1)]", "[launch()]"])
def test_nothing_else_from_such_an_engine_is(guided, tools, written):
    reply = guided(*[written] * 3, obeys=False).complete(ASK, tools=tools, tool_choice="required")
    assert (reply.tool_calls, reply.finish_reason) == ((), "stop") and "usable call" in reply.text
