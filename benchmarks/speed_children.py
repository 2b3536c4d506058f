"""The sides that need a process of their own: those that are measured by peak memory, and a first call."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from speed_cases import CASES, TOOLS

CONVERSATIONS = 8  # they alternate, so that saved prefixes come and go


@contextmanager
def empty_cache() -> Iterator[Path]:
    """A cache folder with no prompts in it, so that the user's are neither used nor displaced."""
    from rawcall.models.cache import cache_folder

    embedders = cache_folder() / "embedders"
    embedders.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "embedders").symlink_to(embedders)
        yield Path(folder)


def in_child(side: str, cache: Path, *arguments: object) -> Any:
    environment = os.environ | {"RAWCALL_CACHE": str(cache), "RAWCALL_PROMPT_CACHE_GB": ""}
    command = [sys.executable, __file__, side, json.dumps(arguments, default=str)]
    return json.loads(subprocess.check_output(command, env=environment))


def peaks_of_rawcall(path: str, context: int, threads: int, requests: int) -> list[int]:
    """The peak resident size after each request."""
    sys.modules["mistral_common"] = None  # only our tests install it, but gguf would import it
    from rawcall import Emulator

    peaks = []
    with Emulator(path, context_size=context, threads=threads) as emulator:
        for index in range(requests):
            case = CASES[index % CONVERSATIONS]
            # Most replies are cut short to save time. A led model still drafts and weighs its call.
            emulator.complete(f"{case.request} #{index}", tools=case.tools, max_tokens=4 if index % 10 else 64)
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return peaks


def peak_of_server(command: list[str], prompts: list[str]) -> int:
    import httpx
    from processes import serving

    with serving(*command) as url, httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
        for prompt in prompts:
            client.post("/completion", json={"prompt": prompt, "n_predict": 4}).raise_for_status()
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def first_call(path: str, context: int, threads: int, system: str, request: str) -> dict[str, float]:
    """From a loaded model to its first reply."""
    from rawcall import Emulator

    messages = [{"role": "system", "content": system}, {"role": "user", "content": request}]
    with Emulator(path, context_size=context, threads=threads) as emulator:
        began = time.perf_counter()
        emulator.complete(messages, tools=TOOLS[:3], max_tokens=64)
        return {"seconds": time.perf_counter() - began, "tokens": emulator.backend.tokens_read}


if __name__ == "__main__":
    sides = {side.__name__: side for side in (peaks_of_rawcall, peak_of_server, first_call)}
    print(json.dumps(sides[sys.argv[1]](*json.loads(sys.argv[2]))))
