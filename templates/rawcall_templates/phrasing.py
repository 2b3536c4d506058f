"""Loads the words that a model reads. They all live in the `wording` folder."""

from functools import cache
from typing import Any

from jinja2 import PackageLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

_ENVIRONMENT = ImmutableSandboxedEnvironment(
    loader=PackageLoader("rawcall_templates", "wording"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def phrase(file: str, /, **values: object) -> str:
    return _ENVIRONMENT.get_template(f"{file}.jinja").render(values).rstrip("\n")


@cache
def constant(file: str, name: str) -> Any:
    """A value that a wording file sets at its top level."""
    return getattr(_ENVIRONMENT.get_template(f"{file}.jinja").module, name)
