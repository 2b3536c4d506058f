"""Soak `rawcall serve` in front of a mock engine that stalls, dies and comes back. All of it runs on loopback.

    python benchmarks/soak.py [--requests 20000] [--clients 50] [--max-seconds 3600]

The ordinary requests are those of server_load.py, a tenth of them abandoned. One in 20 is invalid, and one in 200 is
large. The run passes if every 5xx is a 502, 503 or 504, no client gets another's reply, the queue drains, memory ends
within 20% of what it was after the first 1,000 requests, and /health takes under 250 ms at the 99th percentile.
"""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import re
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import httpx
import psutil
from server_load import TICKET, request_for, wait_for_url

CHAT = "/v1/chat/completions"
ENGINE_TIMEOUT = 5
STALL_SECONDS = ENGINE_TIMEOUT + 2
DEAD_SECONDS = 3  # longer than rawcall's retries
FAULTS = 8
WARM_REQUESTS = 1000
ALLOWED_GROWTH = 1.2
HEALTH_SECONDS = 0.25
EXPECTED = {"right", "refused", "left early", "engine fault"}

TINY_PARTS = json.dumps({"messages": [{"role": "user", "content": [{"type": "text", "text": "a"}] * 8000}] * 16})
INVALID = ["{", '{"messages": 5}', '{"messages": [{"role": "user", "content": "Hi"}], "tool_choice": "required"}']


class Engine:
    """The mock engine's process. Its port stays reserved while it is dead, so that no other program can take it."""

    def __init__(self) -> None:
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self._start()

    def stall(self) -> None:
        self._process.send_signal(signal.SIGSTOP)
        time.sleep(STALL_SECONDS)
        self._process.send_signal(signal.SIGCONT)

    def die(self) -> None:
        self._kill()
        time.sleep(DEAD_SECONDS)
        self._start()

    def close(self) -> None:
        self._kill()
        self._reservation.close()

    def _start(self) -> None:
        command = [sys.executable, Path(__file__).with_name("soak_engine.py"), str(self.port)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self._process.stdout.readline()

    def _kill(self) -> None:
        self._process.kill()
        self._process.communicate()


def large_request(number: int) -> tuple[str, int]:
    """A body and the status that it should get."""
    question = {"role": "user", "content": f"Look up ticket-{number}."}
    tools = request_for(3, leaves=False)[1]["tools"]
    match number // 200 % 5:
        case 0:
            tool = {"type": "function", "function": {"name": "look_up", "description": f"word{number} " * 300_000}}
            return json.dumps({"messages": [question], "tools": [tool]}), 400
        case 1:
            return TINY_PARTS, 400
        case 2:
            return " " * 5_000_000, 413
        case 3:
            return json.dumps({"messages": [{"role": "user", "content": f"word{number} " * 300_000}]}), 400
    history = [{"role": role, "content": f"Remark {n}."} for n in range(200) for role in ("user", "assistant")]
    return json.dumps({"messages": [*history, question], "tools": tools}), 200


async def send(client: httpx.AsyncClient, number: int) -> str:
    if number % 10 == 0:
        path, body = request_for(number, leaves=True)
        with contextlib.suppress(httpx.ReadTimeout):
            await client.post(path, json=body, timeout=httpx.Timeout(120, read=0.2))
        return "left early"
    if number % 200 == 1:
        content, status = large_request(number)
        return judge(await client.post(CHAT, content=content), number, status)
    if number % 20 == 2:
        return judge(await client.post(CHAT, content=INVALID[number % 3]), number, 400)
    path, body = request_for(number, leaves=False)
    return judge(await client.post(path, json=body), number, 200)


def judge(response: httpx.Response, number: int, expected_status: int) -> str:
    tickets = set(TICKET.findall(response.text))
    if tickets - {f"ticket-{number}"}:
        return "another's reply"
    if response.status_code in (502, 503, 504) or (response.is_success and '"error":{' in response.text):
        return "engine fault"  # the server's log shows whether an error in a stream was its own
    if response.status_code != expected_status:
        return f"status {response.status_code}"
    return "refused" if response.is_error else "right" if tickets else "no call"


def probe_health(url: str, parent: Connection) -> None:
    """In a process of its own, so that the clients' event loop does not count towards the time."""
    seconds = []
    with httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as client:
        while not parent.poll(0.1):
            started = time.perf_counter()
            client.get("/health").raise_for_status()
            seconds.append(time.perf_counter() - started)
    parent.send(seconds)


@dataclass
class Soak:
    url: str
    server: psutil.Process
    engine: Engine
    requests: int
    outcomes: Counter[str] = field(default_factory=Counter)
    memory: list[float] = field(default_factory=list)  # MiB, after each 1,000 requests
    faults: int = 0

    async def run(self, clients: int, max_seconds: float) -> None:
        numbers = iter(range(1, self.requests + 1))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(max_seconds):
                await asyncio.gather(self._disturb(), *(self._client(numbers) for _ in range(clients)))

    async def has_recovered(self) -> bool:
        async with self._connect() as client:
            answered = await send(client, 3) == "right"
            for _ in range(100):
                if (await client.get("/health")).json() == {"status": "ok", "running": 0, "waiting": 0}:
                    return answered
                await asyncio.sleep(0.1)
        return False

    def _connect(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(base_url=self.url, timeout=120, trust_env=False, verify=False)  # no TLS to set up

    async def _client(self, numbers: Iterator[int]) -> None:
        async with self._connect() as client:
            for number in numbers:
                try:
                    outcome = await send(client, number)
                except httpx.TransportError as error:
                    outcome = type(error).__name__
                self.outcomes[outcome] += 1
                if self.outcomes.total() % WARM_REQUESTS == 0 or self.outcomes.total() == self.requests:
                    self.memory.append(self.server.memory_info().rss / 2**20)

    async def _disturb(self) -> None:
        faults = min(FAULTS, max(2, self.requests // WARM_REQUESTS))
        for index in range(faults):
            while self.outcomes.total() < self.requests * (index + 1) // (faults + 1):
                await asyncio.sleep(0.1)
            await asyncio.to_thread(self.engine.die if index % 2 else self.engine.stall)
            self.faults += 1


def measure(options: argparse.Namespace, engine: Engine, log: Path) -> bool:
    command = [sys.executable, "-m", "rawcall", "serve", f"http://127.0.0.1:{engine.port}", "--port", "0"]
    flags = ["--engine", "llama-server", "--engine-timeout", str(ENGINE_TIMEOUT)]
    with log.open("w") as file, subprocess.Popen([*command, *flags], stderr=file) as process:
        try:
            soak = Soak(wait_for_url(process, log), psutil.Process(process.pid), engine, options.requests)
            ours, theirs = multiprocessing.Pipe()
            multiprocessing.Process(target=probe_health, args=(soak.url, theirs), daemon=True).start()
            theirs.close()
            started = time.perf_counter()
            asyncio.run(soak.run(options.clients, options.max_seconds))
            seconds, cpu = time.perf_counter() - started, sum(soak.server.cpu_times()[:2])
            ours.send("stop")
            health = ours.recv()
            recovered = asyncio.run(soak.has_recovered())
        finally:
            process.terminate()

    done, failures = soak.outcomes.total(), Counter(re.findall(r' error="(\w+)"', log.read_text()))
    percentiles = statistics.quantiles(health, n=100, method="inclusive")
    print(f"{done} requests from {options.clients} clients in {seconds:.0f} s, with {soak.faults} faults of the engine")
    print(f"outcomes: {dict(soak.outcomes)}\nfailures in the server's log: {dict(failures)}")
    print(f"server CPU: {cpu / max(done, 1) * 1000:.1f} ms a request, {cpu / seconds:.0%} of a core")
    print("server memory after each 1,000 requests, MiB:", " ".join(f"{sample:.0f}" for sample in soak.memory))
    print(f"/health, {len(health)} probes: median {percentiles[49] * 1000:.0f} ms, ", end="")
    print(f"99th percentile {percentiles[98] * 1000:.0f} ms, longest {max(health) * 1000:.0f} ms")
    checks = {
        "every request was sent in time": done == options.requests,
        "every reply was the right one, or the engine's fault": set(soak.outcomes) <= EXPECTED,
        "the server had no fault of its own": not {"internal_error", "model_error"} & set(failures),
        "its log has no traceback": "Traceback" not in log.read_text(),
        "it recovered, drained and exited cleanly": recovered and process.returncode == 0,
        "its memory held": bool(soak.memory) and soak.memory[-1] <= soak.memory[0] * ALLOWED_GROWTH,
        "/health stayed quick": percentiles[98] < HEALTH_SECONDS,
    }
    for claim, held in checks.items():
        print("pass" if held else "FAIL", claim)
    return all(checks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--max-seconds", type=float, default=3600)
    parser.add_argument("--log", type=Path, help="keep the server's log in this file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Engine()) as engine:
        passed = measure(options, engine, options.log or Path(folder, "server.log"))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
