"""Finds a `max_tokens` that an endpoint accepts.

llama-server and Ollama stop at the end of the context. OpenAI-style endpoints refuse a reply that might reach it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from rawcall.backends.remote.client import Output
from rawcall.backends.remote.failures import Refused
from rawcall.errors import ContextOverflowError

Limit = TypeVar("Limit")


def with_first_accepted(
    generous: Iterable[Limit], asked: Limit, fitted: Iterable[Limit], complete: Callable[[Limit], Output]
) -> Output:
    """Tries the `generous` limits, then the one that was `asked` for, and if that overflows, the `fitted` ones."""
    failures: list[Exception] = []

    def limits() -> Iterator[Limit]:
        yield from generous
        failures.clear()
        yield asked
        if isinstance(failures[0], ContextOverflowError):
            yield from fitted

    for limit in limits():
        with closing(complete(limit)) as output:
            try:
                first = next(output)  # once there is text, a failure is final
            except (ContextOverflowError, Refused) as failure:
                failures.append(failure)
                continue
            yield first
            yield from output
            return
    raise failures[0]
