import datetime
import enum
import functools
import gc
import threading
import weakref
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, RootModel, ValidationError

from rawcall.errors import ToolDefinitionError
from rawcall.tools import Tool, tool_definition


class Unit(enum.Enum):
    CELSIUS = "celsius"
    FAHRENHEIT = "fahrenheit"


class Book(BaseModel):
    """A book on a shelf.

    Attributes:
        title: What it is called.
    """

    title: str
    sequels: list["Book"] = []


def forecast(city: str, day: "datetime.date", unit: Unit = Unit.CELSIUS):
    """Forecast the weather.

    Args:
        city: The city's
            English name.
    """
    return city, day, unit


def parameters(tool):
    return tool_definition(tool)["function"]["parameters"]


def test_a_function_is_described_by_its_signature_and_docstring():
    assert tool_definition(forecast) == {
        "type": "function",
        "function": {
            "name": "forecast",
            "description": "Forecast the weather.",
            "parameters": {
                "type": "object",
                "$defs": {"Unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}},
                "properties": {
                    "city": {"type": "string", "description": "The city's English name."},
                    "day": {"type": "string", "format": "date"},
                    "unit": {"$ref": "#/$defs/Unit", "default": "celsius"},
                },
                "required": ["city", "day"],
                "additionalProperties": False,
            },
        },
    }


@pytest.mark.parametrize(
    "docstring", ["Add.\n\n:param n: How many.", "Add.\n\nParameters\n----------\nn : int\n    How many."]
)
def test_other_docstring_styles_are_read(docstring):
    def add(n: int): ...

    add.__doc__ = docstring
    assert parameters(add)["properties"]["n"]["description"] == "How many."


def test_annotations_and_fields_give_descriptions_limits_and_defaults():
    def page(text: Annotated[str, "What to find"], size: Annotated[int, Field(le=9)], skip: int = Field(0, ge=0)):
        return text, size, skip

    assert parameters(page)["properties"] == {
        "text": {"type": "string", "description": "What to find"},
        "size": {"type": "integer", "maximum": 9},
        "skip": {"type": "integer", "default": 0, "minimum": 0},
    }
    assert Tool(page).bind({"text": "a", "size": 1})() == ("a", 1, 0)
    with pytest.raises(ValidationError, match="size"):
        Tool(page).bind({"text": "a", "size": 10})


@pytest.mark.parametrize("given", [{"type": "function", "function": {"name": "f"}}, {"name": "f"}])
def test_a_dict_passes_through(given):
    assert tool_definition(given) == given


def test_a_model_keeps_a_field_called_title_and_may_contain_itself():
    schema = parameters(Book)
    assert schema["properties"]["title"] == {"type": "string", "description": "What it is called."}
    assert "title" not in schema and "title" not in schema["$defs"]["Book"]
    assert Tool(Book).bind({"title": "Emma"})() == Book(title="Emma")


def test_any_parameter_name_and_kind_works():
    def odd(first: int, /, schema: str, _hidden: bool, *rest, model_config: Literal["a"], **more):
        return first, schema, _hidden, model_config

    arguments = {"first": 1, "schema": "s", "_hidden": True, "model_config": "a"}
    assert list(parameters(odd)["properties"]) == list(arguments)
    assert Tool(odd).bind(arguments)() == (1, "s", True, "a")


def test_what_a_partial_fixes_is_hidden_from_the_model():
    def query(lock: threading.Thread, text: str, key: str):
        return text, key

    tool = Tool(functools.partial(query, None, key="secret"))
    assert tool.name == "query" and "secret" not in str(tool.definition)
    assert tool.bind({"text": "hi"})() == ("hi", "secret")
    with pytest.raises(ValidationError):
        tool.bind({"text": "hi", "key": "mine"})


def test_methods_callable_objects_and_decorated_functions_are_tools():
    class Counter:
        """Count up."""

        def __call__(self, by: int): ...

        def reset(self, to: int): ...

    assert tool_definition(Counter())["function"]["description"] == "Count up."
    assert list(parameters(Counter())["properties"]) == ["by"]
    assert list(parameters(Counter().reset)["properties"]) == ["to"]
    assert tool_definition(functools.cache(forecast)) == tool_definition(forecast)


def test_a_default_is_the_functions_own_object():
    def note(text: str, notes: list = (shared := [])):
        notes.append(text)

    Tool(note).bind({"text": "a"})()
    assert shared == ["a"]


def test_the_cache_cannot_be_spoiled_and_keeps_no_instance_alive():
    class Shelf:
        def add(self, title: str): ...

    shelf = Shelf()
    parameters(shelf.add)["properties"].clear()
    assert "title" in parameters(shelf.add)["properties"]
    reference = weakref.ref(shelf)
    del shelf
    gc.collect()
    assert reference() is None


def takes_a_thread(thread: threading.Thread): ...


def yields():
    yield 1


def takes_an_unknown(thing: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("tool", "cause"),
    [
        (3, "int"),
        (threading.Thread, "class Thread"),
        (lambda: 1, "name="),
        (takes_a_thread, "Thread"),
        (takes_an_unknown, "Missing"),
        (yields, "return its result"),
        (RootModel[int], "JSON object"),
    ],
)
def test_what_cannot_be_a_tool_is_refused_in_one_line(tool, cause):
    with pytest.raises(ToolDefinitionError, match=cause) as raised:
        tool_definition(tool)
    assert "\n" not in str(raised.value)
