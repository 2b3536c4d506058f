"""What `rawcall serve` costs in front of an engine that answers at once, against a proxy on the same libraries.

    python benchmarks/layer.py [--requests 500] [--clients 8] [--streams 200]

Each request offers five tools and gets one call. No two have the same words.
"""

import argparse
import itertools
import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil
from layer_servers import HOLD
from processes import serving
from speed_cases import TOOLS

WARM_UP = 20
PATIENCE = 60  # seconds
NUMBERS = itertools.count()


def connect(url: str) -> closing[HTTPConnection]:
    return closing(HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE))


def ask(connection: HTTPConnection, more: str = "", stream: bool = False) -> float:
    """The seconds that one request takes."""
    messages = [{"role": "user", "content": f"What is the weather in Lisbon? {more}"}]
    messages.insert(0, {"role": "system", "content": f"This is conversation {next(NUMBERS)}."})
    body = json.dumps({"model": "any", "messages": messages, "tools": TOOLS[:5], "stream": stream}).encode()
    began = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    reply = connection.getresponse().read()
    seconds = time.perf_counter() - began
    if b"Lisbon" not in reply or b'"tool_calls"' not in reply or (stream and b"[DONE]" not in reply):
        raise HTTPException(f"no call in {reply[-300:]!r}")
    return seconds


def added_milliseconds(urls: dict[str, str], requests: int) -> dict[str, list[float]]:
    """Quartiles of the time beyond that of asking the engine directly. The sides take turns."""
    with ExitStack() as stack:
        connections = {side: stack.enter_context(connect(url)) for side, url in urls.items()}
        rounds = [{side: ask(line) for side, line in connections.items()} for _ in range(WARM_UP + requests)][WARM_UP:]
    direct = statistics.median(times["engine"] for times in rounds)
    return {side: statistics.quantiles(1000 * (times[side] - direct) for times in rounds) for side in urls}


def under_load(url: str, requests: int, clients: int) -> tuple[float, float]:
    """Requests a second, and the server's milliseconds of CPU for each, which a busy machine hardly moves."""
    port = url.rpartition(":")[2]
    server = next(child for child in psutil.Process().children() if child.cmdline()[-1] == port)

    def client(_: int) -> int:
        with connect(url) as connection:
            return len([ask(connection) for _ in range(max(1, requests // clients))])

    began, used = time.perf_counter(), sum(server.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as pool:
        served = sum(pool.map(client, range(clients)))
    return served / (time.perf_counter() - began), 1000 * (sum(server.cpu_times()[:2]) - used) / served


def failed_streams(url: str, streams: int) -> list[BaseException]:
    """The engine answers none of them until all are open."""

    def client() -> None:
        with connect(url) as connection:
            ask(connection, HOLD, stream=True)

    with ThreadPoolExecutor(streams) as pool:
        results = [pool.submit(client) for _ in range(streams)]
    return [error for result in results if (error := result.exception())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--streams", type=int, default=200)
    options = parser.parse_args()

    servers = (sys.executable, Path(__file__).with_name("layer_servers.py"))
    with (
        serving(*servers, "engine", options.streams) as engine,
        serving(*servers, "proxy", engine) as proxy,
        serving(sys.executable, "-m", "rawcall", "serve", engine, "--engine", "llama-server") as rawcall,
    ):
        urls = {"bare proxy": proxy, "rawcall": rawcall}
        added = added_milliseconds({"engine": engine, **urls}, options.requests)
        loads = {side: under_load(url, options.requests, options.clients) for side, url in urls.items()}
        failures = failed_streams(rawcall, options.streams)

    for side in urls:
        low, median, high = added[side]
        rate, cpu = loads[side]
        print(f"{side:10}  adds {median:.1f} ms ({low:.1f} to {high:.1f}), {rate:.0f} requests/s, {cpu:.1f} ms of CPU")
    print(f"ratio of added time: {added['rawcall'][1] / added['bare proxy'][1]:.1f}")
    print(f"{options.streams} streams open at once: {len(failures)} errors")
    if failures:
        raise SystemExit(f"the first: {failures[0]!r}")


if __name__ == "__main__":
    main()
