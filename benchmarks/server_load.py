"""Load a real server process on the scripted backend, and look for errors, mixed-up replies and growing memory.

    python benchmarks/server_load.py [--clients 50] [--requests 2000]

Requests take turns among the three wire formats, whole and streamed. A tenth hang up early, and a seventh offer 60
tools, the rest 5. Each has a ticket of its own, in its question and in a tool, which the model repeats in its call.
"""

import argparse
import asyncio
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil

from rawcall import Emulator, ScriptedBackend
from rawcall.backends.protocol import Job
from rawcall.server.process import serve
from rawcall.server.settings import ServerSettings

TICKET = re.compile(r"ticket-\d+")
PATHS = ("/v1/chat/completions", "/v1/responses", "/v1/messages")
MEMORY_SAMPLES = 8
ALLOWED_GROWTH = 1.1  # over the second half of the run, when bounded caches are full


def model_output(job: Job) -> str:
    if not (tickets := TICKET.findall(job.prompt)):  # a request from elsewhere, under --serve
        return "Which ticket?"
    prose = "I am looking it up. " * (100 if "at length" in job.prompt else 1)
    return f'{prose}\n[look_up(ticket="{tickets[-1]}")]'


def request_for(number: int, *, leaves: bool) -> tuple[str, dict]:
    path = PATHS[number % 3]
    schema = {"type": "object", "properties": {"ticket": {"type": "string"}}, "required": ["ticket"]}
    descriptions = {"look_up": f"Look up one of the first {number} tickets."}  # new each time, to fill any cache
    descriptions |= {f"action_{n}": f"Do action {n} on a ticket." for n in range(59 if number % 7 == 0 else 4)}
    functions = [{"name": name, "description": text} for name, text in descriptions.items()]
    messages = [{"role": "user", "content": f"Look up ticket-{number}{' at length' if leaves else ''}."}]
    if path == "/v1/responses":
        body = {"input": messages, "tools": [{"type": "function", **f, "parameters": schema} for f in functions]}
    elif path == "/v1/messages":
        body = {"messages": messages, "tools": [{**f, "input_schema": schema} for f in functions]}
    else:
        tools = [{"type": "function", "function": {**f, "parameters": schema}} for f in functions]
        body = {"messages": messages, "tools": tools}
    return path, {**body, "stream": number // 10 % 2 == 0}


async def send(client: httpx.AsyncClient, number: int) -> str:
    leaves = number % 10 == 0
    path, body = request_for(number, leaves=leaves)
    if leaves:  # a stream is dropped once it has begun, and a whole reply while it waits
        with contextlib.suppress(httpx.ReadTimeout):
            async with client.stream("POST", path, json=body, timeout=60 if body["stream"] else 0.2) as response:
                if response.is_error:
                    return f"status {response.status_code}"
        return "left early"
    response = await client.post(path, json=body)
    if response.is_error:
        return f"status {response.status_code}"
    return "right" if set(TICKET.findall(response.text)) == {f"ticket-{number}"} else "wrong reply"


async def run_clients(url: str, server: psutil.Process, clients: int, requests: int) -> tuple[Counter, list[float]]:
    outcomes: Counter[str] = Counter()
    memory = []
    numbers = iter(range(1, requests + 1))

    async def one_client() -> None:
        async with httpx.AsyncClient(base_url=url, timeout=60, verify=False) as client:  # no TLS here to set up
            for number in numbers:
                outcome = await send(client, number)
                outcomes[outcome] += 1
                if outcomes.total() % max(1, requests // MEMORY_SAMPLES) == 0:
                    memory.append(server.memory_info().rss / 2**20)

    await asyncio.gather(*(one_client() for _ in range(clients)))
    return outcomes, memory


def wait_for_url(process: subprocess.Popen, log: Path) -> str:
    while not (found := re.search(r"(http://\S+)/v1", log.read_text())):
        if process.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.05)
    return found[1]


def measure(clients: int, requests: int, log: Path) -> bool:
    with log.open("w") as file, subprocess.Popen([sys.executable, __file__, "--serve"], stderr=file) as process:
        try:
            url, server = wait_for_url(process, log), psutil.Process(process.pid)
            started, cpu_before = time.perf_counter(), sum(server.cpu_times()[:2])
            outcomes, memory = asyncio.run(run_clients(url, server, clients, requests))
            seconds, cpu = time.perf_counter() - started, sum(server.cpu_times()[:2]) - cpu_before
        finally:
            process.terminate()
    lines = log.read_text()
    faults = len(re.findall(r" 5\d\d \d+ms| cause=|Traceback", lines))
    print(f"{requests} requests from {clients} clients in {seconds:.1f} s: {dict(outcomes)}")
    print(f"server log: {faults} faults, {lines.count('client_disconnected')} disconnects; exit {process.returncode}")
    print(f"server CPU: {cpu / requests * 1000:.1f} ms a request")
    print("server memory, MiB:", " ".join(f"{sample:.0f}" for sample in memory))
    flat = memory[-1] <= memory[len(memory) // 2] * ALLOWED_GROWTH
    return set(outcomes) <= {"right", "left early"} and flat and not faults and process.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--serve", action="store_true", help="only run the scripted server, on a free port")
    arguments = parser.parse_args()
    if arguments.serve:
        with Emulator(ScriptedBackend(model_output, context_size=16384), aids=False, trim_history=False) as emulator:
            serve(emulator, ServerSettings(port=0))
        return
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if measure(arguments.clients, arguments.requests, Path(folder, "server.log")) else 1)


if __name__ == "__main__":
    main()
