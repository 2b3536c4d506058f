"""One untidy tool, as MCP servers write them, does not fail a request in any format."""

import json

import pytest

ADDRESS = {"type": "object", "properties": {"town": {"type": "string"}}}
TOWN = {"to": {"town": "Oslo"}}
UNTIDY = {
    "nested $defs": ("send", {"to": {"$ref": "#/$defs/Address", "$defs": {"Address": ADDRESS}}}, TOWN),
    "missing $defs": ("send", {"to": {"$ref": "#/$defs/Address"}}, TOWN),
    "a slash in the name": ("mail/send", {"to": ADDRESS}, TOWN),
    "a list of properties": ("send", [], {}),
    "a pattern for another engine": ("send", {"to": {"type": "string", "pattern": r"^[\w-.]+$"}}, {"to": "a-b.c"}),
}


@pytest.fixture(params=["chat", "responses", "messages"])
def call_with(request, server):
    """The name and the arguments of the one call that comes back."""

    def call_with(messages, functions):
        if request.param == "chat":
            tools = [{"type": "function", "function": function} for function in functions]
            reply = server.openai.chat.completions.create(model="any", messages=messages, tools=tools)
            [call] = [call.function for call in reply.choices[0].message.tool_calls]
        elif request.param == "responses":
            tools = [{"type": "function", **function} for function in functions]
            [call] = server.openai.responses.create(model="any", input=messages, tools=tools).output
        else:
            tools = [{"name": function["name"], "input_schema": function["parameters"]} for function in functions]
            [use] = server.anthropic.messages.create(model="any", messages=messages, tools=tools, max_tokens=99).content
            return use.name, use.input
        return call.name, json.loads(call.arguments)

    return call_with


@pytest.mark.parametrize(("name", "properties", "arguments"), UNTIDY.values(), ids=UNTIDY)
def test_an_untidy_tool_is_called_under_its_own_name(call_with, script, weather, name, properties, arguments):
    model = script(json.dumps({"name": name, "arguments": arguments}))
    untidy = {"name": name, "parameters": {"type": "object", "properties": properties}}
    assert call_with(model.messages, [weather, untidy]) == (name, arguments)


def test_what_was_loosened_is_in_the_debug_log(start_server, script):
    server = start_server(debug=True)
    parameters = {"type": "object", "properties": UNTIDY["missing $defs"][1]}
    server.chat(script("Hello."), tools=[{"type": "function", "function": {"name": "send", "parameters": parameters}}])
    server.wait_for_log(r"note:\n.*send.*Address")
