"""Large requests must not cost lasting memory, or the attention of the event loop."""

import asyncio
import gc
import threading
import tracemalloc

import httpx

from rawcall import Emulator, ScriptedBackend
from rawcall.server.app import create_app
from rawcall.server.metrics import Metrics
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import TurnQueue
from rawcall.server.wire.chat import ChatRequest

CHAT = "/v1/chat/completions"
HELLO = [{"role": "user", "content": "Hello"}]
MEGABYTE = 1_000_000


def client_of(backend):
    emulator, settings, metrics = Emulator(backend, trim_history=False), ServerSettings(), Metrics()
    app = create_app(emulator, TurnQueue(emulator, settings, metrics), metrics, settings)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


def tool(name, description):
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def test_refused_requests_leave_no_more_than_the_caches_hold():
    async def refuse(client, numbers):
        for number in numbers:
            body = {"messages": HELLO, "tools": [tool("f", f"{number}{'-' * 3 * MEGABYTE}")]}
            assert (await client.post(CHAT, json=body)).json()["error"]["code"] == "context_length_exceeded"
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    async def growth():
        client = client_of(ScriptedBackend(()))
        before = await refuse(client, range(6))
        return await refuse(client, range(6, 12)) - before

    tracemalloc.start()
    try:
        assert asyncio.run(growth()) < 6 * MEGABYTE
    finally:
        tracemalloc.stop()


def test_health_is_answered_while_a_large_body_is_being_read(monkeypatch):
    reading, answered = threading.Event(), threading.Event()
    turn_input = ChatRequest.turn_input

    def slowly(request, model):
        reading.set()
        assert answered.wait(30)
        return turn_input(request, model)

    async def both():
        client = client_of(ScriptedBackend("Hello."))
        body = {"messages": [{"role": "user", "content": [{"type": "text", "text": "a"}] * 1000}]}
        large = asyncio.create_task(client.post(CHAT, json=body))
        await asyncio.to_thread(reading.wait, 30)
        health = await client.get("/health")
        answered.set()
        return health.json()["waiting"], (await large).status_code

    monkeypatch.setattr(ChatRequest, "turn_input", slowly)
    assert asyncio.run(both()) == (1, 200)
