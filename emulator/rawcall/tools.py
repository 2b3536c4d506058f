"""Turn a typed function or a pydantic model into an OpenAI tool definition."""

import copy
import functools
import inspect
import json
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import docstring_parser
from pydantic import BaseModel, ConfigDict, PydanticUndefinedAnnotation, PydanticUserError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from rawcall.errors import ToolDefinitionError
from rawcall.tool_examples import docstring_examples, given_examples
from rawcall_parsers.schemas.references import target_of

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_HOLDS_DATA = {"const", "default", "enum", "examples"}
_HOLDS_NAMED_SCHEMAS = {"$defs", "dependentSchemas", "patternProperties", "properties"}


@dataclass(frozen=True)
class _CallableSchema:
    """What a callable takes: the schema that a model reads and the validator that agrees with it."""

    name: str
    description: str
    docstring: str
    schema: Mapping[str, Any]
    validator: type[BaseModel]
    parameters: Mapping[str, inspect.Parameter] | None  # by the validator's field; None where the tool is the model

    def bind(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> Callable[[], Any]:
        # As JSON, because a strict field takes a date or an enum as a string only there.
        values = self.validator.model_validate_json(json.dumps(dict(arguments)))
        if self.parameters is None:
            return lambda: values
        positional, named = [], {}
        for field, parameter in self.parameters.items():
            value = getattr(values, field)
            if field not in values.model_fields_set and _has_plain_default(parameter):
                value = parameter.default  # the object itself, not pydantic's copy of it
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[parameter.name] = value
        return functools.partial(function, *positional, **named)


class Tool:
    """A function with options. Wherever a tool is wanted, a bare function does as well.

    `parameters`, a JSON schema, stands in for the signature's; the function then receives JSON values by keyword.
    `examples`, each `{"request": text, "arguments": dict or None}`, are added to those of the docstring.
    `read_only` says whether it changes nothing. Otherwise a led model has to tell that from its description.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        ends_round: bool = False,
        needs_approval: bool = False,
        repeatable: bool = False,
        read_only: bool | None = None,
        examples: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self._signature = _signature_of(function)
        self._parameters = parameters
        self.function = function
        self.name = self._signature.name if name is None else name
        self.description = self._signature.description if description is None else description
        self.timeout = timeout
        self.ends_round = ends_round
        self.needs_approval = needs_approval
        self.repeatable = repeatable
        self.read_only = read_only
        if not _NAME.fullmatch(self.name):
            raise ToolDefinitionError(
                f"{self.name!r} cannot name a tool: give Tool(function, name=...) up to 64 of A-Z, a-z, 0-9, _ and -"
            )
        if timeout is not None and not timeout > 0:
            raise ToolDefinitionError(f"the timeout of {self.name} must be above 0 seconds, not {timeout}")
        signature = self._signature
        function_dict = {"name": self.name, "parameters": self._schema}
        self.examples = [
            *docstring_examples(signature.docstring, signature.name, signature.description, function_dict),
            *given_examples(examples, function_dict),
        ]

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def definition(self) -> dict[str, Any]:
        function: dict[str, Any] = {"name": self.name, "description": self.description, "parameters": self._schema}
        if self.examples:
            function["examples"] = self.examples
        if self.read_only is not None:
            function["read_only"] = self.read_only
        return {"type": "function", "function": copy.deepcopy(function)}

    @property
    def _schema(self) -> Mapping[str, Any]:
        return self._signature.schema if self._parameters is None else self._parameters

    def bind(self, arguments: Mapping[str, Any]) -> Callable[[], Any]:
        """The function, ready to call with typed values. Raises pydantic's `ValidationError`."""
        if self._parameters is None:
            return self._signature.bind(self.function, arguments)
        return functools.partial(self.function, **copy.deepcopy(dict(arguments)))


def tool_definition(tool: Any) -> dict[str, Any]:
    """The OpenAI definition of a function, method, callable object, pydantic model or `Tool`. A dict passes through."""
    if isinstance(tool, Mapping):
        return dict(tool)
    return (tool if isinstance(tool, Tool) else Tool(tool)).definition


def _signature_of(tool: object) -> _CallableSchema:
    if isinstance(tool, type) and issubclass(tool, BaseModel):
        return _model_signature(tool)
    if isinstance(tool, type) or not callable(tool):
        what = f"the class {tool.__name__}" if isinstance(tool, type) else f"a value of type {type(tool).__name__}"
        raise ToolDefinitionError(f"{what} cannot be a tool: give a function or a pydantic model")

    # What a partial has fixed is not the model's to see or change.
    target: Any = tool
    fixed: set[str] = set()
    while isinstance(target, functools.partial):
        fixed.update(target.keywords)
        target = target.func
    name = getattr(tool, "__name__", None) or getattr(target, "__name__", type(target).__name__)
    if inspect.isroutine(target) or hasattr(target, "__wrapped__"):
        function, docstring = getattr(target, "__func__", target), inspect.getdoc(target)
    else:
        function = type(target).__call__
        docstring = function.__doc__ or type(target).__doc__
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise ToolDefinitionError(f"{name} cannot be a tool: it yields, and a tool has to return its result")
    try:
        offered = tuple(parameter for parameter in inspect.signature(tool).parameters if parameter not in fixed)
    except ValueError:
        raise ToolDefinitionError(f"{name} cannot be a tool: its signature cannot be read") from None
    return _function_signature(function, name, docstring or "", offered)


def without_titles(schema: Any) -> Any:
    """Pydantic titles everything with its own name, which costs tokens and tells a model nothing."""
    if isinstance(schema, list):
        return [without_titles(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        if keyword in _HOLDS_NAMED_SCHEMAS and isinstance(value, dict):
            kept[keyword] = {name: without_titles(item) for name, item in value.items()}
        elif keyword != "title":
            kept[keyword] = value if keyword in _HOLDS_DATA else without_titles(value)
    return kept


# Keyed by the plain function, so that every instance's method shares an entry and no instance is kept alive.
@functools.lru_cache(maxsize=1024)
def _function_signature(
    function: Callable[..., Any], name: str, docstring: str, offered: tuple[str, ...]
) -> _CallableSchema:
    # Fields are numbered and aliased, because a parameter may have a name that pydantic reserves, such as `schema`.
    parameters = {
        f"parameter_{index}": parameter
        for index, parameter in enumerate(inspect.signature(function).parameters.values())
        if parameter.name in offered and parameter.kind not in _VARIADIC
    }
    description, notes = _read_docstring(docstring)
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    fields: dict[str, Any] = {}
    for field, parameter in parameters.items():
        annotation = _resolve(parameter, namespace, name)
        fields[field] = (annotation, ... if parameter.default is parameter.empty else parameter.default)
        for note in getattr(annotation, "__metadata__", ()):
            if isinstance(note, str):  # Annotated[int, "what it means"]
                notes[parameter.name] = note
    config = ConfigDict(
        extra="forbid", alias_generator=lambda field: parameters[field].name if field in parameters else field
    )
    try:
        validator = create_model("Arguments", __config__=config, **fields)
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        raise _no_schema(name, error) from None
    return _CallableSchema(name, description, docstring, _schema(validator, name, notes), validator, parameters)


@functools.lru_cache(maxsize=1024)
def _model_signature(model: type[BaseModel]) -> _CallableSchema:
    name = re.sub(r"[\[\], ]+", "_", model.__name__).rstrip("_") if "[" in model.__name__ else model.__name__
    description, notes = _read_docstring(model.__doc__ or "")
    return _CallableSchema(
        name, description, inspect.cleandoc(model.__doc__ or ""), _schema(model, name, notes), model, None
    )


def _resolve(parameter: inspect.Parameter, namespace: dict[str, Any], tool: str) -> Any:
    """One parameter's type. The others and the return type may name what exists only for a type checker."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
    try:
        return typing.get_type_hints(holder, namespace, include_extras=True)[parameter.name]
    except (AttributeError, NameError, SyntaxError, TypeError) as error:
        raise ToolDefinitionError(
            f"{tool} cannot be a tool: the type of {parameter.name} is unknown: {error}"
        ) from None


def _has_plain_default(parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty and not isinstance(parameter.default, FieldInfo)


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and what is said of each parameter."""
    parsed = docstring_parser.parse(docstring)
    notes = {note.arg_name: " ".join(note.description.split()) for note in parsed.params if note.description}
    return " ".join((parsed.description or "").split()), notes


class _QuietSchema(GenerateJsonSchema):
    # A default that is not JSON, such as a sentinel, is left out; the parameter stays optional.
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}


def _schema(model: type[BaseModel], tool: str, notes: Mapping[str, str]) -> dict[str, Any]:
    try:
        schema: dict[str, Any] = without_titles(model.model_json_schema(schema_generator=_QuietSchema))
    except PydanticUserError as error:
        raise _no_schema(tool, error) from None
    if "$ref" in schema:  # a model that contains itself
        schema |= copy.deepcopy(target_of(schema.pop("$ref"), schema))
    if schema.get("type") != "object":
        raise ToolDefinitionError(f"{tool} cannot be a tool: its arguments are not a JSON object")
    schema.pop("description", None)
    for name, member in schema.get("properties", {}).items():
        if name in notes:
            member.setdefault("description", notes[name])
    return schema


def _no_schema(tool: str, error: Exception) -> ToolDefinitionError:
    cause = str(error).splitlines()[0].split(". ")[0]
    return ToolDefinitionError(f"{tool} cannot be a tool: {cause}")
