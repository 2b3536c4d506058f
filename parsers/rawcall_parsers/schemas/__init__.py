"""Validation against a JSON Schema that someone else wrote: it cannot fetch anything, hang or crash."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs

from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.limits import (
    MAX_EXPLANATION_STEPS,
    MAX_GRAMMAR_SECONDS,
    MAX_SCHEMA_CHARACTERS,
    MAX_SCHEMA_DEPTH,
    MAX_VALIDATION_STEPS,
)
from rawcall_parsers.schemas.graph import Node, SchemaGraph
from rawcall_parsers.schemas.loosening import loosen
from rawcall_parsers.schemas.references import target_of
from rawcall_parsers.schemas.text_grammars import KEYWORD, TextGrammar
from rawcall_parsers.schemas.tidying import tidy
from rawcall_parsers.schemas.work import backtracks, estimate, pattern_options
from rawcall_parsers.values import field_name, flaw, one_line

__all__ = ["Schema", "source_of"]

_MOST_ERRORS = 10
# What a compiled schema holds, most of it outside Python's sight.
_BYTES_A_CHARACTER, _BYTES_A_NODE, _BYTES_A_PATTERN = 8, 600, 20_000


def source_of(schema: Any) -> str:
    """A schema as JSON text. This is quick, and refuses one that is too large for any further work."""
    if not isinstance(schema, dict):
        raise ToolDefinitionError(f"a schema must be a JSON object, not {type(schema).__name__}")
    try:
        source = json.dumps(schema)
    except RecursionError:
        raise ToolDefinitionError(f"the schema is nested more than {MAX_SCHEMA_DEPTH} levels deep") from None
    except (TypeError, ValueError) as error:
        raise ToolDefinitionError(f"the schema is not JSON: {error}") from None
    if len(source) > MAX_SCHEMA_CHARACTERS:
        raise ToolDefinitionError(f"the schema is longer than {MAX_SCHEMA_CHARACTERS} characters")
    return source


class Schema:
    """A checked schema. `tidied` is shared between equal schemas: read it, and never change it."""

    def __init__(self, schema: Any) -> None:
        self._adopt(_compile(source_of(schema), False))

    @classmethod
    def of_parameters(cls, source: str) -> "Schema":
        """A tool's schema, from `source_of`. Its faults are loosened, and `notes` says which."""
        schema = cls.__new__(cls)
        schema._adopt(_compile(source, True))
        return schema

    def _adopt(self, compiled: "_Compiled") -> None:
        self.graph, self.notes = compiled.graph, compiled.notes
        self.tidied: dict[str, Any] = compiled.graph.root
        self._validator, self._backtracks, self._grammars = compiled.validator, compiled.backtracks, compiled.grammars

    @cached_property
    def keys(self) -> frozenset[str]:
        """The keys that the schema names for its value, in any variant."""
        return frozenset(key for node in self.graph.expand([self.tidied]) for key in node.get("properties", ()))

    def errors(self, value: Any) -> list[str]:
        """One line for each field that breaks the schema, ten at most. Empty if the value fits."""
        if reason := flaw(value):
            return [f"the value {reason}"]
        can_explain = True
        if self.graph.has_references or self._backtracks:
            work = estimate(self.graph, value, with_patterns=self._backtracks)
            if work.structure > MAX_VALIDATION_STEPS:
                return ["the value is too intricate to check against this schema: nest it less deeply"]
            if work.patterns > MAX_VALIDATION_STEPS:
                return ["the value's strings are too long to check against this schema's patterns"]
            can_explain = work.structure <= MAX_EXPLANATION_STEPS
        try:
            if self._validator.is_valid(value):
                return self._grammar_errors(value) if self._grammars else []
            if not can_explain:
                return ["the value does not fit the schema, and is too intricate to say where"]
            return [_describe(error) for error in islice(self._validator.iter_errors(value), _MOST_ERRORS)]
        except ValueError as error:
            return [f"the value cannot be checked: {one_line(str(error))}"]

    def _grammar_errors(self, arguments: dict[str, Any]) -> list[str]:
        deadline = time.thread_time() + MAX_GRAMMAR_SECONDS
        for key, grammar in self._grammars.items():
            if isinstance(text := arguments.get(key), str) and (error := grammar.error(text, deadline)):
                return [f"{one_line(key)}: {error}"]
        return []


@dataclass(frozen=True)
class _Compiled:
    graph: SchemaGraph
    validator: jsonschema_rs.Draft202012Validator
    backtracks: bool
    grammars: dict[str, TextGrammar]
    notes: tuple[str, ...]
    size: int


@bounded_cache(megabytes=24, unseen=lambda compiled: compiled.size)
def _compile(source: str, is_tool: bool) -> _Compiled:
    try:
        root = tidy(json.loads(source))
    except RecursionError:
        raise ToolDefinitionError(f"the schema is nested more than {MAX_SCHEMA_DEPTH} levels deep") from None
    notes: list[str] = []
    try:
        graph, validator = _validator_for(root)
    except ToolDefinitionError:
        if not is_tool:
            raise
        notes = loosen(root)
        graph, validator = _validator_for(root)
    if is_tool and not (root.get("type") == "object" and "properties" in root):
        if "object" not in graph.types(root):
            raise ToolDefinitionError("the parameters must be a schema of type 'object'")
        graph, validator = _validator_for(_with_properties(root))
    grammars = _text_grammars(graph.root, notes) if is_tool and KEYWORD in source else {}
    size = _BYTES_A_CHARACTER * len(source) + _BYTES_A_NODE * len(graph.nodes)
    size += _BYTES_A_PATTERN * source.count('"pattern')
    return _Compiled(graph, validator, any(map(backtracks, graph.nodes)), grammars, tuple(notes), size)


def _validator_for(root: Node) -> tuple[SchemaGraph, jsonschema_rs.Draft202012Validator]:
    graph = SchemaGraph(root)
    try:
        patterns = pattern_options(graph.nodes)
        return graph, jsonschema_rs.Draft202012Validator(root, pattern_options=patterns, offline=True)
    except jsonschema_rs.ValidationError as error:
        raise ToolDefinitionError(f"the schema is not valid: {_describe(error)}") from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ToolDefinitionError(f"the schema is not valid: {one_line(str(error))}") from None


def _with_properties(root: Node) -> Node:
    if "properties" not in root and isinstance(target := target_of(root.get("$ref"), root), dict):
        # pydantic writes a recursive model as a bare reference; prompts and grammars want its fields at the top.
        root = {**target, **{key: value for key, value in root.items() if key != "$ref"}}
    return {**root, "type": "object", "properties": root.get("properties", {})}


def _text_grammars(root: Node, notes: list[str]) -> dict[str, TextGrammar]:
    grammars = {}
    for key, part in root["properties"].items():
        if isinstance(part, dict) and KEYWORD in part:
            try:
                grammars[key] = TextGrammar(part[KEYWORD])
            except ValueError as error:
                notes.append(f"the grammar of {one_line(key, 80)} {error}, so it is not checked")
                # A model can still read it, but must not be held to it while decoding.
                part[KEYWORD] = {**part[KEYWORD], "enforced": False} if isinstance(part[KEYWORD], dict) else {}
    return grammars


def _describe(error: jsonschema_rs.ValidationError) -> str:
    kind, path, message = error.kind, error.instance_path, error.message
    if isinstance(kind, jsonschema_rs.ValidationErrorKind.Required):
        path, message = [*path, kind.property], "is required, and missing"
    elif isinstance(kind, jsonschema_rs.ValidationErrorKind.Enum):
        # The library's own message names only the first few choices.
        choices = json.dumps(kind.options, ensure_ascii=False)
        message = f"{one_line(json.dumps(error.instance, ensure_ascii=False), 60)} is not one of {choices}"
    elif isinstance(kind, jsonschema_rs.ValidationErrorKind.AnyOf | jsonschema_rs.ValidationErrorKind.OneOfNotValid):
        message = ", or ".join(dict.fromkeys(_describe(branch[0]) for branch in kind.context[:4] if branch))
        return one_line(message, 400)
    return one_line(f"{field_name(path)}: {message}" if path else message, 400)
