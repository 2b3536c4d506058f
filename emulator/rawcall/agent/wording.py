"""Render the macros that hold what the agent says to a model."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_environment = Environment(
    loader=PackageLoader("rawcall.agent", "."), undefined=StrictUndefined, trim_blocks=True, auto_reload=False
)


def say(macro: str, *arguments: object, file: str = "feedback.jinja", **named: object) -> str:
    return str(getattr(_environment.get_template(file).module, macro)(*arguments, **named)).strip()
