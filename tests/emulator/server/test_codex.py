"""Requests in the shapes that Codex sends: namespaces, custom tools, hosted tools and tool search."""

import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

GRAMMAR = {"syntax": "lark", "definition": 'start: "BEGIN" LF line+ "END"\nline: "+" /.*/ LF\n%import common.LF'}
PATCH = 'BEGIN\n+print("hi")\nEND'
PATCH_TOOL = {"type": "custom", "name": "apply_patch", "format": {"type": "grammar", **GRAMMAR}}
PATCHING = f"[apply_patch(input={json.dumps(PATCH)})]"
PARIS = '[get_weather(city="Paris")]'


def namespace(name, *functions):
    tools = [{"type": "function", "strict": False, **function} for function in functions]
    return {"type": "namespace", "name": name, "description": f"All about {name}.", "tools": tools}


def output_of(call, output="21 degrees"):
    return {"type": f"{call.type}_output", "call_id": call.call_id, "output": output}


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def ask(request, server):
    """The output items, checked against the SDK's types. Codex takes them from `response.output_item.done`."""
    read_event = TypeAdapter(ResponseStreamEvent).validate_json

    def ask(items, **fields):
        items = [item if isinstance(item, dict) else item.to_dict() for item in items]
        extras = {"store": False, "include": ["reasoning.encrypted_content"], "reasoning": {"summary": "auto"}}
        response = server.http.post("/v1/responses", json={"input": items, "stream": request.param, **extras, **fields})
        assert response.is_success, response.text
        if not request.param:
            return Response.model_validate(response.json()).output
        events = [read_event(line[6:]) for line in response.text.splitlines() if line.startswith("data: ")]
        return [event.item for event in events if event.type == "response.output_item.done"]

    return ask


def test_a_call_has_its_namespace_and_its_bare_name_and_is_read_back(ask, script, weather):
    model, tools = script(PARIS, "Sunny."), [namespace("mcp__sky", weather)]
    [call] = ask(model.messages, tools=tools)
    assert (call.type, call.namespace, call.name) == ("function_call", "mcp__sky", "get_weather")
    assert "All about mcp__sky." in model.prompt
    ask([*model.messages, call, output_of(call)], tools=tools)
    assert model.prompt.index('get_weather(city="Paris")') < model.prompt.index("21 degrees")


def test_two_namespaces_may_hold_one_name(ask, script, weather):
    model = script('[sea.get_weather(city="Paris"), get_weather(city="Berlin")]', "Sunny.")
    tools = [{"type": "function", **weather}, namespace("sky", weather), namespace("sea", weather)]
    calls = ask(model.messages, tools=tools)
    assert [(call.namespace, call.name) for call in calls] == [("sea", "get_weather"), (None, "get_weather")]
    ask([*model.messages, *calls, *map(output_of, calls)], tools=tools)
    assert 'sea.get_weather(city="Paris")' in model.prompt


def test_a_custom_tool_takes_text_that_fits_its_grammar_and_is_read_back(ask, script):
    model = script('[apply_patch(input="no patch")]', PATCHING, "Done.")
    [call] = ask(model.messages, tools=[PATCH_TOOL])
    assert (call.type, call.name, call.input) == ("custom_tool_call", "apply_patch", PATCH)
    assert "line+" in model.prompt
    ask([*model.messages, call, output_of(call, "One file changed")], tools=[PATCH_TOOL])
    assert model.prompt.index(json.dumps(PATCH)) < model.prompt.index("One file changed")


def test_a_custom_tool_with_a_regex_can_be_forced(ask, script, weather):
    tool = {"type": "custom", "name": "dial", "format": {"type": "grammar", "syntax": "regex", "definition": r"\d+"}}
    model = script(PARIS, '[dial(input="one")]', '[dial(input="112")]')
    choice = {"type": "custom", "name": "dial"}
    [call] = ask(model.messages, tools=[tool, {"type": "function", **weather}], tool_choice=choice)
    assert call.input == "112"


@pytest.mark.parametrize("stream", [False, True])
def test_chat_completions_has_custom_tools_too(server, script, stream):
    model = script('[apply_patch(input="no patch")]', PATCHING, "Done.")
    tool = {"type": "custom", "custom": {"name": "apply_patch", "format": {"type": "grammar", "grammar": GRAMMAR}}}
    choice = {"type": "custom", "custom": {"name": "apply_patch"}}
    request = {"model": "any", "messages": model.messages, "tools": [tool], "tool_choice": choice}
    if stream:
        with server.openai.chat.completions.stream(**request) as events:
            message = events.until_done().current_completion_snapshot.choices[0].message
    else:
        message = server.openai.chat.completions.create(**request).choices[0].message
    [call] = message.to_dict(warnings=False)["tool_calls"]
    assert (call["type"], call["custom"]) == ("custom", {"name": "apply_patch", "input": PATCH})
    result = {"role": "tool", "tool_call_id": call["id"], "content": "One file changed"}
    server.chat(model, messages=[*model.messages, {"role": "assistant", "tool_calls": [call]}, result], tools=[tool])
    assert model.prompt.index(json.dumps(PATCH)) < model.prompt.index("One file changed")


def test_a_hosted_tool_and_its_past_calls_are_left_out_with_a_note(ask, server, script, weather):
    model = script(PARIS)
    searched = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "rain"}}
    tools = [{"type": "function", **weather}, {"type": "web_search", "external_web_access": False}]
    assert ask([*model.messages, searched, *model.messages], tools=tools)[0].name == "get_weather"
    assert "web_search" not in model.prompt
    server.wait_for_log(r'left_out=\["web_search", "web_search_call"\]')


def test_tools_may_come_as_an_item_of_the_conversation(ask, script, weather):
    tools = {"type": "additional_tools", "role": "developer", "tools": [namespace("functions", weather)]}
    [call] = ask([tools, *script(PARIS).messages])
    assert (call.namespace, call.name) == ("functions", "get_weather")


def test_the_clients_tool_search_brings_more_tools(ask, script, weather):
    model = script('[tool_search(query="weather")]', PARIS)
    parameters = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    tools = [{"type": "tool_search", "execution": "client", "description": "Find tools.", "parameters": parameters}]
    [search] = ask(model.messages, tools=tools)
    assert (search.type, search.execution, search.arguments) == ("tool_search_call", "client", {"query": "weather"})
    found = {"type": "tool_search_output", "call_id": search.call_id, "tools": [namespace("sky", weather)]}
    [call] = ask([*model.messages, search, found, search, found], tools=tools)
    assert (call.namespace, call.name) == ("sky", "get_weather")


def test_tools_in_namespaces_count_towards_the_limit(server):
    tools = [namespace(name, *({"name": f"f{number}"} for number in range(600))) for name in "ab"]
    with pytest.raises(openai.BadRequestError, match="1200 is more than the limit of 1024"):
        server.openai.responses.create(model="any", input="Hello", tools=tools)


def test_a_file_of_any_length_can_be_written_without_a_token_limit(ask, script):
    text = "one more line\n" * 500
    [call] = ask(script(f"[write(input={json.dumps(text)})]").messages, tools=[{"type": "custom", "name": "write"}])
    assert call.input == text
