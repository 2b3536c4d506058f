"""Waiting, leaving and shutting down. The model pauses until a test resumes it, so nothing here is timed."""

import json
import math
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

SLOW_COUNT = "⏳" * 3000  # so many bytes that the prompt has to be counted before it may join the line


def events(response):
    return [json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: {")]


def streamed_text(response):
    return "".join(event["choices"][0]["delta"].get("content", "") for event in events(response))


def test_requests_wait_in_order_with_comments_and_then_get_a_429(start_server, script):
    server = start_server(max_waiting=2, keep_alive=0.02)
    models = [script(f"⏸Reply {number}.") for number in range(3)]
    streams = []
    for waiting, model in enumerate(models):  # a stream's headers may come before it has joined the line
        streams.append(server.open_stream(model))
        server.wait_for_load(running=1, waiting=waiting)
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


def test_too_long_a_prompt_is_refused_while_the_model_is_busy(server, script):
    busy = server.open_stream(script("It has begun, ⏸"))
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


def test_a_client_that_leaves_the_queue_never_reaches_the_model(talkative_server, script):
    server = talkative_server
    first, second = script("⏸First."), script("Second.")
    running = server.open_stream(first)
    server.open_stream(second).close()
    server.wait_for_load(running=1, waiting=0)
    first.resume()
    assert streamed_text(running) == "First."
    assert server.chat(script("Third.")).status_code == 200
    assert not second.started


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/v1/messages"])
def test_a_slow_token_count_is_a_wait_like_any_other(talkative_server, script, path):
    leaving, staying = script("Never.", mark=SLOW_COUNT), script("Sunny.", mark=SLOW_COUNT)
    streams = [talkative_server.open_stream(model, path) for model in (leaving, staying)]
    talkative_server.wait_for_load(running=0, waiting=2)
    streams[0].close()
    talkative_server.wait_for_load(running=0, waiting=1)
    leaving.wait_until_count_is_cancelled()
    staying.resume()
    assert b"Sunny" in streams[1].read()
    assert not leaving.started


def test_a_silent_responses_stream_sends_events_that_the_sdk_accepts(talkative_server, script):
    model = script("It has begun, ⏸and ended.")
    seen = []
    with talkative_server.openai.responses.stream(model="any", input=model.question) as stream:
        for event in stream:
            seen.append(event.type)
            if "response.output_text.delta" in seen and seen[-2:] == ["response.in_progress"] * 2:
                model.resume()
        assert stream.get_final_response().output_text == "It has begun, and ended."


def test_message_start_has_the_input_tokens_even_after_a_slow_count(talkative_server, script):
    stream = talkative_server.open_stream(model := script("Sunny.", mark=SLOW_COUNT), "/v1/messages")
    model.resume()
    start, *_, end, _ = events(stream)
    assert start["message"]["usage"]["input_tokens"] == end["usage"]["input_tokens"] > 0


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


@pytest.mark.parametrize(("max_running", "running"), [(256, 3), (2, 2)])
def test_turns_at_once_are_the_fewer_of_the_backends_and_the_setting(start_server, script, max_running, running):
    server = start_server(concurrent=True, most_turns=3, max_running=max_running, max_waiting=0, keep_alive=600)
    model = script("It has begun, ⏸and ended.")
    streams = [server.open_stream(model) for _ in range(running)]
    server.wait_for_load(running=running)
    assert server.chat(script("Never.")).status_code == 429
    model.resume()
    assert {streamed_text(stream) for stream in streams} == {"It has begun, and ended."}


def test_sigterm_lets_a_running_turn_finish(start_server, script):
    server = start_server(shutdown_grace=math.inf)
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
        counting = pool.submit(server.chat, script("Never.", mark=SLOW_COUNT))
        server.wait_for_load(running=1, waiting=2)
        server.process.terminate()
    assert events(stream)[-1]["error"]["code"] == "shutting_down"
    assert waiting.result().status_code == counting.result().status_code == 503
    assert server.process.wait(60) == 0
    assert "Traceback" not in server.log


def test_a_second_signal_ends_an_endless_grace_even_for_a_client_that_never_finishes(start_server, script):
    server = start_server(shutdown_grace=math.inf)
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as unfinished:
        unfinished.sendall(b"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        stream = server.open_stream(script("It has begun, ⏸"))
        server.process.terminate()
        server.wait_for_log("shutting down")
        server.process.terminate()
        assert events(stream)[-1]["error"]["code"] == "shutting_down"
        assert server.process.wait(60) == 0
    assert "Traceback" not in server.log
