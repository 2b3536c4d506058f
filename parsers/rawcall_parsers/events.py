"""What a parse gives back. Offsets count characters of the whole text fed, and include the markers."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

ProblemKind: TypeAlias = Literal["truncated", "malformed", "unknown_tool", "invalid_arguments", "too_large"]


@dataclass(frozen=True)
class Text:
    """A piece of prose."""

    text: str


@dataclass(frozen=True)
class Reasoning:
    """A piece of reasoning, without its markers."""

    text: str


@dataclass(frozen=True)
class Call:
    """A complete call. Where tools were given, it names one of them and fits its schema."""

    name: str
    arguments: dict[str, Any]
    repairs: tuple[str, ...] = ()
    format: str = ""
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Problem:
    """An attempt at a call that must not be run. The message is written for the model to act on."""

    kind: ProblemKind
    message: str
    format: str = ""
    start: int = 0
    end: int = 0
    name: str | None = None


Event: TypeAlias = Text | Reasoning | Call | Problem


@dataclass(frozen=True)
class ParseResult:
    """A whole text, sorted into prose, reasoning, valid calls and failed ones."""

    content: str
    reasoning: str
    calls: list[Call]
    problems: list[Problem]
