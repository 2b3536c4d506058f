import pytest

from rawcall_templates.signatures import signature_of, type_of

TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({}, "any"),
        ({"type": "string", "title": "Town"}, "str"),
        ({"type": ["integer", "null"], "default": None}, "int|null = null"),
        ({"type": "string", "enum": ["°C", "°F"], "default": "°C"}, '"°C"|"°F" = "°C"'),
        ({"type": "number", "minimum": 0, "exclusiveMaximum": 1}, "float(>=0, <1)"),
        ({"type": "string", "format": "date", "maxLength": 10}, "str(date as YYYY-MM-DD, maxLength=10)"),
        ({"type": "string", "nullable": True, "description": "Two\n  lines"}, "str|null (Two lines)"),
        ({"anyOf": [{**TEXT, "description": "A name"}, {"type": "null"}]}, "str (A name)|null"),
        ({"oneOf": [{"const": 1, "title": "Low"}, {"const": 2, "title": "High"}]}, "1 (Low)|2 (High)"),
        ({"type": "array", "items": TEXT, "minItems": 1}, "list[str](minItems=1)"),
        ({"prefixItems": [TEXT, {"type": "boolean"}], "items": TEXT}, "[str, bool, ...str]"),
        ({"type": "object", "additionalProperties": TEXT}, "{[str]: str}"),
        ({"properties": {"a b": TEXT, "c": False}, "required": ["a b", "d"]}, '{"a b": str, c?: never, d: any}'),
        ({"allOf": [{"properties": {"a": TEXT}}, {"properties": {"b": TEXT}}]}, "{a?: str} & {b?: str}"),
        ({"type": "object", "properties": [], "required": True, "enum": 3}, "dict"),
        ({"$ref": "https://example.invalid/a.json"}, "any"),
    ],
)
def test_a_schema_is_one_compact_type(schema, expected):
    assert type_of(schema) == (expected, {})


def test_a_definition_is_written_in_place_when_it_is_used_once_and_named_otherwise():
    once, twice = {"$ref": "#/$defs/Unit"}, {"$ref": "#/$defs/Place"}
    definitions = {"Unit": {"enum": ["km"]}, "Place": {"properties": {"town": TEXT}}}
    schema = {"properties": {"unit": once, "start": twice, "end": twice}, "$defs": definitions}
    assert type_of(schema) == ('{unit?: "km", start?: Place, end?: Place}', {"Place": "{town?: str}"})


def test_recursive_types_end():
    node = {"$ref": "#/$defs/Node"}
    assert type_of({**node, "$defs": {"Node": {"items": node}}}) == ("Node", {"Node": "list[Node]"})
    assert type_of({"items": {"$ref": "#"}}) == ("list[Root]", {"Root": "list[Root]"})


def test_definitions_that_double_at_each_step_stay_linear():
    steps = {f"T{n}": {"prefixItems": [{"$ref": f"#/$defs/T{n + 1}"}] * 2} for n in range(2000)}
    _, definitions = type_of({"$ref": "#/$defs/T0", "$defs": steps})
    assert len(definitions) == 2000 and definitions["T1"] == "[T2, T2]"


def test_a_definition_that_only_a_rare_keyword_uses_is_still_written():
    schema = {"patternProperties": {"^x": {"$ref": "#/$defs/Unit"}}, "$defs": {"Unit": {"enum": ["km"]}}}
    assert type_of(schema)[1] == {"Unit": '"km"'}


def test_what_a_schema_says_beside_its_fields_is_kept():
    signature = signature_of({"properties": {"a": TEXT}, "additionalProperties": False, "minProperties": 1})
    assert [field.declaration for field in signature.fields] == ["a?: str"]
    assert "minProperties=1" in signature.rest
    assert signature_of({"type": "object", "properties": {}, "additionalProperties": False}).rest == ""


@pytest.mark.parametrize("dialect", ["python", "json"])
def test_the_prompt_loses_no_enum_default_description_bound_or_nested_field(build, dialect):
    stop = {"$ref": "#/$defs/Stop"}
    nights = {"type": "integer", "maximum": 9731, "default": 4217, "description": "Nights ashore"}
    parameters = {
        "type": "object",
        "properties": {
            "route": {"type": "array", "items": stop, "description": "Every harbour"},
            "cabin": {"anyOf": [{"enum": ["übersee", "steerage"]}, {"type": "null"}], "default": "hammock"},
        },
        "anyOf": [{"properties": {"voucher": TEXT}}, {"required": ["route"]}],
        "$defs": {"Stop": {"description": "One landing", "properties": {"nights": nights, "detour": stop}}},
    }
    tool = {"name": "book-voyage", "description": "Réserve a berth", "parameters": parameters}
    text = build("chatml", [("user", "Hi")], dialect=dialect, tools={0: [tool]}).text
    facts = "book-voyage|Réserve a berth|route|Every harbour|cabin|übersee|steerage|hammock|voucher|One landing|nights"
    assert [fact for fact in f"{facts}|9731|4217|Nights ashore|detour".split("|") if fact not in text] == []


def test_a_grammar_is_shown_line_by_line():
    grammar = {"syntax": "lark", "definition": 'start: "a" rest\n\nrest: /\\d+/\n'}
    (field,) = signature_of({"properties": {"input": {**TEXT, "description": "A patch.", "x-grammar": grammar}}}).fields
    assert field.type == "str"
    assert field.description == 'A patch. The text must match this Lark grammar:\n    start: "a" rest\n    rest: /\\d+/'
