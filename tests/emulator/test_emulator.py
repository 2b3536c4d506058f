"""The library's front door: what it takes, what it refuses, and its whole, streamed and async forms."""

import asyncio
import itertools
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from rawcall import Emulator, ModelError, ReasoningDelta, RequestError, ScriptedBackend, TextDelta, ToolCall

ASK = "What is the weather in Paris and Berlin?"
FULL = '<think>Two cities.</think>Let me look. [get_weather(city="Paris"), get_weather(city="Berlin")]'
PATIENCE = 20  # seconds after which a test that would hang fails


def get_weather(city: str):
    """Get the weather in a city."""


def scripted(*replies, **options):
    return Emulator(ScriptedBackend(replies), **options)


class EndlessBackend(ScriptedBackend):
    """Its first reply goes on until it is cancelled."""

    def __init__(self):
        super().__init__(["word " * 1000, "Next."], delay=0.05)
        self.began, self.ended = threading.Event(), threading.Event()

    def generate(self, job):
        self.began.set()
        try:
            yield from super().generate(job)
        finally:
            self.ended.set()


def test_every_form_gives_the_same_reply():
    emulator, options = scripted(*[FULL] * 4), {"tools": [get_weather]}

    async def in_a_loop():
        events = [event async for event in emulator.astream(ASK, **options)]
        return events[-1], await emulator.acomplete(ASK, **options)

    replies = [emulator.complete(ASK, **options), list(emulator.stream(ASK, **options))[-1], *asyncio.run(in_a_loop())]
    for reply in replies:
        assert (reply.reasoning, reply.text, reply.usage) == ("Two cities.", "Let me look.", replies[0].usage)
        assert [call.arguments for call in reply.tool_calls] == [{"city": "Paris"}, {"city": "Berlin"}]
    assert len({call.id for reply in replies for call in reply.tool_calls}) == 8


def test_a_streams_events_add_up_to_its_reply():
    *events, reply = scripted(FULL).stream(ASK, tools=[get_weather])
    assert [kind for kind, _ in itertools.groupby(map(type, events))] == [ReasoningDelta, TextDelta, ToolCall]
    texts = [event.text for event in events if isinstance(event, TextDelta)]
    assert len(texts) > 1 and "".join(texts) == reply.text and tuple(events[-2:]) == reply.tool_calls


def test_a_reply_goes_back_into_the_conversation():
    emulator = scripted(FULL, "Mixed.")
    first = emulator.complete(ASK, tools=[get_weather])
    results = [{"role": "tool", "content": text} for text in ("sunny", "wet")]
    reply = emulator.complete([{"role": "user", "content": ASK}, first.message, *results], tools=[get_weather])
    assert reply.text == "Mixed." and re.search('"Berlin".*sunny.*wet', reply.trace.prompt, re.DOTALL)


def test_function_call_is_the_only_call():
    emulator = scripted('[get_weather(city="Paris")]', FULL)
    assert emulator.complete(ASK, tools=[get_weather]).function_call.arguments == {"city": "Paris"}
    with pytest.raises(RequestError, match="2 calls"):
        _ = emulator.complete(ASK, tools=[get_weather]).function_call


def test_the_trace_tells_how_a_reply_came_about():
    written = "[get_weather(town=1)]", '[Get_Weather(city="Paris")]'
    emulator = scripted(*written)
    trace = emulator.complete(ASK, tools=[get_weather]).trace
    assert (trace.prompt, trace.outputs) == (emulator.backend.jobs[0].prompt, list(written))
    assert len(trace.retries) == len(trace.problems) == len(trace.repairs) == 1
    assert trace.timings["total"] >= trace.timings["model"] > 0


def test_tools_come_in_every_form_and_may_be_untidy():
    class Booking(BaseModel):
        guests: int | None

    untidy = {"properties": {"n": {"type": "integer", "default": "none"}}}
    tools = [
        get_weather,
        Booking,
        {"name": "log-out"},
        {"type": "function", "function": {"name": "f", "parameters": untidy}},
    ]
    reply = scripted("[Booking(guests=null), log-out(), f(n=1)]").complete("Go", tools=tools, tool_choice="required")
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("Booking", {"guests": None}),
        ("log-out", {}),
        ("f", {"n": 1}),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tools": [get_weather, get_weather]}, "duplicate tool name 'get_weather'"),
        ({"tools": get_weather}, "tools must be a list"),
        ({"tools": [{"name": "f", "parameters": {"properties": {"a": {"$ref": "a.json"}}}}]}, "tool 'f'"),
        ({"tools": [get_weather], "tool_choice": "launch"}, "'launch'"),
        ({"tools": [get_weather], "tool_choice": 3}, "tool_choice must be"),
        ({"tools": [get_weather], "tool_choice": {"type": "allowed_tools"}}, "list of tools"),
        ({"tool_choice": "required"}, "no tools"),
        ({"parallel_tool_calls": "false"}, "parallel_tool_calls"),
        ({"response_format": {"type": "xml"}}, "response_format"),
        ({"response_format": {"type": "json_schema", "json_schema": {"schema": [1]}}}, "response_format"),
        ({"temperature": float("nan")}, "temperature"),
        ({"top_p": 2}, "top_p"),
        ({"seed": "1"}, "seed"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"stop": [1]}, "stop"),
        ({"stop": "x" * 257}, "256 characters"),
        ({"max_token": 5}, "unknown option 'max_token'"),
        ({"messages": []}, "empty"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "image_url"),
    ],
)
def test_a_wrong_request_is_one_line_that_names_the_cause(options, cause):
    with pytest.raises(RequestError, match=cause) as raised:
        scripted().stream(**{"messages": "Hi", **options})
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dialect": "xml"}, "python, json"),
        ({"max_retries": -1}, "max_retries"),
        ({"repeat_limit": None}, "repeat_limit"),
        ({"aids": "off"}, "aids"),
        ({"context_size": 0}, "context_size"),
        ({"model": 3}, "not int"),
        ({"model": "http://localhost:1"}, "needs an engine"),
        ({"model": None, "engine": "ollama"}, "URL"),
    ],
)
def test_so_is_a_wrong_setting(options, cause):
    with pytest.raises(RequestError, match=cause):
        Emulator(**{"model": ScriptedBackend([]), **options})


def test_with_options_changes_only_the_copy():
    emulator = scripted("One.", "Two.")
    assert "<tool_call>" in emulator.with_options(dialect="json").complete(ASK, tools=[get_weather]).trace.prompt
    assert "<tool_call>" not in emulator.complete(ASK, tools=[get_weather]).trace.prompt
    with pytest.raises(RequestError, match="cannot change 'threads'"):
        emulator.with_options(threads=1)


def test_threads_take_turns_at_a_backend_and_get_their_own_replies():
    busy = threading.Lock()

    class ExclusiveBackend(ScriptedBackend):
        def generate(self, job):
            assert busy.acquire(blocking=False)
            yield from super().generate(job)
            busy.release()

    backend = ExclusiveBackend(lambda job: job.chat[-1][1], delay=0.001)
    emulators, texts = itertools.cycle([Emulator(backend), Emulator(backend)]), [f"I am {n}." for n in range(32)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text, emulator: emulator.complete(text).text, texts, emulators)) == texts


def test_leaving_a_stream_frees_the_model():
    emulator = Emulator(EndlessBackend())
    for _ in emulator.stream("Talk"):
        break
    assert emulator.backend.ended.wait(PATIENCE) and emulator.complete("Again").text == "Next."


def test_a_stream_that_waits_for_the_model_can_be_closed_from_another_thread():
    emulator = Emulator(EndlessBackend())
    running, waiting = iter(emulator.stream("Talk")), emulator.stream("Wait")
    next(running)
    threading.Timer(0.1, waiting.close).start()
    assert list(waiting) == [] and len(emulator.backend.jobs) == 1
    running.close()


def test_cancelling_the_task_cancels_the_turn():
    emulator = Emulator(EndlessBackend())

    async def cancel():
        task = asyncio.create_task(emulator.acomplete("Talk"))
        await asyncio.to_thread(emulator.backend.began.wait, PATIENCE)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await asyncio.to_thread(emulator.backend.ended.wait, PATIENCE)

    assert asyncio.run(cancel())


def test_a_backends_error_reaches_the_reader_and_frees_the_model():
    emulator = scripted()
    for _ in range(2):
        with pytest.raises(ModelError, match="no reply left"):
            list(emulator.stream("Hi"))


def test_a_stream_is_read_once():
    stream = scripted("Hello.").stream("Hi")
    list(stream)
    with pytest.raises(RequestError, match="only once"):
        list(stream)


def test_a_script_may_be_endless():
    assert Emulator(ScriptedBackend(itertools.repeat("Hello."))).complete("Hi").text == "Hello."


@pytest.mark.parametrize(
    "code",
    [
        "import rawcall; rawcall.Emulator(rawcall.ScriptedBackend('Hi')).complete('Hi')",
        "import runpy, sys; sys.argv[1:] = ['--help']; runpy.run_module('rawcall', run_name='__main__')",
    ],
)
def test_nothing_heavy_is_imported_until_it_is_needed(code):
    log = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
    assert "rawcall" in imported
    assert not imported & {"llama_cpp", "llguidance", "numpy", "httpx", "fastapi", "starlette", "uvicorn"}
