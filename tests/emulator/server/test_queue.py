"""Waiting, leaving and shutting down. The model pauses until a test resumes it, so nothing here is timed."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest


def events(response):
    return [json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: {")]


def streamed_text(response):
    return "".join(event["choices"][0]["delta"].get("content", "") for event in events(response))


def test_requests_wait_in_order_with_comments_and_then_get_a_429(start_server, script):
    server = start_server(max_waiting=2, keep_alive=0.02)
    models = [script(f"⏸Reply {number}.") for number in range(3)]
    streams = [server.open_stream(model) for model in models]
    server.wait_for_load(running=1, waiting=2)
    assert not models[1].started
    for path, field in (("/v1/chat/completions", "messages"), ("/v1/responses", "input"), ("/v1/messages", "messages")):
        refused = server.http.post(path, json={field: models[0].messages})
        assert (refused.status_code, refused.json()["error"]["type"]) == (429, "rate_limit_error")
        assert int(refused.headers["retry-after"]) > 0
    models[0].resume()
    models[1].resume()
    assert [streamed_text(stream) for stream in streams[:2]] == ["Reply 0.", "Reply 1."]
    models[2].resume()
    assert b": keep-alive\n\n" in streams[2].read()
    assert streamed_text(streams[2]) == "Reply 2."


def test_too_long_a_prompt_is_refused_while_the_model_is_busy(start_server, script):
    server = start_server(keep_alive=0.02)
    busy = server.open_stream(script("⏸"))
    response = server.chat(script(""), messages=[{"role": "user", "content": "word " * 20_000}], stream=True)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "context_length_exceeded")
    busy.close()


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_the_model(server, script, stream):
    body = json.dumps({"messages": script("It is sunny and ⏸").messages, "stream": stream})
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as connection:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())
        server.wait_for_load(running=1)
    assert server.chat(script("Next.")).json()["choices"][0]["message"]["content"] == "Next."
    server.wait_for_load(running=0)


def test_a_client_that_leaves_the_queue_never_reaches_the_model(start_server, script):
    server = start_server(keep_alive=0.02)
    first, second = script("⏸First."), script("Second.")
    running = server.open_stream(first)
    server.open_stream(second).close()
    server.wait_for_load(running=1, waiting=0)
    first.resume()
    assert streamed_text(running) == "First."
    assert server.chat(script("Third.")).status_code == 200
    assert not second.started


def test_fifty_clients_at_once_each_get_their_own_reply(server, script):
    models = [script(f"Reply {number}.") for number in range(50)]
    with ThreadPoolExecutor(50) as pool:
        replies = [response.json()["choices"][0]["message"]["content"] for response in pool.map(server.chat, models)]
    assert replies == [f"Reply {number}." for number in range(50)]


def test_a_concurrent_backend_holds_two_hundred_open_streams(start_server, script):
    server = start_server(concurrent=True, keep_alive=600)
    model = script("It has begun, ⏸and ended.")
    streams = [server.open_stream(model) for _ in range(200)]  # each returns only once its turn has written
    server.wait_for_load(running=200)
    model.resume()
    assert {streamed_text(stream) for stream in streams} == {"It has begun, and ended."}


def test_sigterm_lets_a_running_turn_finish(start_server, script):
    server = start_server(shutdown_grace=600)
    stream = server.open_stream(model := script("It has begun, ⏸and ended."))
    server.process.terminate()
    server.wait_for_log("shutting down")
    model.resume()
    assert streamed_text(stream) == "It has begun, and ended."
    assert server.process.wait(60) == 0


def test_sigterm_ends_what_outlasts_the_grace_period_with_an_error(start_server, script):
    server = start_server(shutdown_grace=0)
    stream = server.open_stream(script("It has begun, ⏸"))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.chat, script("Never."))
        server.wait_for_load(running=1, waiting=1)
        server.process.terminate()
    assert events(stream)[-1]["error"]["code"] == "shutting_down"
    assert waiting.result().status_code == 503
    assert server.process.wait(60) == 0
    assert "Traceback" not in server.log
