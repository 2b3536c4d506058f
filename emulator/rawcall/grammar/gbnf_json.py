"""A string, a number or a list of choices in GBNF. What GBNF cannot say is left to validation."""

import json

from rawcall.grammar.gbnf_syntax import quoted, times
from rawcall.grammar.numbers import number_syntax
from rawcall.grammar.subschemas import Schema

_FORMATS = {
    "date": "json-date",
    "time": "json-time",
    "date-time": 'json-date "T" json-time',
    "uuid": 'json-hex{8} "-" json-hex{4} "-" json-hex{4} "-" json-hex{4} "-" json-hex{12}',
}
_STRING_RULES = {
    "json-character": r'[^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" json-hex{4})',
    "json-hex": "[0-9a-fA-F]",
}
_FORMAT_RULES = _STRING_RULES | {
    "json-date": '[0-9]{4} "-" ("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | [12] [0-9] | "3" [01])',
    "json-time": 'json-clock ":" ([0-5] [0-9] | "60") ("." [0-9]+)? ("Z" | ("+" | "-") json-clock)',
    "json-clock": '([01] [0-9] | "2" [0-3]) ":" [0-5] [0-9]',
}


def scalar_rule(schema: Schema) -> tuple[str, dict[str, str]]:
    """The body of a rule, and the shared rules that it may use."""
    if "enum" in schema:
        return " | ".join(quoted(json.dumps(value, ensure_ascii=False)) for value in schema["enum"]), {}
    if schema["type"] != "string":
        return number_syntax(schema), {}
    if schema.get("maxLength") == 0:
        return quoted('""'), {}
    if shape := _FORMATS.get(schema.get("format", "")):
        return rf'"\"" {shape} "\""', _FORMAT_RULES
    return rf'"\"" json-character{times(schema.get("minLength", 0), schema.get("maxLength"))} "\""', _STRING_RULES
