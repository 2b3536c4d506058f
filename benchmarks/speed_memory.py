"""One side of the memory row, in a process of its own. Prints the peak resident size after each request."""

import json
import resource
import sys
from collections.abc import Iterator

from speed_cases import CASES

CONVERSATIONS = 8  # they alternate, so that saved prefixes come and go


def bare(path: str, context: int, threads: int, requests: int) -> Iterator[object]:
    from llama_cpp import Llama

    model = Llama(path, n_ctx=context, n_threads=threads, n_threads_batch=threads, verbose=False)
    for case in CASES[:requests]:
        yield model.create_completion(json.dumps(case.tools) + case.request, max_tokens=4, temperature=0)


def ours(path: str, context: int, threads: int, requests: int) -> Iterator[object]:
    from rawcall import Emulator

    with Emulator(path, context_size=context, threads=threads) as emulator:
        for index in range(requests):
            case = CASES[index % CONVERSATIONS]
            # Most replies are cut short to save time; each still prepares its prompt, grammar and cache entry.
            yield emulator.complete(f"{case.request} #{index}", tools=case.tools, max_tokens=4 if index % 10 else 64)


if __name__ == "__main__":
    side, path, *numbers = sys.argv[1:]
    replies = {"bare": bare, "ours": ours}[side](path, *map(int, numbers))
    print(json.dumps([resource.getrusage(resource.RUSAGE_SELF).ru_maxrss for _ in replies]))
