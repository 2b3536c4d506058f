"""`rawcall serve` processes in front of one engine."""

import sys
from contextlib import ExitStack

import httpx
import pytest

from ..mock_engines import LlamaServer

PATIENCE = 30  # seconds, reached only by a failing test
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": "get_weather", "description": "Get the weather.", "parameters": CITY}}
]
QUESTION = {"messages": [{"role": "user", "content": "What is the weather in Paris?"}], "tools": TOOLS}


def weather_model(prompt):
    steps = {"9 degrees": "Oslo is colder.", "Oslo": '[get_weather(city="Oslo")]', "17 degrees": "Paris is mild."}
    return next((reply for cue, reply in steps.items() if cue in prompt), '[get_weather(city="Paris")]')


@pytest.fixture(scope="module")
def engine():
    mock = LlamaServer()
    mock.script = weather_model
    yield mock
    mock.stop()


@pytest.fixture(scope="module")
def replicas(serving, engine):
    command = [sys.executable, "-m", "rawcall", "serve", engine.url, "--engine", "llama-server", "--engine-timeout", 3]
    command += ["--assist", "off"]  # the mock's likelihoods mean nothing, so they must not decide
    with ExitStack() as stack:
        urls = [stack.enter_context(serving(lambda port: [*command, "--port", port], "/health")) for _ in range(2)]
        yield [stack.enter_context(httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)) for url in urls]


def converse(clients, engine):
    """What each turn said, and everything that the engine was sent."""
    engine.bodies.clear()
    messages, said = list(QUESTION["messages"]), []
    for client, follow_up in zip(clients, ["17 degrees", "And the weather in Oslo?", "9 degrees", ""], strict=True):
        reply = client.post("/v1/chat/completions", json={"messages": messages, "tools": TOOLS}).raise_for_status()
        message = reply.json()["choices"][0]["message"]
        calls = message.get("tool_calls", [])
        said.append(message["content"] or calls[0]["function"]["arguments"])
        speaker = {"role": "tool", "tool_call_id": calls[0]["id"]} if calls else {"role": "user"}
        messages += [message, {**speaker, "content": follow_up}]
    return said, list(engine.bodies)


def test_two_processes_serve_alternate_turns_as_one_does(replicas, engine):
    said, sent = converse(replicas * 2, engine)
    assert said == ['{"city": "Paris"}', "Paris is mild.", '{"city": "Oslo"}', "Oslo is colder."]
    assert (said, sent) == converse(replicas[:1] * 4, engine)


def dying_in_a_call(handler, events):
    events = events()
    handler.stream(events if len(events) <= 3 else events[:4], end=len(events) <= 3)  # a one-token probe gets through


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (dying_in_a_call, 502),
        (lambda handler, _: handler.answer(200, b"<html>"), 502),
        (lambda handler, _: handler.wait_for_hang_up(), 504),
    ],
)
def test_a_failing_engine_is_a_gateway_error_and_never_half_a_call(replicas, engine, monkeypatch, fault, status):
    monkeypatch.setattr(engine, "faults", [fault] * 9)
    response = replicas[0].post("/v1/chat/completions", json=QUESTION)
    assert response.status_code == status
    assert "llama-server" in response.json()["error"]["message"] and "get_weather" not in response.text


def test_a_client_that_leaves_stops_the_engine(replicas, engine, monkeypatch):
    monkeypatch.setattr(engine, "faults", [lambda handler, _: handler.wait_for_hang_up()])
    engine.hung_up.clear()
    with pytest.raises(httpx.ReadTimeout):
        replicas[0].post("/v1/chat/completions", json=QUESTION, timeout=0.5)
    assert engine.hung_up.wait(PATIENCE)
