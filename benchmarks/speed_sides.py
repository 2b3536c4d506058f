"""The stacks that the speed benchmark compares. All load the same file with the same threads and context."""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from llama_cpp import Llama
from processes import serving
from speed_cases import TOOLS, Case

from rawcall import Emulator
from rawcall.backends.local import LocalBackend
from rawcall.backends.local.native import may_use_flash_attention

CONTEXT = 4096
LONGEST_CALL = 96  # tokens
TEMPLATE = Path(__file__).with_name("speed_tools.jinja")
# The settings that rawcall takes with llama.cpp's own kernels. They make the server faster than its defaults do.
CPU_FLAGS = () if may_use_flash_attention() else ("--flash-attn", "off", "--cache-type-k", "q8_0")
NO_SERVER = "llama-server is not on PATH"


@dataclass(frozen=True)
class Run:
    seconds: float
    called: bool
    native_seconds: float = 0.0


class Stacks(ExitStack):
    """Each side has a model of its own, so that none profits from another's cache."""

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__()
        self.path, self.threads = path, threads

    def ours(self, **switches: bool) -> Emulator:
        backend = LocalBackend(self.path, context_size=CONTEXT, threads=self.threads, **switches)
        self.callback(backend.close)
        return Emulator(backend)

    def llama(self, **options: Any) -> Llama:
        threads = {"n_threads": self.threads, "n_threads_batch": self.threads}
        model = Llama(str(self.path), n_ctx=CONTEXT, n_gpu_layers=-1, verbose=False, **threads, **options)
        self.callback(model.close)
        return model

    def server_command(self) -> list[object] | None:
        options = ["--model", self.path, "--ctx-size", CONTEXT, "--threads", self.threads, "--host", "127.0.0.1"]
        return ["llama-server", *options] if shutil.which("llama-server") else None

    def caller(self, side: str) -> Callable[[Case], Run]:
        if side == "llama-cpp-python":
            return partial(call_by_name, self.llama(chat_format="chatml-function-calling"))
        if side == "own-tools":
            url = self.enter_context(
                serving(*self.server_command(), *CPU_FLAGS, "--jinja", "--chat-template-file", TEMPLATE)
            )
            client = httpx.Client(base_url=url, timeout=None, trust_env=False)
            return partial(call_with_own_tools, self.enter_context(client))
        if side == "llama-server":
            url = self.enter_context(serving(*self.server_command(), *CPU_FLAGS))
            emulator = self.enter_context(Emulator(url, engine="llama-server"))
        else:
            emulator = self.ours(drafts=side != "no-drafts", kernels=side != "no-kernels")
        return lambda case: call(emulator, case.request, TOOLS if side == "sixty" else case.tools)[0]

    def time_calls(self, sides: Iterable[str], cases: Sequence[Case], warming: Sequence[Case]) -> dict[str, list[Run]]:
        with Stacks(self.path, self.threads) as own:
            callers = {side: own.caller(side) for side in sides}
            interleaved(callers, warming)
            return interleaved(callers, cases)


def interleaved(sides: Mapping[str, Callable[[Any], Any]], cases: Sequence[Any]) -> dict[str, list[Any]]:
    """Every side takes each case, and they take turns at going first."""
    results: dict[str, list[Any]] = {side: [] for side in sides}
    names = list(sides)
    for index, case in enumerate(cases):
        print(f"{', '.join(names)}: {index + 1} of {len(cases)}", file=sys.stderr)
        first = index % len(names)
        for side in names[first:] + names[:first]:
            results[side].append(sides[side](case))
    return results


def call(emulator: Emulator, request: str, tools: list[dict[str, Any]], **options: Any) -> tuple[Run, Any]:
    def native() -> float:
        return getattr(emulator.backend, "native_seconds", 0.0)

    native_before, began = native(), time.perf_counter()
    reply = emulator.complete(request, tools=tools, **{"max_tokens": LONGEST_CALL, **options})
    return Run(time.perf_counter() - began, bool(reply.tool_calls), native() - native_before), reply


def call_by_name(model: Llama, case: Case) -> Run:
    """Left to choose, this handler seldom calls. It lists the tools only if there is a system message."""
    messages = [{"role": "system", "content": "You can call functions."}, {"role": "user", "content": case.request}]
    choice = {"type": "function", "function": {"name": case.tool}}
    began = time.perf_counter()
    reply = model.create_chat_completion(
        messages, tools=case.tools, tool_choice=choice, temperature=0, max_tokens=LONGEST_CALL
    )
    seconds = time.perf_counter() - began
    finished = reply["usage"]["completion_tokens"] < LONGEST_CALL
    return Run(seconds, finished and bool(reply["choices"][0]["message"].get("tool_calls")))


def call_with_own_tools(client: httpx.Client, case: Case) -> Run:
    messages = [{"role": "user", "content": case.request}]
    body = {"messages": messages, "tools": case.tools, "temperature": 0, "max_tokens": LONGEST_CALL}
    began = time.perf_counter()
    response = client.post("/v1/chat/completions", json=body)
    seconds = time.perf_counter() - began
    return Run(seconds, response.is_success and bool(response.json()["choices"][0]["message"].get("tool_calls")))
