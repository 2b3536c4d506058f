"""The parser's speed, as ratios against peers in one run. Exits with 1 if a target is missed.

python benchmarks/parser.py
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

import agent_tool_parser
import json_repair
from lark import Lark

from rawcall_parsers import StreamParser, Toolset, parse

PROPERTIES = {
    "city": {"type": "string"},
    "days": {"type": "integer"},
    "unit": {"enum": ["celsius", "fahrenheit"]},
    "hourly": {"type": "boolean"},
    "fields": {"type": "array", "items": {"type": "string"}},
}
TOOLS = Toolset([{"name": "get_weather", "parameters": {"properties": PROPERTIES, "required": ["city"]}}])
ARGUMENTS = {
    "city": "San Francisco, California",
    "days": 10,
    "unit": "celsius",
    "hourly": True,
    "fields": ["wind", "rain"],
}
CLEAN = json.dumps({"name": "get_weather", "arguments": ARGUMENTS})
PYTHON = f"[get_weather({', '.join(f'{key}={value!r}' for key, value in ARGUMENTS.items())})]"
REPAIRED = repr({"name": "get_weather", "arguments": ARGUMENTS})[:-2] + ",}}"
SENTENCES = "The set {2, 3, 5} is small. Put {name} in the template, then write if (x) { return y; } and stop.\n"
PROSE = SENTENCES * (100_000 // len(SENTENCES))

# The least that Lark needs to read these texts: it builds a tree, and neither values nor a validated call.
BARE_LARK = Lark(
    r"""
    ?start: value
    ?value: object | array | call | STRING | NUMBER | NAME
    object: "{" (pair ("," pair)* ","?)? "}"
    pair: STRING ":" value
    array: "[" (value ("," value)* ","?)? "]"
    call: NAME "(" (keyword ("," keyword)*)? ")"
    keyword: NAME "=" value
    STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
    %import common.CNAME -> NAME
    %import common.SIGNED_NUMBER -> NUMBER
    %ignore /\s+/
    """,
    parser="lalr",
)

GROWING: dict[str, Callable[[int], str]] = {
    "prose": lambda size: SENTENCES * (size // len(SENTENCES)),
    "one long argument": lambda size: json.dumps(
        {"name": "get_weather", "arguments": {"city": "a line\n" * (size // 8)}}
    ),
    "many calls": lambda size: f"<tool_call>{CLEAN}</tool_call>\n" * (size // 175),
    "opening braces": lambda size: "{" * size,
    "quotes": lambda size: '"' * size,
    "quotes in a call": lambda size: '{"name": "get_weather", "arguments": {"city": ' + '"' * size,
    "opening tags": lambda size: "<tool_call>" * (size // 11),
}


def seconds(*jobs: Callable[[], object], rounds: int = 15) -> list[float]:
    """The least CPU time of each job. They take turns, so that noise falls on all alike."""
    once = [min(_time(job, 1), _time(job, 1)) for job in jobs]
    repeats = [round(max(0.01, *once) / one) for one in once]  # A short timing would dodge more noise than a long one.
    times = [[_time(job, count) for job, count in zip(jobs, repeats, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def _time(job: Callable[[], object], count: int) -> float:
    start = time.process_time()
    for _ in range(count):
        job()
    return max(time.process_time() - start, 1e-7) / count


def by_character(text: str, tools: Toolset) -> None:
    parser = StreamParser(tools)
    for character in text:
        parser.feed(character)
    parser.close()


def _load_clean(text: str) -> object:
    return json.loads(CLEAN)


def against_peers() -> bool:
    rows = [
        (f"clean call, {len(CLEAN)} bytes", CLEAN, 1, "json.loads", json.loads, 12.0),
        ("the same in <tool_call>", f"<tool_call>\n{CLEAN}\n</tool_call>", 1, "json.loads", _load_clean, 12.0),
        ("Python-style call", PYTHON, 1, "bare Lark", BARE_LARK.parse, 1.5),
        ("repaired call", REPAIRED, 1, "bare Lark", BARE_LARK.parse, 1.5),
        ("100 KB of prose with braces", PROSE, 0, "json-repair", json_repair.loads, 0.1),
    ]
    print(f"{'':28}{'rawcall':>12}{'peer':>26}{'ratio':>8}{'target':>8}{'agent-tool-parser':>22}")
    is_met = True
    for label, text, calls, peer_name, peer, target in rows:
        assert len(parse(text, TOOLS).calls) == calls
        other = partial(agent_tool_parser.try_parse_tool_calls, text)
        ours, theirs, others = seconds(partial(parse, text, TOOLS), partial(peer, text), other)
        is_met &= ours / theirs <= target
        note = "" if len(other() or []) == calls else " (misreads it)"
        times = f"{ours * 1e6:9.1f} µs{peer_name:>13}{theirs * 1e6:10.1f} µs"
        print(f"{label:28}{times}{ours / theirs:8.2f}{target:8.2f}{others * 1e6:19.1f} µs{note}")
    return is_met


def against_size() -> bool:
    print(f"\n{'ten times the input (target: 12)':34}{'whole, 1 MB':>20}{'by character, 200 KB':>26}")
    is_met = True
    for label, make in GROWING.items():
        cells = []
        for read, size in ((parse, 1_000_000), (by_character, 200_000)):
            small, large = seconds(partial(read, make(size // 10), TOOLS), partial(read, make(size), TOOLS), rounds=5)
            is_met &= large / small <= 12
            cells.append(f"{large * 1e3:.1f} ms, {large / small:4.1f}x")
        print(f"{label:34}{cells[0]:>20}{cells[1]:>26}")
    return is_met


if __name__ == "__main__":
    sys.exit(0 if all([against_peers(), against_size()]) else 1)
