"""OpenAI's custom tools, which take free text. The emulator sees a function with one string parameter."""

from typing import Literal

from rawcall.server.wire.reading import Function, Json, Shape
from rawcall_templates.messages import ToolCall

_PARAMETER = "input"


class InputGrammar(Shape):
    syntax: Literal["lark", "regex"]
    definition: str


def custom_function(name: str, description: str | None, grammar: InputGrammar | None) -> Function:
    text: Json = {"type": "string"}
    if grammar is not None:
        text["x-grammar"] = {"syntax": grammar.syntax, "definition": grammar.definition}
    parameters = {
        "type": "object",
        "properties": {_PARAMETER: text},
        "required": [_PARAMETER],
        "additionalProperties": False,
    }
    return Function(name=name, description=description, parameters=parameters)


def custom_arguments(text: str) -> Json:
    return {_PARAMETER: text}


def custom_input(call: ToolCall) -> str:
    return str(call.arguments[_PARAMETER])
