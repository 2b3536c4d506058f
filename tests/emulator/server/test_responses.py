"""The Responses API, through the official SDK."""

import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

BOTH = '[get_weather(city="Paris"), get_weather(city="Berlin")]'


@pytest.fixture
def tools(weather, clock):
    return [{"type": "function", **function} for function in (weather, clock)]


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def ask(request, server):
    def ask(items, **options):
        reply = server.openai.responses.create(model="any", input=items, stream=request.param, **options)
        return list(reply)[-1].response if request.param else reply

    return ask


def cities(response):
    return [json.loads(item.arguments)["city"] for item in response.output if item.type == "function_call"]


def test_calls_and_their_outputs_lead_to_an_answer(ask, script, tools):
    model = script(f"<think>Two cities.</think>{BOTH}", "Both are sunny.")
    first = ask(model.question, tools=tools, instructions="Be brief.")
    assert [item.type for item in first.output] == ["reasoning", "function_call", "function_call"]
    assert (cities(first), first.status) == (["Paris", "Berlin"], "completed")
    assert "Be brief." in model.prompt
    outputs = [
        {"type": "function_call_output", "call_id": first.output[1].call_id, "output": "21 degrees"},
        {
            "type": "function_call_output",
            "call_id": first.output[2].call_id,
            "output": [{"type": "input_text", "text": "17 degrees"}],
        },
    ]
    second = ask([*model.messages, *first.output, *outputs], tools=tools)
    assert second.output_text == "Both are sunny."
    assert second.usage.input_tokens > first.usage.input_tokens > 0
    assert model.prompt.index("21 degrees") < model.prompt.index("17 degrees")


@pytest.mark.parametrize(
    "tool_choice",
    [
        {"type": "function", "name": "get_weather"},
        {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "get_weather"}]},
    ],
)
def test_tool_choice_and_single_calls_are_honoured(ask, script, tools, tool_choice):
    response = ask(
        script("[get_time()]", BOTH).question, tools=tools, tool_choice=tool_choice, parallel_tool_calls=False
    )
    assert cities(response) == ["Paris"]


def test_a_reply_cut_by_the_cap_is_incomplete(ask, script):
    response = ask(script("word " * 100).question, max_output_tokens=5)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")


def test_text_format_gives_a_typed_answer(server, script):
    class Reading(BaseModel):
        degrees: int

    question = script('{"degrees": "warm"}', '{"degrees": 21}').question
    assert server.openai.responses.parse(model="any", input=question, text_format=Reading).output_parsed.degrees == 21
    with server.openai.responses.stream(model="any", input=question, text_format=Reading) as stream:
        assert stream.get_final_response().output_parsed.degrees == 21


def test_events_have_the_sdks_types_and_add_up_to_the_whole_reply(server, script, tools):
    body = {"input": script(f"<think>Two cities.</think>Let me look.\n{BOTH}").question, "tools": tools}
    whole = Response.model_validate(server.http.post("/v1/responses", json=body).json())
    lines = server.http.post("/v1/responses", json={**body, "stream": True}).text.splitlines()
    read_event = TypeAdapter(ResponseStreamEvent).validate_json
    events = [read_event(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    streamed = events[-1].response
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [event.item for event in events if event.type == "response.output_item.done"] == streamed.output
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == whole.output_text
    assert [item.type for item in streamed.output] == [item.type for item in whole.output]
    assert (cities(streamed), streamed.usage) == (["Paris", "Berlin"], whole.usage)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"previous_response_id": "resp_1"}, "stateless"),
        ({"conversation": "conv_1"}, "stateless"),
        ({"background": True}, "stateless"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "stateless"),
        ({"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}}, "web_search"),
        ({"tools": [{"type": "web_search"}], "tool_choice": "required"}, "web_search"),
        ({"tools": [{"type": "function", "name": "f"}] * 2}, "duplicate"),
        ({"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "function"}]}]}, r"tools\[0\].name"),
        ({"input": [{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}]}, "text only"),
        ({"input": [{"type": "function_call", "call_id": "a"}]}, r"input\[0\].name"),
    ],
)
def test_what_cannot_be_done_is_a_400_that_says_why(server, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        server.openai.responses.create(**{"model": "any", "input": "Hello", **options})


def test_an_engine_that_dies_in_mid_stream_raises_in_the_sdk(server, script):
    model = script("It is sunny and ⏸⚡")
    events = server.openai.responses.create(model="any", input=model.question, stream=True)
    model.resume()
    with pytest.raises(openai.APIError, match="a scripted fault"):
        list(events)
