"""The type of a typed answer."""

from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import SchemaError

from rawcall.errors import RequestError
from rawcall.tools import without_titles


class OutputType:
    def __init__(self, annotation: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            schema = without_titles(self._adapter.json_schema())
        except (PydanticUserError, SchemaError, TypeError):
            raise RequestError(
                f"output must be a pydantic model, or a union such as A | B, with a JSON schema; not {annotation!r:.80}"
            ) from None
        schema.pop("discriminator", None)  # it only repeats the members' tags
        for member in schema.get("anyOf") or schema.get("oneOf") or ():
            if name := member.get("$ref", "").rpartition("/")[2]:
                # Without a docstring, its name is all that says when to choose this member.
                schema["$defs"][name].setdefault("description", name)
        self.response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}

    def read(self, text: str) -> Any:
        """Raises pydantic's `ValidationError`."""
        return self._adapter.validate_json(text)
