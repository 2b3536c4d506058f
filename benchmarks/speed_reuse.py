"""The rows of the speed benchmark that span several turns, clients or processes."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from speed_cases import CASES, TOOLS, Case
from speed_children import CONVERSATIONS, empty_cache, in_child
from speed_report import Measure, paired
from speed_sides import CONTEXT, NO_SERVER, Stacks, call, interleaved
from speed_texts import passage

from rawcall import Emulator

TURNS, CLIENTS, SYSTEM_TOKENS, STORY_TOKENS = 10, 4, 2000, 64
MOST_REPEATS = 3  # of a row whose every case is many turns


def memory(stacks: Stacks, count: int) -> Iterator[Measure]:
    requests = min(100, 4 * count)
    print(f"memory: {requests} requests", file=sys.stderr)
    with empty_cache() as cache:
        ours = in_child("peaks_of_rawcall", cache, stacks.path, CONTEXT, stacks.threads, requests)
        label = "Peak memory, over llama-server's"
        if command := stacks.server_command():
            prompts = [f"{case.tools} {case.request}" for case in CASES[: min(requests, CONVERSATIONS)]]
            theirs = in_child("peak_of_server", cache, command, prompts)
            unit = 10**6 if sys.platform == "darwin" else 10**6 / 1024
            yield paired(label, [(ours[-1] / unit, theirs / unit)], "MB", at_most=1.2)
        else:
            yield Measure(label, [], at_most=1.2, note=NO_SERVER)
    label = f"Peak memory after {requests} requests, over that after {requests // 2}"
    yield Measure(label, [ours[-1] / ours[requests // 2 - 1]], at_most=1.02)


def dialogue(stacks: Stacks, count: int) -> Iterator[Measure]:
    """Every token that goes through the model counts, from a cold start: replies and scored alternatives too."""

    def read_and_last_prompt(assist: str, start: int) -> tuple[int, int]:
        with Stacks(stacks.path, stacks.threads) as own:
            emulator, messages = own.ours().with_options(assist=assist), []
            for case in CASES[start : start + TURNS]:
                messages.append({"role": "user", "content": case.request})
                for _ in range(2):  # the calls, and the answer to their results
                    asked, tools = [*messages], TOOLS[start : start + 12]
                    reply = emulator.complete(asked, tools=tools, max_tokens=64)
                    result = {"role": "tool", "content": '{"status": "done", "value": 17}'}
                    messages += [reply.message, *({**result, "tool_call_id": made.id} for made in reply.tool_calls)]
                    if not reply.tool_calls:
                        break
            # A led model's own last prompt may leave the earlier messages out.
            return emulator.backend.tokens_read, emulator.count_tokens(asked, tools=tools)

    starts = range(0, TURNS * min(count, MOST_REPEATS), TURNS)
    runs = interleaved({assist: partial(read_and_last_prompt, assist) for assist in ("auto", "off")}, starts)
    yield paired("Tokens read in a ten-turn dialogue, over its last prompt's", runs["auto"], "tokens", at_most=1.2)
    yield paired("The same with assist off", runs["off"], "tokens", at_most=1.2)


def restart(stacks: Stacks, count: int) -> Iterator[Measure]:
    """Each request is a process's first: with an empty cache, then the one that it or another request left."""
    count_tokens, system = stacks.ours().backend.count_tokens, ""
    while count_tokens(system) < SYSTEM_TOKENS:
        system += passage(len(system), 100, count_tokens) + "\n"
    repeats, pairs, same = min(count, MOST_REPEATS), [], []
    with ExitStack() as stack:
        earlier = None
        for index in range(repeats + 1):
            print(f"restart: {index + 1} of {repeats + 1}", file=sys.stderr)
            cache = stack.enter_context(empty_cache())
            arguments = (stacks.path, CONTEXT, stacks.threads, system, CASES[index % 3].request)
            cold = in_child("first_call", cache, *arguments)
            if earlier:
                pairs.append((in_child("first_call", earlier, *arguments), cold))
                same.append((in_child("first_call", cache, *arguments)["seconds"], cold["seconds"]))
            earlier = cache
    seconds, tokens = ([(warm[key], cold[key]) for warm, cold in pairs] for key in ("seconds", "tokens"))
    yield paired("First call after a restart, over a cold one", seconds, "s", at_most=0.2)
    yield paired("The same in tokens read", tokens, "tokens")
    yield paired("The same in time, for a request that was made before the restart", same, "s", at_most=0.2)


def clients(stacks: Stacks, count: int) -> Iterator[Measure]:
    def calls(emulator: Emulator, case: Case) -> object:
        return [(made.name, made.arguments) for made in call(emulator, case.request, case.tools)[1].tool_calls]

    def story(emulator: Emulator, case: Case) -> object:
        return emulator.complete(f"Write a long story that begins: {case.request}", max_tokens=STORY_TOKENS).text

    for kind, assist, turn in (("calls", "auto", calls), ("calls, assist off", "off", calls), ("prose", "off", story)):
        seconds, same = _at_once_and_in_turn(stacks, assist, turn, min(count, MOST_REPEATS))
        yield paired(f"Speed-up of four clients at once, over one after another: {kind}", seconds, "s", at_least=1.6)
        yield Measure("Share of them that get the same", [statistics.mean(same)], note=f"{len(same)} turns")


def _at_once_and_in_turn(
    stacks: Stacks, assist: str, turn: Callable[[Emulator, Case], object], repeats: int
) -> tuple[list[tuple[float, float]], list[bool]]:
    """Each group's seconds in turn and at once, and for each request whether both gave the same."""

    def serve(emulator: Emulator, workers: int, cases: list[Case]) -> tuple[float, list[object]]:
        began = time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            results = list(pool.map(partial(turn, emulator), cases))
        return time.perf_counter() - began, results

    with Stacks(stacks.path, stacks.threads) as own:
        widths = {"in turn": 1, "at once": CLIENTS}
        sides = {side: partial(serve, own.ours().with_options(assist=assist), width) for side, width in widths.items()}
        for side in sides.values():
            side(CASES[-2:])  # two, so that the second context is made
        groups = [CASES[at * CLIENTS :][:CLIENTS] for at in range(repeats)]
        pairs = list(zip(*interleaved(sides, groups).values(), strict=True))
    same = [one == other for alone, together in pairs for one, other in zip(alone[1], together[1], strict=True)]
    return [(alone[0], together[0]) for alone, together in pairs], same
