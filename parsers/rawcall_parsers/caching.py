"""A cache that is bounded in bytes. A bound on entries is none when a client chooses how large each entry is."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_MEGABYTE = 1 << 20
_BYTES_AN_ENTRY = 200  # The cache's own records.


def bounded_cache(
    megabytes: float, *, unseen: Callable[[Any], int] | None = None
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """As `functools.lru_cache`, but the arguments and results that it keeps fit in `megabytes`.

    They are measured by `size_of`. For a result that holds more than that can see, such as a compiled grammar,
    `unseen` gives an estimate of the rest in bytes. An entry that is larger than the whole cache is not kept.
    """
    capacity = int(megabytes * _MEGABYTE)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        entries: OrderedDict[Hashable, tuple[R, int]] = OrderedDict()
        lock, used = Lock(), 0

        @wraps(function)
        def cached(*args: P.args, **kwargs: P.kwargs) -> R:
            nonlocal used
            key = (args, *kwargs.items())
            with lock:
                if entry := entries.get(key):
                    entries.move_to_end(key)
                    return entry[0]
            result = function(*args, **kwargs)
            size = _BYTES_AN_ENTRY + size_of((key, result), capacity) + (unseen(result) if unseen else 0)
            if size > capacity:
                return result
            with lock:
                if entry := entries.get(key):  # Another thread was quicker, and callers may compare by identity.
                    return entry[0]
                entries[key] = (result, size)
                used += size
                while used > capacity:
                    used -= entries.popitem(last=False)[1][1]
            return result

        return cached

    return decorate


def size_of(value: object, most: int = sys.maxsize) -> int:
    """The bytes of a value and of all that it holds in containers and dataclass fields. Counting stops past `most`."""
    size, seen = 0, set()
    waiting: list[Any] = [value]
    while waiting and size <= most:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        size += sys.getsizeof(value)
        if type(value) is str:
            continue
        if isinstance(value, dict):
            waiting += value
            waiting += value.values()
        elif isinstance(value, (tuple, list, set, frozenset)):
            waiting += value
        elif fields := getattr(type(value), "__dataclass_fields__", None):
            waiting += [getattr(value, name, None) for name in fields]
    return size
