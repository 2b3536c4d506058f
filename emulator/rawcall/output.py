"""The type of a typed answer."""

import json
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from rawcall.errors import RequestError
from rawcall.tools import without_titles
from rawcall_parsers.schemas import Schema
from rawcall_parsers.schemas.references import steps_of, target_of


class OutputType:
    def __init__(self, annotation: Any, option: str = "output") -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            schema = without_titles(self._adapter.json_schema())
        except (PydanticUserError, SchemaError, TypeError):
            raise RequestError(
                f"{option} must be a pydantic model, or a union such as A | B, with a JSON schema; "
                f"not {annotation!r:.80}"
            ) from None
        schema.pop("discriminator", None)  # it only repeats the members' tags
        for member in schema.get("anyOf") or schema.get("oneOf") or ():
            if steps := steps_of(member.get("$ref")):
                # Without a docstring, its name is all that says when to choose this member.
                target_of(member["$ref"], schema).setdefault("description", steps[-1])
        self.schema = schema
        self.response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}

    def read(self, text: str) -> Any:
        """Raises pydantic's `ValidationError`."""
        return self._adapter.validate_json(text)


class TypedSchema(Schema):
    """A type's schema together with its validators, so that what they refuse goes back to the model too."""

    def __init__(self, annotation: Any) -> None:
        self.output = OutputType(annotation, "response_format")
        super().__init__(self.output.schema)

    def errors(self, value: Any) -> list[str]:
        if found := super().errors(value):
            return found
        try:
            self.output.read(json.dumps(value))
        except ValidationError as error:
            return [f"{field or 'the answer'}: {fault}" for field, fault in faults(error)]
        return []


def faults(error: ValidationError) -> list[tuple[str, str]]:
    """Each field with what is wrong with it. A small model reads this better than pydantic's own report."""
    return [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors(include_url=False, include_input=False)
    ]
