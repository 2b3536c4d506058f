"""Render the macros that hold what the agent says to a model."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ValidationError

_environment = Environment(
    loader=PackageLoader("rawcall.agent", "."), undefined=StrictUndefined, trim_blocks=True, auto_reload=False
)


def say(macro: str, *arguments: object, file: str = "feedback.jinja", **named: object) -> str:
    return str(getattr(_environment.get_template(file).module, macro)(*arguments, **named)).strip()


def faults(error: ValidationError) -> list[tuple[str, str]]:
    """Each field with what is wrong with it. A small model reads this better than pydantic's own report."""
    return [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors(include_url=False, include_input=False)
    ]
