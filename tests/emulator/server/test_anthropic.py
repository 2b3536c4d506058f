"""Anthropic's Messages API, through the official SDK."""

import anthropic
import pytest
from pydantic import BaseModel

BOTH = '[get_weather(city="Paris"), get_weather(city="Berlin")]'
REQUIRED = {"model": "any", "max_tokens": 200}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ""}}


@pytest.fixture
def tools(weather):
    return [
        {"name": "get_weather", "description": weather["description"], "input_schema": weather["parameters"]},
        {"name": "get_time", "input_schema": {"type": "object"}},
    ]


@pytest.fixture(params=["whole", "streamed"])
def ask(request, server):
    def whole(messages, **options):
        return server.anthropic.messages.create(messages=messages, **REQUIRED | options)

    def streamed(messages, **options):
        with server.anthropic.messages.stream(messages=messages, **REQUIRED | options) as stream:
            return stream.get_final_message()

    return {"whole": whole, "streamed": streamed}[request.param]


def cities(message):
    return [block.input["city"] for block in message.content if block.type == "tool_use"]


def test_tool_use_and_tool_results_lead_to_an_answer(ask, script, tools):
    model = script(f"<think>Two cities.</think>Let me look.\n{BOTH}", "Paris is sunny.")
    first = ask(model.messages, tools=tools, system=[{"type": "text", "text": "Be brief."}])
    assert [block.type for block in first.content] == ["thinking", "text", "tool_use", "tool_use"]
    assert (cities(first), first.stop_reason) == (["Paris", "Berlin"], "tool_use")
    assert "Be brief." in model.prompt
    results = [
        {
            "type": "tool_result",
            "tool_use_id": first.content[2].id,
            "content": [{"type": "text", "text": "21 degrees"}],
        },
        {"type": "tool_result", "tool_use_id": first.content[3].id, "content": "no station", "is_error": True},
    ]
    history = [*model.messages, {"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
    second = ask(history, tools=tools)
    assert (second.content[0].text, second.stop_reason) == ("Paris is sunny.", "end_turn")
    assert second.usage.input_tokens > first.usage.input_tokens > 0
    assert model.prompt.index("21 degrees") < model.prompt.index("Error: no station")


@pytest.mark.parametrize(
    ("tool_choice", "first_draft", "expected"),
    [
        ({"type": "any"}, "I would rather chat.", ["Paris", "Berlin"]),
        ({"type": "tool", "name": "get_weather"}, "[get_time()]", ["Paris"]),
        ({"type": "auto", "disable_parallel_tool_use": True}, BOTH, ["Paris"]),
        ({"type": "none"}, BOTH, []),
    ],
)
def test_tool_choice_is_honoured(ask, script, tools, tool_choice, first_draft, expected):
    assert cities(ask(script(first_draft, BOTH).messages, tools=tools, tool_choice=tool_choice)) == expected


def test_the_stop_reason_tells_a_stop_sequence_from_the_cap(ask, script):
    stopped = ask(script("Sunny.END And more.").messages, stop_sequences=["END"])
    assert (stopped.content[0].text, stopped.stop_reason, stopped.stop_sequence) == ("Sunny.", "stop_sequence", "END")
    assert ask(script("word " * 100).messages, max_tokens=5).stop_reason == "max_tokens"


def test_an_output_format_gives_a_typed_answer(server, script):
    class Reading(BaseModel):
        degrees: int

    messages = script("Warm.", '{"degrees": 21}').messages
    assert (
        server.anthropic.messages.parse(messages=messages, output_format=Reading, **REQUIRED).parsed_output.degrees
        == 21
    )


def test_the_tool_runner_carries_on_without_a_stored_thread(server, script):
    called = []

    @anthropic.beta_tool
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        called.append(city)
        return "21 degrees"

    messages = script(BOTH, "Both are sunny.").messages
    final = server.anthropic.beta.messages.tool_runner(messages=messages, tools=[get_weather], **REQUIRED).until_done()
    assert (called, final.content[0].text) == (["Paris", "Berlin"], "Both are sunny.")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"thread": {"type": "create"}}, "stateless"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "web_search"),
        ({"messages": [{"role": "user", "content": [IMAGE]}]}, "image"),
        ({"messages": [{"role": "user", "content": [{"type": "tool_result", "content": [{"type": "x"}]}]}]}, "'x'"),
        ({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{"}]}, "prefilling"),
        ({"max_tokens": 0}, "max_tokens"),
    ],
)
def test_a_refusal_has_anthropics_shape_and_says_why(server, fields, cause):
    response = server.http.post("/v1/messages", json={"messages": [{"role": "user", "content": "Hello"}], **fields})
    body = anthropic.types.ErrorResponse.model_validate(response.json())
    assert (response.status_code, body.error.type) == (400, "invalid_request_error")
    assert cause in body.error.message


def test_an_engine_that_dies_in_mid_stream_raises_in_the_sdk(server, script):
    model = script("It is sunny and ⏸⚡")
    events = server.anthropic.messages.create(messages=model.messages, stream=True, **REQUIRED)
    model.resume()
    with pytest.raises(anthropic.APIStatusError, match="a scripted fault"):
        list(events)
