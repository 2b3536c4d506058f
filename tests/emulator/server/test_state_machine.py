"""Hypothesis drives the application through requests, disconnects and engine faults. The queue must always drain.

No rule depends on how far the server's threads have got, so that a run can be repeated.
"""

import asyncio
import json
import re
import threading
import time
from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from rawcall import Emulator, ScriptedBackend
from rawcall.backends.cancelling import current_cancel
from rawcall.errors import Cancelled, EngineError, EngineTimeoutError
from rawcall.server.app import create_app
from rawcall.server.metrics import Metrics
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import TurnQueue

PATIENCE = 30  # seconds; only a failing test waits this long
TICK = 0.002
SETTINGS = ServerSettings(max_running=2, max_waiting=2, keep_alive=0.01)
PATHS = ["/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1/messages/count_tokens", "/v1/completions"]
# What each kind of body may be answered with, besides 429 and 503.
STATUSES = {"plain": {200, 502, 504}, "large": {200, 502, 504}, "invalid": {400}, "too long": {200, 400, 502, 504}}
TICKET = re.compile(r"ticket\d+")
FAULTS = {"dead": EngineError, "timing out": EngineTimeoutError}


class MoodyBackend(ScriptedBackend):
    """Repeats the prompt's ticket, in the states that allow it."""

    def __init__(self, concurrent):
        super().__init__(lambda job: f"Here is {TICKET.findall(job.prompt)[-1]}", context_size=256)
        self.abilities = replace(self.abilities, concurrent=concurrent)
        self.state = "well"
        self.generating = set()

    def count_tokens(self, text):
        self.wait_out("slow to count", current_cancel())
        return super().count_tokens(text)

    def generate(self, job):
        self.generating.add(threading.get_ident())
        try:
            for index, item in enumerate(super().generate(job)):
                self.wait_out("stalls in mid-reply" if index else "stalls at once", job.cancel)
                yield item
        finally:
            self.generating.discard(threading.get_ident())

    def wait_out(self, state, cancel):
        while self.state == state:
            if cancel.wait(TICK):
                raise Cancelled("the turn was cancelled")
        if fault := FAULTS.get(self.state):
            raise fault("a scripted fault")


class Client:
    """One request, made straight to the ASGI application."""

    def __init__(self, ticket, path, kind, stream, reads):
        self.ticket, self.path, self.kind, self.reads = ticket, path, kind, reads
        text = f"{'word ' * 300 if kind == 'too long' else ''}Find {ticket}"
        body = {"messages": [{"role": "user", "content": text}], "input": text, "prompt": text, "stream": stream}
        if path != "/v1/completions":
            del body["prompt"]
        self.body = "{" if kind == "invalid" else json.dumps(body) + " " * (20_000 if kind == "large" else 0)
        self.left = asyncio.Event()
        self.status, self.text, self.ended = None, "", False

    async def run(self, app):
        scope = {"type": "http", "method": "POST", "path": self.path, "query_string": b"", "headers": []}
        await app(scope, self.receive, self.send)

    async def receive(self):
        if self.body:
            body, self.body = self.body, None
            return {"type": "http.request", "body": body.encode()}
        await self.left.wait()
        return {"type": "http.disconnect"}

    async def send(self, message):
        if not self.reads:
            await self.left.wait()
        if not self.left.is_set():
            self.status = message.get("status", self.status)
            self.text += message.get("body", b"").decode()
            self.ended = "body" in message and not message.get("more_body")


class ServerMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.clients, self.tasks, self.closed, self.queue = [], [], False, None

    @initialize(concurrent=st.booleans())
    def start(self, concurrent):
        self.backend, metrics = MoodyBackend(concurrent), Metrics()
        self.slots = SETTINGS.max_running if concurrent else 1
        emulator = Emulator(self.backend, aids=False, trim_history=False)
        self.queue = TurnQueue(emulator, SETTINGS, metrics)
        self.app = create_app(emulator, self.queue, metrics, SETTINGS)

    @rule(
        path=st.sampled_from(PATHS),
        kind=st.sampled_from(list(STATUSES)),
        stream=st.booleans(),
        reads=st.sampled_from([True, True, False]),
        times=st.integers(1, 3),
    )
    def request(self, path, kind, stream, reads, times):
        for _ in range(times):
            self.clients.append(client := Client(f"ticket{len(self.clients)}", path, kind, stream, reads))
            self.tasks.append(self.loop.create_task(client.run(self.app)))

    @precondition(lambda self: self.clients)
    @rule(back=st.integers(0, 4))
    def disconnect(self, back):
        self.clients[max(0, len(self.clients) - 1 - back)].left.set()

    @rule(state=st.sampled_from(["stalls at once", "stalls in mid-reply", "slow to count", *FAULTS, "well"]))
    def engine_changes(self, state):
        self.backend.state = state

    @rule()
    def everyone_leaves(self):
        """The line empties whatever state the engine is in."""
        for client in self.clients:
            client.left.set()
        self.wait_until_drained()

    @precondition(lambda self: len(self.clients) > 8)
    @rule()
    def shut_down(self):
        self.closed = True
        self.queue.close()
        self.wait_until_drained()

    @invariant()
    def limits_hold_and_replies_are_their_own(self):
        self.loop.run_until_complete(asyncio.sleep(TICK))
        load = self.queue.load()
        assert load["running"] <= self.slots
        assert load["running"] + load["waiting"] <= self.slots + SETTINGS.max_waiting
        for client in self.clients:
            assert client.status in {None, 429, *STATUSES[client.kind], *([503] if self.closed else [])}
            assert set(TICKET.findall(client.text)) <= {client.ticket}
            assert "unexpectedly" not in client.text

    def teardown(self):
        try:
            if self.queue is not None:
                self.check_recovery()
        finally:
            self.loop.close()

    def check_recovery(self):
        self.backend.state = "well"
        self.wait_until_drained()  # also of the clients that never read
        self.wait_until(lambda: all(c.ended or c.left.is_set() or not c.reads for c in self.clients))
        self.everyone_leaves()
        self.wait_until(lambda: not asyncio.all_tasks(self.loop))
        assert not any(task.exception() for task in self.tasks)
        last = Client("ticket999", PATHS[0], "plain", stream=False, reads=True)
        self.loop.run_until_complete(asyncio.wait_for(last.run(self.app), PATIENCE))
        assert last.status == 503 if self.closed else "ticket999" in last.text

    def wait_until_drained(self):
        self.wait_until(lambda: self.queue.load() == {"running": 0, "waiting": 0} and not self.backend.generating)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.loop.run_until_complete(asyncio.sleep(TICK))
        while not condition():
            assert time.monotonic() < deadline, f"stuck with {self.queue.load()}"
            self.loop.run_until_complete(asyncio.sleep(TICK))


TestServer = ServerMachine.TestCase
TestServer.settings = settings(max_examples=settings.default.max_examples // 4, stateful_step_count=20)
