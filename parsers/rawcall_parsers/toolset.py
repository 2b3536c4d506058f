"""The tools on offer, prepared once, and the check that turns a name and arguments into a call."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.events import Call, Problem
from rawcall_parsers.limits import MAX_NAME_CHARACTERS
from rawcall_parsers.schemas import Schema
from rawcall_parsers.schemas.coercion import coerce
from rawcall_parsers.values import flaw, one_line

_NAME = re.compile(rf"\w[\w.\-]{{0,{MAX_NAME_CHARACTERS - 1}}}")
_PREFIX_END = re.compile(r"[.:/]")
_WRAPPERS = ("arguments", "properties", "parameters")
_MOST_NAMES_LISTED = 30


@dataclass(frozen=True)
class ToolSpec:
    """One tool. `parameters` is a tidied object schema that always has `properties`."""

    name: str
    description: str
    parameters: dict[str, Any]
    strict: bool = False


class Toolset:
    """OpenAI tool dicts or bare function dicts, checked and compiled. Safe to share between threads."""

    def __init__(self, tools: Iterable[Mapping[str, Any] | ToolSpec]) -> None:
        if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
            raise ToolDefinitionError(f"tools must be a list, not {type(tools).__name__}")
        self._entries: dict[str, tuple[ToolSpec, Schema]] = {}
        for position, definition in enumerate(tools):
            tool, schema = _prepare(vars(definition) if isinstance(definition, ToolSpec) else definition, position)
            if tool.name in self._entries:
                raise ToolDefinitionError(f"duplicate tool name {tool.name!r}")
            self._entries[tool.name] = (tool, schema)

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
            if matches := [known for known in self._entries if known.lower() == spelling.strip().lower()]:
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
        if len(arguments) <= 3:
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
    for wrapper in _WRAPPERS:
        if wrapper in arguments and type(arguments[wrapper]) is dict:
            beside = {"type", "required"} if arguments.get("type") == "object" else set()
            declared = {key for node in schema.graph.expand([schema.tidied]) for key in node.get("properties", ())}
            if arguments.keys() <= {wrapper, *beside} and not arguments.keys() & declared:
                repairs.append(f"extra {wrapper!r} wrapper removed")
                return dict(arguments[wrapper])
    return arguments


def _prepare(definition: Any, position: int) -> tuple[ToolSpec, Schema]:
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
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ToolDefinitionError(
            f"tool name {name!r:.80} must be up to {MAX_NAME_CHARACTERS} letters, digits, underscores, dashes or dots"
        )
    description = function.get("description") or ""
    if not isinstance(description, str):
        raise ToolDefinitionError(f"tool {name!r}: the description must be a string")
    written = next((function[key] for key in ("parameters", "input_schema", "inputSchema") if key in function), None)
    try:
        schema = _object_schema({} if written is None else written)
    except ToolDefinitionError as error:
        raise ToolDefinitionError(f"tool {name!r}: {error}") from None
    return ToolSpec(name, description, schema.tidied, function.get("strict") is True), schema


def _object_schema(parameters: Any) -> Schema:
    schema = Schema(parameters)
    root = schema.tidied
    if "object" not in schema.graph.types(root):
        raise ToolDefinitionError("the parameters must be a schema of type 'object'")
    if root.get("type") == "object" and "properties" in root:
        return schema
    if "$ref" in root and "properties" not in root:
        # pydantic writes a recursive model as a bare reference; prompts and grammars want its fields at the top.
        target = schema.graph.expand([{"$ref": root["$ref"]}])[1:2]
        root = {**(target[0] if target else {}), **{key: value for key, value in root.items() if key != "$ref"}}
    return Schema({**root, "type": "object", "properties": root.get("properties", {})})
