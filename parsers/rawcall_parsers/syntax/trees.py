"""What reading a value gives."""

from dataclasses import dataclass
from typing import Any

from rawcall_parsers.events import ProblemKind


class Unfinished(dict[str, Any]):
    """An object that was never closed. It serves to tell a cut-off call from cut-off data, and is never run."""


@dataclass(frozen=True)
class Invocation:
    """A Python-style call."""

    name: str
    positional: list[Any]
    keywords: dict[str, Any]


@dataclass(slots=True)
class Value:
    """What was read. After a failure, `data` is the part before it, with open objects as `Unfinished`."""

    data: Any
    repairs: list[str]
    start: int
    end: int
    failure: ProblemKind | None = None
    reason: str = ""
    resume: int | None = None  # Where to look for calls again, if a doubtful string may have swallowed one.
