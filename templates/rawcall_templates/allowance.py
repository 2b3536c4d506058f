"""Counts the time and the memory that one rendering of a chat template takes."""

import sys
import time
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import TypeVar

from jinja2.exceptions import SecurityError
from jinja2.utils import Namespace

MAX_CPU_SECONDS = 3.0
SECONDS_PER_MESSAGE = 0.01  # added to that, since some templates go through all messages for each one
MAX_BYTES = 32 * 2**20
BYTES_PER_INPUT_BYTE = 16  # added to the cap, since a template holds a few copies of a long conversation

_STEPS_BETWEEN_CLOCKS = 16
_ITEM_BYTES = 64
_SEQUENCES = (list, tuple, set, range, ItemsView, KeysView, ValuesView)

T = TypeVar("T")


class Allowance:
    """Each value that the template makes is kept in a ledger, until nothing else refers to it."""

    def __init__(self, given: object, messages: int) -> None:
        self._seconds = MAX_CPU_SECONDS + SECONDS_PER_MESSAGE * messages
        self._deadline = time.thread_time() + self._seconds
        self._steps = 0
        self._cap = MAX_BYTES + BYTES_PER_INPUT_BYTE * sum(_sizes(given))
        self._ledger: dict[int, object] = {}
        self._held = 0
        self._next_sweep = self._cap // 8

    def step(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_CLOCKS == 0 and time.thread_time() > self._deadline:
            raise SecurityError(f"it ran for more than {self._seconds:.3g} seconds")

    def expect(self, size: int) -> None:
        """Refuse, before it is made, a value of this size."""
        if size > self._cap:
            raise SecurityError(f"its values are too large: it may use {self._cap >> 20} MiB")

    def weigh(self, value: object) -> int:
        """About the length of a value as text. A list that holds another twice is small, but its text is not."""
        if isinstance(value, str):
            return len(value)
        total = 0
        for size in _sizes(value):
            total += size
            self.step()
            self.expect(total)
        return total

    def keep(self, value: T) -> T:
        self.step()
        if isinstance(value, str | list | tuple | dict | int) and id(value) not in self._ledger:
            self._ledger[id(value)] = value
            self._held += _ITEM_BYTES + sys.getsizeof(value)
            if self._held > self._next_sweep:
                self._sweep()
        return value

    def _sweep(self) -> None:
        ledger = self._ledger
        ledger[0] = object()
        unused = sys.getrefcount(ledger[0])
        # The newest go first, because they are what holds the older ones.
        for key in reversed(list(ledger)):
            if sys.getrefcount(ledger[key]) <= unused:
                del ledger[key]
        self._held = sum(_ITEM_BYTES + sys.getsizeof(value) for value in ledger.values())
        self.expect(self._held)
        self._next_sweep = self._held + self._cap // 8


def _sizes(value: object) -> Iterator[int]:
    waiting = [iter([value])]
    while waiting:
        for item in waiting[-1]:
            if isinstance(item, str):
                yield 8 + len(item)
                continue
            yield 8 + (item.bit_length() if isinstance(item, int) else 0)
            if isinstance(item, Namespace):
                item = item._Namespace__attrs  # it prints its attributes
            if isinstance(item, (Mapping, *_SEQUENCES)):
                waiting.append(iter((*item, *item.values()) if isinstance(item, Mapping) else item))
                break
        else:
            waiting.pop()
