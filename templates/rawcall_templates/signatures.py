"""Writes a JSON Schema as a compact typed signature. Only titles and bookkeeping are left out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from rawcall_parsers.schemas.references import target_of
from rawcall_templates.dialects import spell_name, spell_value

Schema = Mapping[str, Any]

_TYPE_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict"}
_COMPARISONS = {"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<"}
# A grammar forces these shapes, and a model that does not expect them puts the day where the year belongs.
_FORMAT_PATTERNS = {"date": "YYYY-MM-DD", "time": "hh:mm:ssZ", "date-time": "YYYY-MM-DDThh:mm:ssZ"}
_COMBINATIONS = {"anyOf": "|", "oneOf": "|", "allOf": " & "}
_BOOKKEEPING = {"title", "$schema", "$id", "$anchor", "$comment", "$defs", "definitions"}
# Any keyword outside this set is shown as it stands, so that a rare one is not lost.
_UNDERSTOOD = {
    *("type", "enum", "const", "$ref", "nullable", "description", "default", "x-grammar"),
    *("properties", "required", "additionalProperties", "items", "prefixItems"),
    *_COMBINATIONS,
    *_BOOKKEEPING,
}
_TYPE_ALONE = {"type", "title", "description", "default"}
_MAX_INLINED_DEPTH = 4


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    required: bool
    default: str  # as JSON; empty where there is none
    description: str

    @property
    def declaration(self) -> str:
        default = f" = {self.default}" if self.default else ""
        return f"{self.name}{'' if self.required else '?'}: {self.type}{default}"


@dataclass(frozen=True)
class Signature:
    fields: tuple[Field, ...]
    rest: str  # what the schema says besides its fields, if anything
    definitions: Mapping[str, str]  # the types that are recursive or used more than once, by name


def signature_of(parameters: Schema) -> Signature:
    writer = _SchemaSpeller(parameters)
    fields = writer.fields(parameters)
    others = {key: value for key, value in parameters.items() if key not in ("type", "properties", "required")}
    rest = writer.annotated(others)
    return Signature(fields, "" if rest in ("any", "dict") else rest.removeprefix("any "), writer.definitions())


def type_of(schema: Schema) -> tuple[str, Mapping[str, str]]:
    """A whole schema as one type, and the named types that it uses."""
    writer = _SchemaSpeller(schema)
    return writer.annotated(schema), writer.definitions()


def one_line(text: object) -> str:
    return " ".join(str(text or "").split())


class _SchemaSpeller:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._uses = Counter(_references(dict(root)))
        self._names: dict[str, str] = {}
        self._unwritten: list[str] = []
        self._inlining: list[str] = []

    def definitions(self) -> dict[str, str]:
        # Writing one definition may name more, which join the list that is being walked.
        return {
            self._names[reference]: self.annotated(target_of(reference, self._root)) for reference in self._unwritten
        }

    def fields(self, schema: Schema) -> tuple[Field, ...]:
        properties = _of_type(schema.get("properties"), dict)
        required = dict.fromkeys(name for name in _of_type(schema.get("required"), list) if isinstance(name, str))
        return tuple(
            Field(spell_name(name), self._type(value), name in required, *_notes(value))
            for name, value in (properties | {name: True for name in required if name not in properties}).items()
        )

    def annotated(self, schema: object) -> str:
        default, description = _notes(schema)
        return _described(self._type(schema) + (f" = {default}" if default else ""), description)

    def _type(self, schema: object) -> str:
        if not isinstance(schema, Mapping):
            return "never" if schema is False else "any"
        if isinstance(kind := schema.get("type"), str) and kind in _TYPE_NAMES and schema.keys() <= _TYPE_ALONE:
            return _TYPE_NAMES[kind]
        parts = [self._reference(schema["$ref"])] if isinstance(schema.get("$ref"), str) else []
        parts += self._own_type(schema)
        for keyword, joiner in _COMBINATIONS.items():
            if options := _of_type(schema.get(keyword), list):
                combined = joiner.join(self.annotated(option) for option in options)
                parts.append(f"({combined})" if parts and len(options) > 1 else combined)
        spelled = " & ".join(parts) or "any"
        if schema.get("nullable") is True:
            spelled += "|null"
        others = {key: value for key, value in schema.items() if key not in _UNDERSTOOD}
        for reference in _references(others):
            self._name(reference)
        limits = ", ".join(_limit(key, value) for key, value in others.items())
        return f"{spelled}({limits})" if limits else spelled

    def _own_type(self, schema: Schema) -> list[str]:
        if "const" in schema:
            return [spell_value(schema["const"])]
        if values := _of_type(schema.get("enum"), list):
            return ["|".join(map(spell_value, values))]
        declared = schema.get("type")
        kinds = [str(kind) for kind in declared] if isinstance(declared, list) else [str(declared)] if declared else []
        if "object" not in kinds and schema.keys() & {"properties", "required", "additionalProperties"}:
            kinds.append("object")
        if "array" not in kinds and schema.keys() & {"items", "prefixItems"}:
            kinds.append("array")
        return ["|".join(self._kind(kind, schema) for kind in dict.fromkeys(kinds))] if kinds else []

    def _kind(self, kind: str, schema: Schema) -> str:
        if kind == "object":
            return self._object(schema)
        return self._array(schema) if kind == "array" else _TYPE_NAMES.get(kind, kind)

    def _object(self, schema: Schema) -> str:
        entries = [_described(field.declaration, field.description) for field in self.fields(schema)]
        others = schema.get("additionalProperties")
        if others and isinstance(others, Mapping):
            entries.append(f"[str]: {self.annotated(others)}")
        elif others is True and entries:
            entries.append("...")
        return "{" + ", ".join(entries) + "}" if entries else "dict"

    def _array(self, schema: Schema) -> str:
        items = schema.get("items")
        # Older drafts spell a tuple as a list under `items`.
        leading = [self.annotated(item) for item in _of_type(schema.get("prefixItems", items), list)]
        repeated = self.annotated(items) if items and isinstance(items, Mapping) else ""
        if leading:
            return "[" + ", ".join([*leading, f"...{repeated}"] if repeated else leading) + "]"
        return f"list[{repeated}]" if repeated else "list"

    def _reference(self, reference: str) -> str:
        if self._uses[reference] == 1 and reference != "#" and len(self._inlining) < _MAX_INLINED_DEPTH:
            self._uses[reference] += 1  # a pointer into the schema's body can be met again, and is then named
            self._inlining.append(reference)
            spelled = self.annotated(target_of(reference, self._root))
            self._inlining.pop()
            return spelled
        return self._name(reference)

    def _name(self, reference: str) -> str:
        if reference not in self._names:
            name = spell_name(unquote(reference.rpartition("/")[2]).strip("#") or "Root")
            self._names[reference] = f"{name}{len(self._names)}" if name in self._names.values() else name
            self._unwritten.append(reference)
        return self._names[reference]


def _references(value: object) -> Iterator[str]:
    waiting = [value]
    for value in waiting:
        if isinstance(value, dict):
            if isinstance(reference := value.get("$ref"), str):
                yield reference
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def _notes(schema: object) -> tuple[str, str]:
    """The default and the description."""
    if not isinstance(schema, Mapping):
        return "", ""
    # A title only repeats a field's name, but it is what tells one constant from the next.
    description = schema.get("description") or ("const" in schema and schema.get("title"))
    described = one_line(description)
    if "x-grammar" in schema:
        described = f"{described} {_grammar(_of_type(schema['x-grammar'], dict))}".strip()
    return spell_value(schema["default"]) if "default" in schema else "", described


def _grammar(keyword: Schema) -> str:
    """A grammar keeps its lines and its own escapes, since a model reads those better than one JSON string."""
    lines = [line.rstrip() for line in str(keyword.get("definition") or "").splitlines() if line.strip()]
    kind = "regex" if keyword.get("syntax") == "regex" else "Lark grammar"
    return "\n    ".join([f"The text must match this {kind}:", *lines]) if lines else ""


def _described(spelled: str, description: str) -> str:
    return f"{spelled} ({description})" if description else spelled


def _limit(keyword: str, value: object) -> str:
    if keyword in _COMPARISONS and not isinstance(value, bool):
        return f"{_COMPARISONS[keyword]}{spell_value(value)}"
    if keyword == "format" and isinstance(value, str) and value in _FORMAT_PATTERNS:
        return f"{value} as {_FORMAT_PATTERNS[value]}"
    return f"{keyword}={spell_value(value)}"


def _of_type(value: object, kind: type[dict[str, Any]] | type[list[Any]]) -> Any:
    """Real schemas are untidy: a keyword of the wrong type counts as empty."""
    return value if isinstance(value, kind) else kind()
