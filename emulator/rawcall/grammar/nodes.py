"""What a model may write next, in a form that each backend translates into its own grammar language.

Nodes compare by identity and may be shared: a translator names each node once, so a graph stays small.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Exact:
    """This text."""

    text: str


@dataclass(frozen=True, eq=False)
class Marker:
    """This text, or the one special token that is spelled like it, as `<tool_call>` is in some vocabularies."""

    text: str


@dataclass(frozen=True, eq=False)
class Json:
    """One JSON value that fits a self-contained schema, on one line, with `", "` and `": "` as separators.

    A translator that cannot express part of the schema allows more, never less: values are validated afterwards.
    """

    schema: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Series:
    """Each item in turn. With no items, nothing."""

    items: tuple["Node", ...]


@dataclass(frozen=True, eq=False)
class Choice:
    """Any one of the options."""

    options: tuple["Node", ...]


@dataclass(frozen=True, eq=False)
class Repeat:
    """The item any number of times, or not at all."""

    item: "Node"


@dataclass(frozen=True, eq=False)
class Prose:
    """Free text that is not blank and holds none of the `without` strings. It is only ever a whole grammar."""

    without: tuple[str, ...] = ()
    never_first: str = ""  # characters that may not be the first one after any white space


Node = Exact | Marker | Json | Series | Choice | Repeat | Prose

NOTHING = Series(())


def series(*items: Node | str) -> Series:
    return Series(tuple(Exact(item) if isinstance(item, str) else item for item in items if item != ""))


def choice(*options: Node | str) -> Choice:
    return Choice(tuple(series(option) if isinstance(option, str) else option for option in options))


def optional(item: Node | str) -> Choice:
    return choice(item, NOTHING)
