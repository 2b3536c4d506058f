"""What /metrics counts."""

from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from rawcall import Message, Reply
from rawcall.reply import Decision, Trace, Usage
from rawcall.server.metrics import Metrics


def read(text):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return Counter({" ".join([sample.name, *sample.labels.values()]): sample.value for sample in samples})


def test_requests_tokens_calls_and_retries_are_counted(server, script, weather):
    server.wait_for_load(running=0)
    before = read(server.http.get("/metrics").text)
    usage = server.chat(script("[get_weather()]", '[get_weather(city="Paris")]'), functions=[weather]).json()["usage"]
    server.chat(script("It has begun, ⚡"), stream=True)
    server.http.get("/a-path-of-the-clients-choice")
    busy = server.open_stream(script("It has begun, ⏸"))
    text = server.http.get("/metrics").text
    busy.close()
    added = read(text) - before
    expected = {
        "rawcall_requests_total /v1/chat/completions 200": 2,
        "rawcall_requests_total other 404": 1,
        "rawcall_failures_total engine_error": 1,
        "rawcall_queue_wait_seconds_count": 3,
        "rawcall_running": 1,
        "rawcall_prompt_tokens_total": usage["prompt_tokens"],
        "rawcall_completion_tokens_total": usage["completion_tokens"],
        "rawcall_evaluated_tokens_total": 10,  # five in each of two attempts
        "rawcall_reused_tokens_total": usage["prompt_tokens"] - 10,
        "rawcall_calls_total": 1,
        "rawcall_retries_total": 1,
    }
    assert {name: added[name] for name in expected} == expected
    assert "clients-choice" not in text


def test_a_repeat_that_is_kept_back_counts_as_withheld(server, script, weather):
    model = script('[get_weather(city="Paris")]', "Sunny.")
    call = {"role": "assistant", "function_call": {"name": "get_weather", "arguments": '{"city": "Paris"}'}}
    history = [*model.messages, *[call, {"role": "function", "name": "get_weather", "content": "sunny"}] * 2]
    before = read(server.http.get("/metrics").text)
    server.chat(model, messages=history, functions=[weather])
    added = read(server.http.get("/metrics").text) - before
    assert [added[f"rawcall_{name}_total"] for name in ("calls", "calls_withheld", "retries")] == [0, 1, 1]


def test_withheld_calls_are_counted_and_an_unknown_cache_is_not_taken_for_reuse():
    metrics = Metrics()
    trace = Trace(decisions=[Decision("withhold", "unsure"), Decision("answer", "no call")])
    metrics.count_reply(Reply(Message("assistant", "Hello"), "stop", Usage(100, 1), trace))
    counts = read(metrics.page().body.decode())
    assert (counts["rawcall_calls_withheld_total"], counts["rawcall_reused_tokens_total"]) == (1, 0)
