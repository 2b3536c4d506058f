"""Fields that rawcall adds to the protocols, or reads in its own way: confidence, thinking and examples."""

import json

import pytest

from rawcall.server.wire.anthropic import MessagesRequest
from rawcall.server.wire.chat import ChatRequest
from rawcall.server.wire.responses import ResponsesRequest

PARIS = '[get_weather(city="Paris")]'
HELLO = [{"role": "user", "content": "Hello"}]
EXAMPLES = {
    "examples": [{"request": "Rain in Oslo?", "arguments": {"city": "Oslo"}}],
    "input_examples": [{"city": "A"}],
    "read_only": False,
}


def options_of(request_type, **fields):
    body = json.dumps({"messages": HELLO, "input": HELLO, **fields}).encode()
    return request_type.read(body, "model", max_tools=9).options


@pytest.mark.parametrize("stream", [False, True])
class TestConfidence:
    def test_in_chat_completions(self, server, script, weather, stream):
        model = script(PARIS, "Sunny.", mark="🎯")
        api, request = (
            server.openai.chat.completions,
            {"model": "any", "tools": [{"type": "function", "function": weather}]},
        )
        if stream:
            with api.stream(messages=model.messages, **request) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = api.create(messages=model.messages, **request).choices[0].message
        assert message.tool_calls[0].confidence == 0.75
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "21 degrees"}
        assert api.create(messages=[*model.messages, message, result], **request).choices[0].message.content == "Sunny."

    def test_in_a_legacy_function_call(self, server, script, weather, stream):
        text = server.chat(script(PARIS, mark="🎯"), functions=[weather], stream=stream).text
        assert text.count('"confidence":0.75') == 1

    def test_in_responses(self, server, script, weather, stream):
        model = script(PARIS, "Sunny.", mark="🎯")
        api, request = server.openai.responses, {"model": "any", "tools": [{"type": "function", **weather}]}
        if stream:
            with api.stream(input=model.messages, **request) as events:
                [call] = events.get_final_response().output
        else:
            [call] = api.create(input=model.messages, **request).output
        assert call.confidence == 0.75
        result = {"type": "function_call_output", "call_id": call.call_id, "output": "21 degrees"}
        assert api.create(input=[*model.messages, call, result], **request).output_text == "Sunny."

    def test_in_messages(self, server, script, weather, stream):
        model = script(PARIS, "Sunny.", mark="🎯")
        tools = [{"name": "get_weather", "input_schema": weather["parameters"]}]
        api, request = server.anthropic.messages, {"model": "any", "max_tokens": 99, "tools": tools}
        if stream:
            with api.stream(messages=model.messages, **request) as events:
                [call] = events.get_final_message().content
        else:
            [call] = api.create(messages=model.messages, **request).content
        assert call.confidence == 0.75
        result = {"type": "tool_result", "tool_use_id": call.id, "content": "21 degrees"}
        history = [*model.messages, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        assert api.create(messages=history, **request).content[0].text == "Sunny."

    def test_is_absent_where_it_is_not_known(self, server, script, weather, stream):
        text = server.chat(script(PARIS), tools=[{"type": "function", "function": weather}], stream=stream).text
        assert "get_weather" in text
        assert "confidence" not in text


@pytest.mark.parametrize(
    ("request_type", "fields", "expected"),
    [
        (ChatRequest, {}, None),
        (ChatRequest, {"chat_template_kwargs": {"enable_thinking": True}}, True),
        (ChatRequest, {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "high"}, False),
        (ChatRequest, {"chat_template_kwargs": {"enable_thinking": True}, "reasoning_effort": "none"}, True),
        (ChatRequest, {"chat_template_kwargs": {"enable_thinking": True}, "reasoning_effort": "low"}, 1024),
        (ChatRequest, {"chat_template_kwargs": {"other": 1}, "reasoning_effort": "none"}, False),
        (ChatRequest, {"reasoning_effort": "xhigh"}, True),
        (ResponsesRequest, {"reasoning": {"summary": "auto"}}, None),
        (ResponsesRequest, {"reasoning": {"effort": "none"}}, False),
        (ResponsesRequest, {"reasoning": {"effort": "medium"}}, 4096),
        (MessagesRequest, {}, None),
        (MessagesRequest, {"thinking": {"type": "enabled", "budget_tokens": 2000}}, 2000),
        (MessagesRequest, {"thinking": {"type": "adaptive"}}, True),
        (MessagesRequest, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}, 1024),
        (MessagesRequest, {"thinking": {"type": "disabled"}}, False),
        (MessagesRequest, {"thinking": {"type": "between_tools"}}, False),
    ],
)
def test_each_formats_switch_sets_thinking(request_type, fields, expected):
    thinking = options_of(request_type, **fields).get("thinking")
    assert (thinking, type(thinking)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("request_type", "tool"),
    [
        (ChatRequest, {"type": "function", "function": {"name": "f", **EXAMPLES}}),
        (ResponsesRequest, {"type": "function", "name": "f", **EXAMPLES}),
        (MessagesRequest, {"name": "f", **EXAMPLES}),
    ],
)
def test_a_tools_examples_reach_the_emulator(request_type, tool):
    assert options_of(request_type, tools=[tool])["tools"][0]["function"] == {"name": "f", **EXAMPLES}
