"""Bad requests, limits and engine faults: the status, the shape and the cause."""

import json

import jsonschema_rs
import openai
import pytest

PATHS = ["/v1/chat/completions", "/v1/responses", "/v1/messages"]


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return response.status_code, error["code"]


def tool(parameters):
    return {"type": "function", "function": {"name": "f", "parameters": parameters}}


def nested(depth):
    return {"type": "object", "properties": {"a": nested(depth - 1)}} if depth else {"type": "string"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"n": 2}, "only n=1"),
        ({"logprobs": True}, "log probabilities"),
        ({"modalities": ["text", "audio"]}, "audio"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]}, "image"),
        ({"messages": [{"role": "user", "content": [{"type": "input_audio", "input_audio": {}}]}]}, "audio"),
        ({"messages": []}, "messages: "),
        ({"messages": [{"role": "user", "content": "Hello"}] * 10_001}, "at most 10000"),
        ({"function_call": {"name": "f"}}, "use tool_choice"),
        ({"messages": [{"content": "Hello"}]}, "messages[0].role: Field required"),
        ({"messages": [{"role": "user", "content": [{"type": "text", "text": 5}]}]}, "messages[0].content[0].text: "),
        ({"temperature": "hot"}, "temperature: "),
        ({"max_tokens": 0}, "max_tokens: "),
        ({"tool_choice": "sometimes"}, "tool_choice: "),
        ({"tool_choice": "required"}, "tool"),
        ({"tools": [tool({})], "tool_choice": {"type": "function", "function": {"name": "absent"}}}, "absent"),
        ({"tools": [{"type": "web_search"}]}, "'web_search'"),
        ({"tools": [{"type": "custom"}]}, "tools[0].custom: Field required"),
        ({"tools": [tool({})], "functions": [{"name": "g"}]}, "not both"),
        ({"tools": [tool({})] * 1025}, "limit of 1024"),
        ({"tools": [tool(nested(80))]}, "deep"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_bad_request_is_a_400_that_names_the_cause(server, script, fields, cause, stream):
    response = server.chat(script("Sunny."), stream=stream, **fields)
    assert refusal(response)[0] == 400
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff", b'{"temperature": NaN}', b'{"a": "\\ud800"}', b"[" * 9999], ids=len
)
def test_a_body_that_is_not_a_json_object_is_a_400(server, body):
    assert refusal(server.http.post(PATHS[0], content=body)) == (400, "invalid_json")


def test_a_body_saved_on_windows_is_read_without_a_content_type(server, script):
    body = json.dumps({"messages": script("Sunny.").messages}, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert server.http.post(PATHS[0], content=body).json()["choices"][0]["message"]["content"] == "Sunny."


def test_too_large_a_body_is_a_413_whether_or_not_its_length_is_declared(server):
    chunks = [b" " * 1024 * 1024] * 5
    assert refusal(server.http.post(PATHS[0], content=b"".join(chunks))) == (413, "request_too_large")
    assert refusal(server.http.post(PATHS[0], content=iter(chunks))) == (413, "request_too_large")


def test_an_outside_ref_is_refused_and_not_followed(server, script, tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "string"}')
    for target in ((tmp_path / "schema.json").as_uri(), f"{server.url}/schema.json"):
        schema = {"type": "object", "properties": {"a": {"$ref": target}}}
        answer_format = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
        assert refusal(server.chat(script("{}"), tools=[tool(schema)]))[0] == 400
        assert refusal(server.chat(script("{}"), response_format=answer_format))[0] == 400
    assert "/schema.json" not in server.log


@pytest.mark.parametrize(
    "schema",
    [{"type": "string", "pattern": "^(a+)+$"}, {"type": "string", "pattern": r"^(a*)*\1$"}, {"$ref": "#/properties/a"}],
)
def test_a_hostile_schema_gets_an_answer(server, script, schema):
    tools = [tool({"type": "object", "properties": {"a": schema}})]
    assert server.chat(script(f'[f(a="{"a" * 200}!")]'), tools=tools).status_code in (200, 400)


def long_history(model):
    turn = [{"role": "user", "content": "word " * 500}, {"role": "assistant", "content": "Noted."}]
    return [*turn * 40, *model.messages]


@pytest.mark.parametrize("stream", [False, True])
def test_too_long_a_prompt_is_refused_before_any_streaming(server, script, stream):
    response = server.chat(model := script("Sunny."), messages=long_history(model), stream=stream)
    assert refusal(response) == (400, "context_length_exceeded")
    assert "context_length_exceeded" in response.json()["error"]["message"]


@pytest.mark.parametrize("stream", [False, True])
def test_an_overflow_has_the_wording_that_anthropics_clients_compact_on(server, script, stream):
    response = server.http.post("/v1/messages", json={"messages": long_history(script("")), "stream": stream})
    assert response.status_code == 400
    assert response.json()["error"]["message"].startswith("Prompt is too long")


def test_an_overflow_fails_a_responses_stream_with_the_code_that_codex_knows(server, script):
    history = long_history(script(""))
    assert refusal(server.http.post("/v1/responses", json={"input": history})) == (400, "context_length_exceeded")
    response = server.http.post("/v1/responses", json={"input": history, "stream": True})
    last = json.loads(response.text.rpartition("data: ")[2])
    assert (last["type"], last["response"]["error"]["code"]) == ("response.failed", "context_length_exceeded")
    with pytest.raises(openai.APIError, match="context_length_exceeded"):
        list(server.openai.responses.create(model="any", input=history, stream=True))


def test_history_is_dropped_where_that_is_asked_for(start_server, script):
    server = start_server(trim_history=True)
    model = script("Sunny.")
    assert server.chat(model, messages=long_history(model)).status_code == 200
    server.wait_for_log("dropped_messages=[1-9]")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("⚡", (502, "engine_error")),
        ("⌛", (504, "engine_timeout")),
        ("📏", (400, "context_length_exceeded")),
        ("🐛", (500, "internal_error")),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_fault_before_the_first_event_sets_the_status(server, script, fault, expected, stream):
    assert refusal(server.chat(script(fault), stream=stream)) == expected


def test_an_engine_that_dies_within_a_call_gives_an_error_and_no_part_of_the_call(server, script, weather):
    model = script('Let me look that up.\n[get_weather(city="Par⏸⚡')
    tools = [{"type": "function", "function": weather}]
    chunks = server.openai.chat.completions.create(model="any", messages=model.messages, tools=tools, stream=True)
    model.resume()
    deltas = []
    with pytest.raises(openai.APIError, match="a scripted fault"):
        deltas.extend(chunk.choices[0].delta for chunk in chunks)
    assert "".join(delta.content or "" for delta in deltas).strip() == "Let me look that up."
    assert not any(delta.tool_calls for delta in deltas)


def test_an_unknown_path_or_method_has_the_error_shape(server):
    assert refusal(server.http.post("/v1/embeddings")) == (404, "unknown_url")
    assert refusal(response := server.http.get(PATHS[0])) == (405, "unknown_url")
    assert response.headers["allow"] == "POST"


@pytest.mark.parametrize("path", PATHS)
def test_the_openapi_page_describes_real_requests_and_errors(server, script, path):
    document = server.http.get("/openapi.json").json()
    operation = document["paths"][path]["post"]

    def fits(part, value):
        schema = part["content"]["application/json"]["schema"]
        return jsonschema_rs.is_valid({**schema, "components": document["components"]}, value)

    body = {"input" if path == "/v1/responses" else "messages": script("Sunny.").messages}
    assert fits(operation["requestBody"], body)
    assert server.http.post(path, json=body).status_code == 200
    assert not fits(operation["requestBody"], {})
    assert fits(operation["responses"]["400"], server.http.post(path, json={}).json())
    assert "/openapi.json" in server.http.get("/docs").text
