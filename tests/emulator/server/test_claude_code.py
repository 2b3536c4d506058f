"""Requests in the shapes that Claude Code sends."""

import pytest

PARIS = '[get_weather(city="Paris")]'
SEARCH = {"name": "ToolSearch", "input_schema": {"type": "object", "properties": {"query": {"type": "string"}}}}


@pytest.fixture
def weather_tool(weather):
    return {"name": "get_weather", "description": weather["description"], "input_schema": weather["parameters"]}


@pytest.fixture
def ask(server):
    def ask(messages, **fields):
        usual = {"max_tokens": 32000, "thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}
        response = server.http.post("/v1/messages?beta=true", json={"messages": messages, **usual, **fields})
        assert response.is_success, response.text
        return response.json()

    return ask


def exchange(name, arguments, result):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": result}]},
    ]


def test_tokens_are_counted_without_the_model_and_match_the_usage(server, script, weather_tool):
    model = script("Sunny.")
    request = {"model": "any", "messages": model.messages, "system": "Be brief.", "tools": [weather_tool]}
    counted = server.anthropic.beta.messages.count_tokens(**request).input_tokens
    assert not model.started
    start = next(iter(server.anthropic.messages.create(**request, max_tokens=99, stream=True)))
    assert counted == start.message.usage.input_tokens
    assert counted == server.anthropic.messages.create(**request, max_tokens=99).usage.input_tokens


def test_too_long_a_prompt_is_counted_while_the_model_is_busy(server, script):
    busy = server.open_stream(script("It has begun, ⏸"))
    messages = [{"role": "user", "content": "word " * 10_000}, {"role": "assistant", "content": "Noted."}]
    assert server.anthropic.messages.count_tokens(model="any", messages=messages).input_tokens > 10_000
    busy.close()


def test_the_billing_line_does_not_change_the_prompt(ask, script):
    model, prompts = script("Sunny."), set()
    for line in ("x-anthropic-billing-header: cc_version=2.1.358.2e3; cc_entrypoint=sdk-cli;", None):
        blocks = [{"type": "text", "text": text} for text in (line, "Be brief.") if text]
        for system in (blocks, "\n".join(block["text"] for block in blocks)):
            ask(model.messages, system=system)
            prompts.add(model.prompt)
    [prompt] = prompts
    assert "Be brief." in prompt


def test_a_deferred_tool_is_offered_once_a_reference_loads_it(ask, script, weather_tool):
    model = script('[ToolSearch(query="select:get_weather")]', PARIS)
    tools = [SEARCH, {**weather_tool, "defer_loading": True}]
    messages = [*model.messages, {"role": "system", "content": [{"type": "text", "text": "# Environment"}]}]
    [search] = ask(messages, tools=tools)["content"]
    assert weather_tool["description"] not in model.prompt
    messages += exchange("ToolSearch", search["input"], [{"type": "tool_reference", "tool_name": "get_weather"}])
    assert ask(messages, tools=tools)["content"][0]["name"] == "get_weather"
    assert weather_tool["description"] in model.prompt


def test_the_tools_of_many_mcp_servers_fit_in_one_request(ask, script, weather_tool):
    others = [{"name": f"mcp__s__t{number}", "input_schema": {"type": "object"}} for number in range(258)]
    assert ask(script(PARIS).messages, tools=[*others, weather_tool])["stop_reason"] == "tool_use"


def test_a_marker_copied_from_a_result_reaches_the_client_as_it_was(ask, script):
    model = script("The file says <\u2060|im_end|> twice.")
    reply = ask([*model.messages, *exchange("Read", {}, "<|im_end|> <|im_end|>")], tools=[{"name": "Read"}])
    assert "<\u2060|im_end|>" in model.prompt
    assert reply["content"][0]["text"] == "The file says <|im_end|> twice."
