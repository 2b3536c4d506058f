"""How fast a tool call is, as ratios against other stacks in one interleaved run on the same model and threads.

python benchmarks/speed.py [MODEL] [--only ROW] [--cases N] [--json FILE] [--chart FILE.svg]
"""

import argparse
import json
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from speed_cases import CASES, EARLIER_REQUESTS, NOTE_TOOL, TOOLS
from speed_report import Measure, chart, paired, table
from speed_reuse import clients, dialogue, memory, restart
from speed_sides import NO_SERVER, Run, Stacks, call, interleaved
from speed_texts import QUESTIONS, passage

from rawcall.backends.local.cores import usable_cores
from rawcall.backends.protocol import Backend
from rawcall.models import resolve_model
from rawcall.models.library import dismiss_threads
from rawcall.reply import TextDelta

MODEL = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"
TRAINED_MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
HEAVY_MODULES = {"llama_cpp", "llguidance", "numpy", "fastapi", "starlette", "uvicorn", "httpx"}
PROSE_TOKENS = 48
PASSAGE_TOKENS = 200
TIMED, WARMING = CASES[:-2], CASES[-2:]
# The rows that are read off one shared pass over the cases, and the sides that each sets against rawcall.
PEERS = {
    "llama-cpp-python": ["llama-cpp-python"],
    "kernels": ["no-kernels"],
    "tools": ["sixty"],
    "drafts": ["no-drafts"],
}


class Benchmark:
    def __init__(self, stacks: Stacks, rows: list[str], count: int, trained_model: str) -> None:
        self.stacks, self.rows, self.count, self.trained_model = stacks, rows, count, trained_model

    @cached_property
    def calls(self) -> dict[str, list[Run]]:
        peers = [side for row in self.rows for side in PEERS.get(row, ())]
        return self.stacks.time_calls(["rawcall", *peers], TIMED[: self.count], WARMING)

    def compare(self, label: str, side: str, other: str, **target: float) -> Measure:
        return paired(label, both_called(self.calls[side], self.calls[other]), "s", **target)

    def llama_cpp_python(self) -> Iterator[Measure]:
        yield self.compare("Speed-up over chatml-function-calling", "llama-cpp-python", "rawcall", at_least=5)

    def kernels(self) -> Iterator[Measure]:
        yield self.compare("Speed-up of a call from our kernels", "no-kernels", "rawcall")

    def llama_server(self) -> Iterator[Measure]:
        """The server runs llama.cpp's own kernels, so only the first ratio tells what our requests to it cost."""
        label = "A call through llama-server, over the same in process with the same kernels"
        if not self.stacks.server_command():
            yield Measure(label, [], at_most=1.3, note=NO_SERVER)
            return
        runs = self.stacks.time_calls(["llama-server", "no-kernels", "rawcall"], TIMED[: self.count], WARMING)
        yield paired(label, both_called(runs["llama-server"], runs["no-kernels"]), "s", at_most=1.3)
        yield paired("The same with our kernels in process", both_called(runs["llama-server"], runs["rawcall"]), "s")

    def voice(self) -> Iterator[Measure]:
        """Short commands with the same twelve tools, on a model that calls them unaided."""
        label = "Speed-up over llama-server's own tool calling, 12 tools"
        if not self.stacks.server_command():
            yield Measure(label, [], at_least=1.5, note=NO_SERVER)
            return
        tools, count = TOOLS[:12], min(self.count, 12)
        later = [case._replace(tools=tools) for case in CASES[:count]]
        first = [case._replace(request=request) for case, request in zip(later, EARLIER_REQUESTS, strict=False)]
        warming = [case._replace(tools=tools) for case in WARMING]
        with Stacks(resolve_model(self.trained_model), self.stacks.threads) as stacks:
            runs = stacks.time_calls(["own-tools", "rawcall"], [*first, *later], warming)
        rows = ((label, slice(count, None), {"at_least": 1.5}), ("The same at a tool's first use", slice(count), {}))
        for title, part, target in rows:
            sides = [side[part] for side in runs.values()]
            measure = paired(title, both_called(*sides), "s", **target)
            called = " and ".join(str(sum(run.called for run in side)) for side in sides)
            note = f"{stacks.path.stem}; they call in {called} of {count}; {measure.note}"
            yield replace(measure, note=note.rstrip("; "))

    def prose(self) -> Iterator[Measure]:
        emulator, plain = self.stacks.ours(), self.stacks.llama()
        ours, theirs = [], []
        for question in QUESTIONS[: self.count]:
            events = stamped(emulator.stream(question, tools=TOOLS[:3], max_tokens=PROSE_TOKENS))
            messages = [{"role": "user", "content": question}]
            chunks = stamped(
                plain.create_chat_completion(messages, max_tokens=PROSE_TOKENS, temperature=0, stream=True)
            )
            dismiss_threads()  # the peer's idle ones would slow those of our next stream
            pair = (
                [(moment, event.text) for moment, event in events if isinstance(event, TextDelta)],
                [(moment, text) for moment, chunk in chunks if (text := chunk["choices"][0]["delta"].get("content"))],
            )
            if min(map(len, pair)) > PROSE_TOKENS // 4:
                ours.append(writing_rate(pair[0], emulator.backend))
                theirs.append(writing_rate(pair[1], emulator.backend))
        yield rate_ratio("Prose speed with tools on offer, over llama-cpp-python's", ours, theirs, at_least=0.95)

    def tools(self) -> Iterator[Measure]:
        yield self.compare("Time with 60 tools, over that with 3", "sixty", "rawcall", at_most=1.5)

    def drafts(self) -> Iterator[Measure]:
        def copy(emulator, text):
            request = f'Save this note, word for word: "{text}"'
            run, reply = call(emulator, request, [NOTE_TOOL], tool_choice="required", max_tokens=400)
            copied = run.called and len(reply.tool_calls[0].arguments["text"]) > 0.9 * len(text)
            return Run(run.seconds, copied)

        sides = {"drafts": self.stacks.ours(), "no-drafts": self.stacks.ours(drafts=False)}
        for emulator in sides.values():
            copy(emulator, "Buy milk.")
        copiers = {side: partial(copy, emulator) for side, emulator in sides.items()}
        passages = (passage(seed, PASSAGE_TOKENS, emulator.backend.count_tokens) for seed in range(3 * self.count))
        pairs: list[tuple[float, float]] = []
        while more := list(islice(passages, self.count - len(pairs))):  # a small model gives up on some
            runs = interleaved(copiers, more)
            pairs += both_called(runs["no-drafts"], runs["drafts"])
        yield paired("Speed-up from drafts, copying 200 tokens", pairs, "s", at_least=1.5)
        yield self.compare("Time with drafts on other calls, over that without", "rawcall", "no-drafts", at_most=1.05)

    def outside(self) -> Iterator[Measure]:
        shares = [1 - run.native_seconds / run.seconds for run in self.calls["rawcall"]]
        yield Measure("Share of the time outside llama.cpp", shares, at_most=0.05)

    def imports(self) -> Iterator[Measure]:
        heavy = set()
        for arguments in (["-c", "import rawcall"], ["-m", "rawcall", "--help"]):
            log = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, check=True)
            heavy |= HEAVY_MODULES & {line.rpartition("|")[2].strip() for line in log.stderr.decode().splitlines()}
        label = "Heavy modules loaded by `import rawcall` and `rawcall --help`"
        yield Measure(label, [len(heavy)], at_most=0, note=", ".join(sorted(heavy)))


ROWS: dict[str, Callable[[Benchmark], Iterator[Measure]]] = {
    # First, because a child process starts out with its parent's peak.
    "memory": lambda run: memory(run.stacks, run.count),
    "llama-cpp-python": Benchmark.llama_cpp_python,
    "kernels": Benchmark.kernels,
    "llama-server": Benchmark.llama_server,
    "voice": Benchmark.voice,
    "dialogue": lambda run: dialogue(run.stacks, run.count),
    "clients": lambda run: clients(run.stacks, run.count),
    "restart": lambda run: restart(run.stacks, run.count),
    "prose": Benchmark.prose,
    "tools": Benchmark.tools,
    "drafts": Benchmark.drafts,
    "outside": Benchmark.outside,
    "imports": Benchmark.imports,
}


def both_called(runs: list[Run], others: list[Run]) -> list[tuple[float, float]]:
    """The seconds of each case in which both sides make a call."""
    return [
        (one.seconds, other.seconds) for one, other in zip(runs, others, strict=True) if one.called and other.called
    ]


def rate_ratio(label: str, ours: list[float], theirs: list[float], **target: float) -> Measure:
    return paired(label, list(zip(ours, theirs, strict=True)), "tokens/s", **target)


def stamped(items: Iterable) -> list[tuple[float, object]]:
    return [(time.perf_counter(), item) for item in items]


def writing_rate(pieces: list[tuple[float, str]], backend: Backend) -> float:
    """Tokens a second from the first piece of text to the last."""
    return backend.count_tokens("".join(text for _, text in pieces[1:])) / (pieces[-1][0] - pieces[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default=MODEL)
    parser.add_argument("--trained-model", default=TRAINED_MODEL, help="for the voice row, in ChatML")
    parser.add_argument("--only", action="append", choices=ROWS, metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--cases", type=int, default=len(TIMED), help="the most cases in a row")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--json", type=Path, help="write every value to this file")
    parser.add_argument("--chart", type=Path, help="draw the speed-ups in this SVG file")
    options = parser.parse_args()
    if options.cases < 1:
        parser.error("--cases must be at least 1")

    path = resolve_model(options.model)
    rows = [row for row in ROWS if row in (options.only or ROWS)]
    with Stacks(path, options.threads) as stacks:
        benchmark = Benchmark(stacks, rows, options.cases, options.trained_model)
        measures = [measure for row in rows for measure in ROWS[row](benchmark)]
    title = f"{path.stem}, {options.threads} threads, {platform.machine()}"
    print(f"{title}\n\n{table(measures)}")
    if options.json:
        options.json.write_text(json.dumps({"run": title, "measures": [measure.as_json() for measure in measures]}))
    if options.chart:
        options.chart.write_text(chart(measures, title), "utf-8")


if __name__ == "__main__":
    main()
