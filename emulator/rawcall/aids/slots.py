"""A tool's parameters, as the lines of a form."""

import re
from dataclasses import dataclass
from typing import Any

from rawcall.aids.words import words_of
from rawcall.grammar.subschemas import choices_of, resolved, types_of, variants
from rawcall_parsers.toolset import ToolSpec

_NAMES_A_FORMAT = re.compile(r"YYYY|HH:MM|\bISO\b|\bformat", re.IGNORECASE)
_NAMES_A_REGION = re.compile(r"(?i:\b(?:city|town)(?:,| and) (?:state|country)\b)|[A-Z][a-z]{2,30}, [A-Z]{2}['\"]")
_DATE_FORMAT = re.compile(r"\b(?:YYYY([-/.])MM\1DD|MM([-/.])DD\2YYYY|DD([-/.])MM\3YYYY)\b(?! to | ?HH)", re.IGNORECASE)


@dataclass(frozen=True)
class Slot:
    key: str
    description: str
    types: set[str]
    choices: list[Any]
    is_required: bool
    has_format: bool  # so the user's own words are no candidate for it
    date_format: str  # for strftime, where the parameter asks for a day in some format
    item_choices: list[Any]  # where it is a list

    @property
    def label(self) -> str:
        return " ".join(words_of(self.key)) or self.key

    @property
    def kind(self) -> str:
        named = {"boolean": "flag", "string": "text", "integer": "number", "number": "number"}
        return "choice" if self.choices else next((named[it] for it in named if it in self.types), "other")

    @property
    def is_date(self) -> bool:
        return self.kind == "text" and (bool(self.date_format) or words_of(self.key)[-1:] in (["date"], ["day"]))

    @property
    def wants_region(self) -> bool:
        """As "The city and state" does."""
        return self.kind == "text" and bool(_NAMES_A_REGION.search(self.description))

    def lacks_region(self, value: Any) -> bool:
        return isinstance(value, str) and "," not in value and self.wants_region

    def put(self, value: Any, arguments: dict[str, Any]) -> dict[str, Any]:
        """None stands for no value, which is null where the key cannot be left out."""
        if value is None and not self.is_required and arguments.get(self.key) is not None:
            return {key: other for key, other in arguments.items() if key != self.key}
        return arguments if value == arguments.get(self.key) else arguments | {self.key: value}


def slots_of(tool: ToolSpec) -> list[Slot]:
    root, slots = tool.parameters, []
    for key, part in root["properties"].items():
        schema, required = resolved(part, root), key in root.get("required", ())
        description, choices = str(schema.get("description", "")), choices_of(part, root)
        formatted = any(it.keys() & {"format", "pattern"} for it in variants(part, root))
        formatted |= bool(_NAMES_A_FORMAT.search(description))
        is_iso = any(it.get("format") == "date" for it in variants(part, root))
        date_format = _date_format(description, is_iso or ("ISO" in description and words_of(key)[-1:] == ["date"]))
        items = [choice for it in variants(part, root) for choice in choices_of(it.get("items"), root)]
        slots.append(Slot(key, description, types_of(part, root), choices, required, formatted, date_format, items))
    return slots


def _date_format(description: str, is_iso: bool) -> str:
    named = _DATE_FORMAT.search(description)
    spelling = named[0].upper() if named else "YYYY-MM-DD" if is_iso and "HH" not in description.upper() else ""
    return spelling.replace("YYYY", "%Y").replace("MM", "%m").replace("DD", "%d")
