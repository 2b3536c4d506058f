"""Chat Completions, through the official SDK."""

import json

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic import BaseModel

PARIS = '[get_weather(city="Paris")]'
BERLIN = '[get_weather(city="Berlin")]'
BOTH = '[get_weather(city="Paris"), get_weather(city="Berlin")]'
TIME = "[get_time()]"


class Reading(BaseModel):
    city: str
    degrees: int


@pytest.fixture
def tools(weather, clock):
    return [{"type": "function", "function": function} for function in (weather, clock)]


@pytest.fixture(params=["whole", "streamed"])
def ask(request, server):
    """The one choice of a reply, fetched whole or put together by the SDK from a stream."""

    def whole(messages, **options):
        return server.openai.chat.completions.create(model="any/name", messages=messages, **options).choices[0]

    def streamed(messages, **options):
        with server.openai.chat.completions.stream(model="any/name", messages=messages, **options) as stream:
            return stream.until_done().current_completion_snapshot.choices[0]

    return {"whole": whole, "streamed": streamed}[request.param]


def calls(choice):
    return [(call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or ()]


def cities(choice):
    return [arguments["city"] for _, arguments in calls(choice)]


def answered(choice, result="21 degrees"):
    ids = [call.id for call in choice.message.tool_calls]
    return [choice.message, *({"role": "tool", "tool_call_id": id_, "content": result} for id_ in ids)]


@pytest.mark.parametrize("text", ["It is sunny.", "Ünïcode 🌦 and\u2028data: [DONE]\n\nmore"])
def test_prose_arrives_unchanged(ask, script, text):
    choice = ask(script(text).messages)
    assert (choice.message.role, choice.message.content, choice.finish_reason) == ("assistant", text, "stop")
    assert choice.message.tool_calls is None


def test_parallel_calls_have_ids_that_sort_in_call_order(ask, script, tools):
    choice = ask(script(BOTH).messages, tools=tools)
    assert (cities(choice), choice.message.content, choice.finish_reason) == (["Paris", "Berlin"], None, "tool_calls")
    first, second = choice.message.tool_calls
    assert first.id < second.id


def test_a_call_without_arguments_has_an_empty_object(ask, script, tools):
    assert ask(script(TIME).messages, tools=tools).message.tool_calls[0].function.arguments == "{}"


def test_reasoning_is_kept_apart(ask, script):
    message = ask(script("<think>Easy.</think>Sunny.").messages).message
    assert (message.reasoning_content, message.content) == ("Easy.", "Sunny.")


def test_parallel_calls_can_be_turned_off(ask, script, tools):
    assert cities(ask(script(BOTH).messages, tools=tools, parallel_tool_calls=False)) == ["Paris"]


def test_nothing_is_a_call_under_tool_choice_none(ask, script, tools):
    choice = ask(script(PARIS, "Sunny.").messages, tools=tools, tool_choice="none")
    assert (calls(choice), choice.finish_reason) == ([], "stop")


@pytest.mark.parametrize(
    ("tool_choice", "first_draft"),
    [
        ("required", "I would rather chat."),
        ({"type": "function", "function": {"name": "get_weather"}}, TIME),
        (
            {
                "type": "allowed_tools",
                "allowed_tools": {
                    "mode": "required",
                    "tools": [{"type": "function", "function": {"name": "get_weather"}}],
                },
            },
            TIME,
        ),
    ],
)
def test_tool_choice_overrules_the_first_draft(ask, script, tools, tool_choice, first_draft):
    choice = ask(script(first_draft, PARIS).messages, tools=tools, tool_choice=tool_choice)
    assert (calls(choice), choice.message.content) == ([("get_weather", {"city": "Paris"})], None)


@pytest.mark.parametrize("text", ["Sunny.", ""])
def test_stop_ends_prose(ask, script, text):
    assert ask(script(f"{text}END And more.").messages, stop="END").message.content == text


def test_stop_never_cuts_arguments(ask, script, tools):
    assert cities(ask(script(PARIS).messages, tools=tools, stop=["ari", ")"])) == ["Paris"]


@pytest.mark.parametrize("cap", ["max_tokens", "max_completion_tokens"])
def test_a_call_cut_off_by_the_cap_is_not_sent(ask, script, tools, cap):
    choice = ask(script(f'[get_weather(city="{"very " * 100}far")]').messages, tools=tools, **{cap: 12})
    assert (calls(choice), choice.finish_reason) == ([], "length")


@pytest.mark.parametrize("output", ["[get_weather(city=", "[nope(a=1)]", '<tool_call>{"name": 5}</tool_call>', "\0"])
def test_bad_model_output_is_a_reply_without_calls(ask, script, tools, output):
    choice = ask(script(output).messages, tools=tools)
    assert (calls(choice), choice.finish_reason) == ([], "stop")


def test_a_model_that_repeats_itself_is_moved_on(ask, script, tools):
    messages = script(PARIS, PARIS, PARIS, BERLIN, BERLIN, BERLIN, "Both are sunny.").messages
    called = []
    while (choice := ask(messages, tools=tools)).message.tool_calls:
        called += cities(choice)
        messages += answered(choice)
    assert (called, choice.message.content) == (["Paris", "Paris", "Berlin", "Berlin"], "Both are sunny.")


def test_a_call_may_be_repeated_after_an_error_or_a_new_user_turn(ask, script, tools):
    messages = script(PARIS).messages
    first = ask(messages, tools=tools)
    assert cities(ask([*messages, *answered(first, "Error: busy")], tools=tools)) == ["Paris"]
    assert cities(ask([*messages, *answered(first), {"role": "user", "content": "Again?"}], tools=tools)) == ["Paris"]


def test_a_repeat_is_sent_where_tool_choice_leaves_nothing_else(ask, script, tools):
    messages = script(TIME).messages
    options = {"tools": tools, "tool_choice": {"type": "function", "function": {"name": "get_time"}}}
    assert calls(ask([*messages, *answered(ask(messages, **options))], **options)) == [("get_time", {})]


def test_json_object_gives_json(ask, script):
    choice = ask(script("No JSON here.", '{"sky": "clear"}').messages, response_format={"type": "json_object"})
    assert json.loads(choice.message.content) == {"sky": "clear"}


def test_parse_allows_calls_and_then_shapes_the_answer(server, script):
    class City(BaseModel):
        city: str

    messages = script(PARIS, '{"city": "Paris"}', '{"city": "Paris", "degrees": 21}').messages
    tools = [openai.pydantic_function_tool(City, name="get_weather")]
    options = {"model": "any", "tools": tools, "response_format": Reading}
    first = server.openai.chat.completions.parse(messages=messages, **options).choices[0]
    assert first.message.tool_calls[0].function.parsed_arguments == City(city="Paris")
    second = server.openai.chat.completions.parse(messages=[*messages, *answered(first)], **options).choices[0]
    assert second.message.parsed == Reading(city="Paris", degrees=21)


def test_legacy_functions_make_one_call_a_turn(ask, script, weather):
    model = script(BOTH, "Sunny.")
    choice = ask(model.messages, functions=[weather], function_call={"name": "get_weather"})
    call = choice.message.function_call
    assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Paris"})
    assert (choice.finish_reason, choice.message.tool_calls) == ("function_call", None)
    result = {"role": "function", "name": "get_weather", "content": "21 degrees"}
    assert ask([*model.messages, choice.message, result], functions=[weather]).message.content == "Sunny."
    assert "21 degrees" in model.prompt


def test_the_stream_has_the_types_and_the_usage_of_the_whole_reply(server, script, tools):
    model = script(BOTH)
    whole = ChatCompletion.model_validate(server.chat(model, tools=tools).json())
    text = server.chat(model, tools=tools, stream=True, stream_options={"include_usage": True}).text
    *frames, last = (line.removeprefix("data: ") for line in text.splitlines() if line.startswith("data: "))
    chunks = [ChatCompletionChunk.model_validate_json(frame) for frame in frames]
    assert last == "[DONE]"
    assert len({(chunk.id, chunk.created) for chunk in chunks}) == 1
    assert (chunks[-1].choices, chunks[-1].usage) == ([], whole.usage)
    assert whole.usage.total_tokens == whole.usage.prompt_tokens + whole.usage.completion_tokens > 0


def test_prose_is_streamed_before_the_model_has_finished(server, script, tools):
    model = script("It is sunny in both cities ⏸today.")
    text = ""
    for chunk in server.openai.chat.completions.create(model="any", messages=model.messages, tools=tools, stream=True):
        text += chunk.choices[0].delta.content or ""
        if "sunny" in text:
            model.resume()
    assert text == "It is sunny in both cities today."


def test_sampling_defaults_suit_tool_calls_and_can_be_changed(server, script):
    model = script("Sunny.")
    server.chat(model, temperature=None, max_tokens=None)
    assert model.sampling[:3] == (0, 1, None) and model.sampling[3] > 8000  # the rest of the context
    server.chat(model, temperature=0.5, top_p=0.9, seed=7, max_tokens=50)
    assert model.sampling == (0.5, 0.9, 7, 50)


def test_harmless_fields_are_ignored(server, script):
    fields = {"user": "u", "store": False, "n": 1, "logprobs": False, "frequency_penalty": 0.1, "new": {"a": 1}}
    assert server.chat(script("Sunny."), tools=[], **fields).json()["choices"][0]["message"]["content"] == "Sunny."


def test_the_listed_model_has_no_slash_and_any_name_finds_it(server):
    [model] = server.openai.models.list()
    assert "/" not in model.id
    assert server.openai.models.retrieve("some/other").id == model.id
