"""Validation against a JSON Schema that someone else wrote: it cannot fetch anything, hang or crash."""

import json
from functools import lru_cache
from itertools import islice
from typing import Any

import jsonschema_rs

from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.limits import (
    MAX_EXPLANATION_STEPS,
    MAX_PATTERN_BACKTRACKS,
    MAX_SCHEMA_CHARACTERS,
    MAX_SCHEMA_DEPTH,
    MAX_VALIDATION_STEPS,
)
from rawcall_parsers.schemas.graph import SchemaGraph
from rawcall_parsers.schemas.tidying import tidy
from rawcall_parsers.schemas.work import Work, backtracks, estimate
from rawcall_parsers.values import field_name, flaw, one_line

__all__ = ["Schema"]

_MOST_ERRORS = 10
_LITTLE = Work()


class Schema:
    """A checked schema. `tidied` is shared between equal schemas: read it, and never change it."""

    def __init__(self, schema: Any) -> None:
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
        self.graph, self._validator, self._backtracks = _compile(source)
        self.tidied: dict[str, Any] = self.graph.root

    def errors(self, value: Any) -> list[str]:
        """One line for each field that breaks the schema, ten at most. Empty if the value fits."""
        if reason := flaw(value):
            return [f"the value {reason}"]
        work = _LITTLE
        if self.graph.has_references or self._backtracks:
            work = estimate(self.graph, value, with_patterns=self._backtracks)
        if work.structure > MAX_VALIDATION_STEPS:
            return ["the value is too intricate to check against this schema: nest it less deeply"]
        if work.patterns > MAX_VALIDATION_STEPS:
            return ["the value's strings are too long to check against this schema's patterns"]
        try:
            if self._validator.is_valid(value):
                return []
            if work.structure > MAX_EXPLANATION_STEPS:
                return ["the value does not fit the schema, and is too intricate to say where"]
            return [_describe(error) for error in islice(self._validator.iter_errors(value), _MOST_ERRORS)]
        except ValueError as error:
            return [f"the value cannot be checked: {one_line(str(error))}"]


@lru_cache(maxsize=512)
def _compile(source: str) -> tuple[SchemaGraph, jsonschema_rs.Draft202012Validator, bool]:
    graph = SchemaGraph(tidy(json.loads(source)))
    must_backtrack = any(map(backtracks, graph.nodes))
    backtracking = jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_PATTERN_BACKTRACKS)
    patterns = backtracking if must_backtrack else jsonschema_rs.RegexOptions()
    try:
        validator = jsonschema_rs.Draft202012Validator(graph.root, pattern_options=patterns, offline=True)
        return graph, validator, must_backtrack
    except jsonschema_rs.ValidationError as error:
        raise ToolDefinitionError(f"the schema is not valid: {_describe(error)}") from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ToolDefinitionError(f"the schema is not valid: {one_line(str(error))}") from None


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
