"""The tools on offer, prepared once, and the check that turns a name and arguments into a call."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.events import Call, Problem
from rawcall_parsers.limits import MAX_NAME_CHARACTERS
from rawcall_parsers.names import NAME_RULE, NameIndex, as_identifier, is_plain, is_tool_name
from rawcall_parsers.schemas import Schema, source_of
from rawcall_parsers.schemas.coercion import coerce
from rawcall_parsers.values import flaw, one_line, read_json

_PREFIX_END = re.compile(r"[.:/]")
_WRAPPERS = ("arguments", "properties", "parameters")
_DOUBTFUL_WRAPPERS = ("input", "args", "kwargs", "params")  # These could as well be arguments.
_ANY_WRAPPER = frozenset(_WRAPPERS + _DOUBTFUL_WRAPPERS)
_MOST_NAMES_LISTED = 30
_MOST_NOTES_A_TOOL = 5


@dataclass(frozen=True)
class ToolSpec:
    """One tool. `parameters` is a tidied object schema that always has `properties`."""

    name: str
    description: str
    parameters: dict[str, Any]
    strict: bool = False
    # Whatever the definition holds under these keys, unchecked.
    examples: Any = field(default=(), compare=False)
    input_examples: Any = field(default=(), compare=False)
    read_only: bool | None = None  # by its author's word, if there is one


@dataclass(frozen=True)
class _Definition:
    name: str
    description: str
    source: str
    strict: bool
    examples: list[Any]
    read_only: bool | None


class Toolset:
    """OpenAI tool dicts or bare function dicts, checked and compiled. Safe to share between threads."""

    def __init__(self, tools: Iterable[Mapping[str, Any] | ToolSpec]) -> None:
        if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
            raise ToolDefinitionError(f"tools must be a list, not {type(tools).__name__}")
        # Whatever can be refused cheaply is refused for every tool, before any is compiled.
        definitions: dict[str, _Definition] = {}
        for position, written in enumerate(tools):
            definition = _read(vars(written) if isinstance(written, ToolSpec) else written, position)
            if definitions.setdefault(definition.name, definition) is not definition:
                raise ToolDefinitionError(f"duplicate tool name {definition.name!r}")
        self._entries = {name: _prepare(definition) for name, definition in definitions.items()}

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each part of a tool's schema that cannot be enforced, and was loosened."""
        notes = []
        for name, (_, schema) in self._entries.items():
            notes += [f"Tool {name!r}: {note}." for note in schema.notes[:_MOST_NOTES_A_TOOL]]
            if (more := len(schema.notes) - _MOST_NOTES_A_TOOL) > 0:
                notes.append(f"Tool {name!r}: {more} more of its parts cannot be checked.")
        return tuple(notes)

    @cached_property
    def odd_names(self) -> frozenset[str]:
        """The names with a slash, a space or the like, which a reader has to know to find their ends."""
        return frozenset(name for name in self._entries if not is_plain(name))

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self._entries)

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._entries:
            for spelling in {name, as_identifier(name) if name in self.odd_names else name}:
                names.setdefault(spelling.lower(), []).append(name)
        return names

    def __iter__(self) -> Iterator[ToolSpec]:
        return (tool for tool, _ in self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> ToolSpec:
        return self._entries[name][0]

    def __repr__(self) -> str:
        return f"<Toolset of {', '.join(self._entries) or 'no tools'}>"

    def only(self, names: Iterable[str]) -> "Toolset":
        """Those of these tools that are named, in this set's order. Nothing is compiled again."""
        wanted, subset = set(names), Toolset(())
        subset._entries = {name: entry for name, entry in self._entries.items() if name in wanted}
        return subset

    def resolve(self, name: str) -> str | None:
        """The one tool that `name` means, whatever its letter case and prefix."""
        if name in self._entries:
            return name
        if len(name) > MAX_NAME_CHARACTERS:
            return None
        for spelling in (name, *(name[prefix.end() :] for prefix in _PREFIX_END.finditer(name))):
            if spelling in self._entries:
                return spelling
            if matches := self._by_spelling.get(spelling.strip().lower()):
                return matches[0] if len(matches) == 1 else None
        return None

    def schema(self, name: str) -> Schema:
        return self._entries[name][1]

    def check(self, name: str, arguments: Mapping[str, Any]) -> Call | Problem:
        """Resolves the name, coerces the arguments where nothing is lost, and validates them."""
        repairs: list[str] = []
        outcome = self.fit(name, dict(arguments) if isinstance(arguments, Mapping) else arguments, repairs)
        return outcome if isinstance(outcome, Problem) else Call(*outcome, tuple(repairs))

    def fit(self, written: str, arguments: Any, repairs: list[str]) -> tuple[str, dict[str, Any]] | Problem:
        """`check`, for a caller that builds the call itself: gives the name and arguments, and adds to `repairs`."""
        name = self.resolve(written)
        if name is None:
            return self._unknown(one_line(written, 80))
        if name != written:
            repairs.append(f"name {written!r} read as {name!r}")
        if type(arguments) is not dict:
            return invalid_arguments(name, ["the arguments must be an object"])
        schema = self._entries[name][1]
        if len(arguments) <= 3 and not _ANY_WRAPPER.isdisjoint(arguments):
            arguments = _unwrap(arguments, schema, repairs)
        errors = schema.errors(arguments)
        # A whole float passes for an integer in JSON Schema, but not in the function that receives it.
        if (errors and not flaw(arguments)) or (not errors and _has_whole_float(arguments.values())):
            known = len(repairs)
            arguments = coerce(schema.graph, arguments, repairs)
            if len(repairs) > known:
                errors = schema.errors(arguments)
        return invalid_arguments(name, errors) if errors else (name, arguments)

    def _unknown(self, name: str) -> Problem:
        names = list(self._entries)
        offer = ", ".join(names[:_MOST_NAMES_LISTED]) + (", ..." if len(names) > _MOST_NAMES_LISTED else "")
        advice = f"The tools are: {offer}." if names else "No tools are on offer."
        return Problem("unknown_tool", f"There is no tool named {name!r}. {advice}", name=name)


def invalid_arguments(name: str, errors: list[str]) -> Problem:
    return Problem("invalid_arguments", "\n".join([f"The arguments of {name} are not valid.", *errors]), name=name)


def _has_whole_float(values: Iterable[Any]) -> bool:
    for value in values:
        kind = type(value)
        if kind is float and value.is_integer():
            return True
        if (kind is list or kind is dict) and _has_whole_float(value if kind is list else value.values()):
            return True
    return False


def _unwrap(arguments: dict[str, Any], schema: Schema, repairs: list[str]) -> dict[str, Any]:
    beside = {"type", "required"} if arguments.get("type") == "object" else set()
    wrapper, *others = arguments.keys() - beside
    inner = read_json(arguments[wrapper]) if type(arguments[wrapper]) is str else arguments[wrapper]
    if others or type(inner) is not dict or not schema.keys.isdisjoint(arguments):
        return arguments
    if wrapper in _WRAPPERS or inner.keys() <= schema.keys:
        repairs.append(f"extra {wrapper!r} wrapper removed")
        return dict(inner)
    return arguments


def _read(definition: Any, position: int) -> _Definition:
    if not isinstance(definition, Mapping):
        raise ToolDefinitionError(f"tools[{position}] must be an object, not {type(definition).__name__}")
    if definition.get("type") not in (None, "function"):
        raise ToolDefinitionError(
            f"tools[{position}] has type {definition['type']!r:.60}: only functions are supported"
        )
    function = definition.get("function", definition)
    name = function.get("name") if isinstance(function, Mapping) else None
    if not name:
        raise ToolDefinitionError(f"tools[{position}] has no name")
    if not is_tool_name(name):
        raise ToolDefinitionError(f"tool name {name!r:.80} must be {NAME_RULE}")
    description = function.get("description") or ""
    if not isinstance(description, str):
        raise ToolDefinitionError(f"tool {name!r}: the description must be a string")
    written = next((function[key] for key in ("parameters", "input_schema", "inputSchema") if key in function), None)
    with _naming(name):
        source = source_of({} if written is None or written == [] else written)
    examples = [function.get(key) or definition.get(key) or () for key in ("examples", "input_examples")]
    if not isinstance(read_only := function.get("read_only", definition.get("read_only")), bool | None):
        raise ToolDefinitionError(f"tool {name!r}: read_only must be true or false, not {read_only!r:.40}")
    return _Definition(name, description, source, function.get("strict") is True, examples, read_only)


def _prepare(definition: _Definition) -> tuple[ToolSpec, Schema]:
    with _naming(definition.name):
        schema = Schema.of_parameters(definition.source)
    examples, input_examples = definition.examples
    name, description, strict = definition.name, definition.description, definition.strict
    return ToolSpec(name, description, schema.tidied, strict, examples, input_examples, definition.read_only), schema


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ToolDefinitionError as error:
        raise ToolDefinitionError(f"tool {name!r}: {error}") from None
