"""What a model may write next, in a form that each backend translates into its own grammar language.

Nodes compare by identity and may be shared: a translator names each node once, so a graph stays small.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False, slots=True)
class Exact:
    """This text."""

    text: str


@dataclass(frozen=True, eq=False, slots=True)
class Marker:
    """This text, or the one special token that is spelled like it, as `<tool_call>` is in some vocabularies."""

    text: str


@dataclass(frozen=True, eq=False, slots=True)
class Json:
    """One JSON value that fits a self-contained schema, on one line, with `", "` and `": "` as separators.

    A translator that cannot express part of the schema allows more, never less: values are validated afterwards.
    """

    schema: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Scalar:
    """What is left of `Json` once its structure is spelled out: a string, a number or an `enum`. Equal ones are one."""

    schema_json: str


@dataclass(frozen=True, eq=False, slots=True)
class Series:
    """Each item in turn. With no items, nothing."""

    items: tuple["Node", ...]


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    """Any one of the options."""

    options: tuple["Node", ...]


@dataclass(frozen=True, eq=False, slots=True)
class Repeat:
    """The item from `least` to `most` times: by default any number of times, or not at all."""

    item: "Node"
    least: int = 0
    most: int | None = None


@dataclass(frozen=True, eq=False, slots=True)
class AnyOrder:
    """One item or more, with a separator between two: each required one once, each optional one at most once, and
    `other` any number of times. A translator that cannot keep track of every item allows more, never less."""

    required: tuple["Node", ...]
    optional: tuple["Node", ...]
    separator: "Node"
    other: "Node | None" = None


@dataclass(eq=False, slots=True)
class Rule:
    """A node whose body is set after it is made, so that the body may hold it. Some text must come before it there."""

    body: "Node" = field(default_factory=lambda: NOTHING)


@dataclass(frozen=True, eq=False, slots=True)
class Prose:
    """Free text that is not blank and holds none of the `without` strings. It is only ever a whole grammar."""

    without: tuple[str, ...] = ()
    never_first: str = ""  # characters that may not be the first one after any white space


@dataclass(frozen=True, slots=True)
class Until:
    """Any text, and then `end`, which the text does not hold. Equal ones are one."""

    end: tuple[str, ...]  # plain text and markers by turns, starting with plain text, which may be empty
    never_first: str = ""  # if given, the text is not empty and starts with none of these characters


Node = Exact | Marker | Json | Scalar | Series | Choice | Repeat | AnyOrder | Rule | Prose | Until

NOTHING: Series = Series(())


def series(*items: Node | str) -> Series:
    return Series(tuple(Exact(item) if isinstance(item, str) else item for item in items if item != ""))


def choice(*options: Node | str) -> Choice:
    return Choice(tuple(series(option) if isinstance(option, str) else option for option in options))


def optional(item: Node | str) -> Choice:
    return choice(item, NOTHING)
