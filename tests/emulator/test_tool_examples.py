import datetime

import pytest

from rawcall import Tool, tool_examples
from rawcall.errors import ToolDefinitionError
from rawcall.tools import tool_definition

OSLO = {"request": "Rain in Oslo?", "arguments": {"city": "Oslo"}}
JOKE = {"request": "Tell me a joke", "arguments": None}


def documented(docstring):
    def forecast(city: str, day: datetime.date | None = None): ...

    forecast.__doc__ = docstring
    tool_examples._warn_once.cache_clear()
    return forecast


def examples(tool):
    return tool_definition(tool)["function"].get("examples")


@pytest.mark.parametrize(
    "section",
    [
        'Examples:\n    "Rain in Oslo?" -> forecast(city="Oslo")\n    "Tell me a joke" -> no call\n\nReturns:\n    It.',
        "Example:\n- Rain in Oslo? → `forecast('Oslo')`\n- Tell me a joke => None",
        'Examples\n--------\nRain in Oslo?\n  -> forecast(\n  city="Oslo",\n)\nTell me a joke ->\n  no call\n\n'
        "Notes\n-----\nNone.",
        ':example: "Rain in Oslo?" -> forecast("Oslo")\n    "Tell me a joke" -> no call\n:param city: Where.',
    ],
    ids=["google", "list", "numpy", "sphinx"],
)
def test_a_docstrings_examples_go_into_the_definition(section, caplog):
    assert examples(documented(f"Forecast.\n\n{section}")) == [OSLO, JOKE]
    assert not caplog.records


def test_an_arrow_may_stand_in_a_request_or_a_value():
    function = documented('Forecast.\n\nExamples:\n    "A -> B" -> forecast(city="A -> B")')
    assert examples(function) == [{"request": "A -> B", "arguments": {"city": "A -> B"}}]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (">>> forecast('Oslo')\n    'wet'", "write it as"),
        ("Rain? -> forecast(town='Oslo')", "city"),
        ("Rain? -> forecast(city=print('run'))", "literals"),
        ("Rain? -> almanac(city='Oslo')", "another function"),
        ("Rain? -> forecast('a', None, 3)", "too many"),
        ("Rain? -> forecast('Oslo'", "write it as"),
        ("Rain? -> forecast(...)", "Rain?"),
    ],
)
def test_an_unreadable_example_is_one_warning_and_the_rest_are_kept(line, cause, caplog):
    function = documented(f"Forecast.\n\nExamples:\n    {line}\n    Tell me a joke -> no call")
    assert examples(function) == examples(function) == [JOKE]
    (warning,) = caplog.messages
    assert "forecast" in warning and cause in warning


def test_a_function_without_examples_has_no_such_field(caplog):
    assert examples(documented("Forecast.\n\nExample: a sunny day.")) is None
    assert not caplog.records


def test_given_examples_follow_the_docstrings_and_become_json():
    function = documented("Forecast.\n\nExamples:\n    Rain in Oslo? -> forecast('Oslo')")
    dated = {"request": "Rome on 1 May", "arguments": {"city": "Rome", "day": datetime.date(2027, 5, 1)}}
    first, second, third = examples(Tool(function, name="weather", examples=[dated, JOKE]))
    assert (first, second["arguments"], third) == (OSLO, {"city": "Rome", "day": "2027-05-01"}, JOKE)


@pytest.mark.parametrize(
    ("example", "cause"),
    [({"request": "Rain?"}, "write it as"), (OSLO | {"arguments": {}}, "city"), (OSLO | {"request": " "}, "text")],
)
def test_a_given_example_that_does_not_fit_is_refused(example, cause):
    with pytest.raises(ToolDefinitionError, match=rf"examples\[1\] of forecast: .*{cause}"):
        Tool(documented(""), examples=[OSLO, example])
