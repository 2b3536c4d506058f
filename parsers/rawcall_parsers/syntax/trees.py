"""What the value grammar can give besides plain JSON."""

from dataclasses import dataclass
from typing import Any


class Unfinished(dict[str, Any]):
    """An object that was never closed. It serves to tell a cut-off call from cut-off data, and is never run."""


@dataclass(frozen=True)
class Invocation:
    """A Python-style call."""

    name: str
    positional: list[Any]
    keywords: dict[str, Any]
