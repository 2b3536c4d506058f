"""The fields of an answer's schema that hold one plain value, and how such a value is spelled in a form."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rawcall.aids.words import words_of
from rawcall.grammar.subschemas import choices_of, resolved, types_of, variants

_LONGEST_DESCRIPTION = 200
_MOST_CHOICES = 64


@dataclass(frozen=True)
class FormField:
    key: str
    description: str
    choices: tuple[Any, ...]
    is_number: bool
    format: str | None
    is_required: bool
    may_be_absent: bool  # left out or, if it is required, null

    @property
    def label(self) -> str:
        return " ".join(words_of(self.key)) or self.key

    def read(self, line: str) -> Any:
        """The value that a line of a form spells, or None. It is not yet validated."""
        if not self.is_number:
            return line.strip() or None
        try:
            number = json.loads(line)
        except ValueError:
            return None
        return number if type(number) in (int, float) else None

    def put(self, value: Any, answer: Mapping[str, Any]) -> dict[str, Any]:
        """The answer with this value. None stands for absence."""
        if value is None and not self.is_required and answer.get(self.key) is not None:
            return {key: other for key, other in answer.items() if key != self.key}
        return dict(answer) if value == answer.get(self.key) else {**answer, self.key: value}


def object_of(answer: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """The schema of the answer: of a union, the one member that it can be. Empty where that is not clear."""
    members = [
        member
        for member in variants(root, root)
        if set(member.get("required", ())) <= answer.keys() <= member.get("properties", {}).keys()
    ]
    return members[0] if len(members) == 1 else {}


def fields_of(schema: Mapping[str, Any], root: Mapping[str, Any]) -> Iterator[FormField]:
    for key, part in schema.get("properties", {}).items():
        types, listed = types_of(part, root), choices_of(part, root)
        choices = tuple(choice for choice in listed if choice is not None)
        is_number = bool(types - {"null"}) and types <= {"integer", "number", "null"}
        if choices:
            is_plain = len(choices) <= _MOST_CHOICES and all(isinstance(choice, str | int) for choice in choices)
            # Where other values are allowed beside the choices, the draft may be one of those.
            is_plain &= all(choices_of(it, root) or it.get("type") == "null" for it in variants(part, root))
        else:
            is_plain = is_number or types - {"null"} == {"string"}
        if is_plain:
            is_required = key in schema.get("required", ())
            yield FormField(
                key=key,
                description=" ".join(str(resolved(part, root).get("description", "")).split())[:_LONGEST_DESCRIPTION],
                choices=choices,
                is_number=is_number,
                format=next((it["format"] for it in variants(part, root) if isinstance(it.get("format"), str)), None),
                is_required=is_required,
                may_be_absent=not is_required or "null" in types or None in listed,
            )
