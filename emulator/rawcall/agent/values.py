"""Turn whatever a tool returns or raises into text for the model."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from rawcall.agent.threads import in_thread
from rawcall.agent.wording import say

# An iterator may never end. Each value counts as its length plus a fixed size, so the limit is roughly in bytes.
_MOST_READ = 64 * 1024 * 1024
_SIZE_OF_A_VALUE = 64
_DEEPEST_ITERATOR = 50


def as_text(value: Any) -> str:
    """A string as it is, and anything else as JSON, or failing that as Python prints it. It never raises."""
    try:
        text = value if isinstance(value, str) else _as_json(value)
    except Exception as error:
        text = say("unreadable_result", type(error).__name__, message_of(error))
    # File names can hold lone surrogates, which no tokenizer takes.
    return text.encode(errors="backslashreplace").decode()


def _as_json(value: Any) -> str:
    try:
        plain = to_jsonable_python(value, fallback=_printed)
    except (UnicodeError, ValueError) as error:
        if isinstance(error, UnicodeError) or "Circular reference" in message_of(error):
            return repr(value)
        raise
    try:
        return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    except ValueError:  # an integer with more digits than Python agrees to print
        return to_json(plain).decode()


def _printed(value: Any) -> str:
    try:
        return str(value)
    except Exception:
        return repr(value)


def message_of(error: BaseException) -> str:
    try:
        return " ".join(str(error).split())
    except Exception:
        return ""


class IteratorReader:
    """Replaces each iterator in a value with the list of its items, so that the value can be read more than once."""

    def __init__(self) -> None:
        self._left = _MOST_READ
        self._abandoned = threading.Event()
        self._visited: dict[int, tuple[Any, Any]] = {}  # by id: the original, kept alive, and its replacement
        self._unread: list[tuple[AsyncIterator[Any], list[Any]]] = []

    async def read(self, produce: Callable[[], Any]) -> Any:
        """`produce` runs in the thread that then reads, because a database's cursor works in no other."""
        try:
            value = await in_thread(lambda: self._visit(produce()))
            while self._unread:
                source, items = self._unread.pop()
                items += await in_thread(partial(self._visit, await self._collect(source)))
            return value
        finally:
            self._abandoned.set()

    async def _collect(self, source: AsyncIterator[Any]) -> list[Any]:
        items: list[Any] = []
        async for item in source:
            if self._left <= 0:
                return [*items, say("cut_mark")]
            items.append(item)
            self._count(item)
            await asyncio.sleep(0)  # a generator that never waits could not be timed out
        return items

    def _count(self, value: Any) -> None:
        self._left -= _SIZE_OF_A_VALUE + (len(value) if isinstance(value, str | bytes) else 0)

    def _visit(self, value: Any, depth: int = 0) -> Any:
        self._count(value)
        if depth > _DEEPEST_ITERATOR or not isinstance(value, dict | list | tuple | Iterator | AsyncIterator):
            return value
        if id(value) not in self._visited:
            self._visited[id(value)] = value, value  # for a value that contains itself
            self._visited[id(value)] = value, self._replacement(value, depth + 1)
        return self._visited[id(value)][1]

    def _replacement(self, value: Any, depth: int) -> Any:
        items: list[Any] = []
        if isinstance(value, Iterator):
            for item in value:
                if self._left <= 0 or self._abandoned.is_set():
                    return [*items, say("cut_mark")]
                items.append(self._visit(item, depth))
            return items
        if isinstance(value, AsyncIterator):
            self._unread.append((value, items))
            return items
        members = list(value.values() if isinstance(value, dict) else value)
        items = [self._visit(member, depth) for member in members]
        if all(item is member for item, member in zip(items, members, strict=True)):
            return value
        return dict(zip(value, items, strict=True)) if isinstance(value, dict) else items
