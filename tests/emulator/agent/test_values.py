import functools
import itertools
import math
import sqlite3
import threading
import time

import pytest

from rawcall import Agent, Tool
from rawcall.agent import ToolResult, values


@pytest.fixture
def outcome(scripted):
    def run(function, **options):
        agent = Agent(scripted("[tool()]", "Done."), [Tool(function, name="tool")], **options)
        *events, last = agent.stream("Go")
        assert last.text == "Done."
        return next(event for event in events if isinstance(event, ToolResult))

    return run


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError("no words")

    __repr__ = __str__


def raise_unprintable():
    raise Unprintable


async def numbers(source=(1, 2)):
    for number in source:
        yield number


async def returns_an_iterator():
    return iter([1, 2])


def contains_itself():
    value = []
    value += [value, value]
    return value


@pytest.mark.parametrize(
    ("function", "status", "start"),
    [
        (lambda: math.factorial(2000), "ok", "3316275092"),
        (lambda: [math.factorial(2000)], "ok", "[3316275092"),
        (raise_unprintable, "error", "Error: Unprintable"),
        (lambda: [Unprintable()], "ok", "The tool ran, but"),
        (lambda: functools.reduce(lambda inner, _: [inner], range(5000), []), "ok", "The tool ran, but"),
        (contains_itself, "ok", "[[...], [...]]"),
        (lambda: map(int, ["1", "x"]), "error", "Error: ValueError"),
        (lambda: {"rows": map(int, ["x"])}, "error", "Error: ValueError"),
        (lambda: numbers(), "ok", "[1, 2]"),
        (lambda: {"rows": numbers([numbers()])}, "ok", '{"rows": [[1, 2]]}'),
        (lambda: numbers(map(int, "x")), "error", "Error: ValueError"),
        (returns_an_iterator, "ok", "[1, 2]"),
        (lambda: sqlite3.connect(":memory:").execute("select 1, 2"), "ok", "[[1, 2]]"),
    ],
)
def test_anything_that_a_tool_gives_is_a_result_or_a_tool_error(outcome, function, status, start):
    result = outcome(function, on_result=lambda result: result.text and None)
    assert result.status == status and result.text.startswith(start)


def test_an_iterator_that_on_result_reads_still_reaches_the_model(outcome):
    seen = []
    assert outcome(lambda: iter([1, 2]), on_result=lambda result: seen.extend(result.value)).text == "[1, 2]"
    assert seen == [1, 2]


def test_an_iterator_from_on_result_is_read_like_a_tools(outcome):
    assert outcome(lambda: "1x", on_result=lambda result: map(int, result.value)).status == "error"


def test_on_result_can_change_a_value_in_place(outcome):
    assert outcome(lambda: {"key": "secret"}, on_result=lambda result: result.value.clear()).text == "{}"


class SlowToPrint:
    printed = False

    def __str__(self):
        threading.Event().wait(5)
        SlowToPrint.printed = True
        return "late"


@pytest.mark.parametrize(
    "function",
    [lambda: (time.sleep(0.05) for _ in range(60)), lambda: numbers(itertools.count()), lambda: SlowToPrint()],
)
def test_reading_a_result_counts_against_the_timeout(outcome, function):
    assert outcome(function, tool_timeout=0.1).status == "timeout" and not SlowToPrint.printed


@pytest.mark.parametrize("function", [lambda: itertools.count(), lambda: numbers(itertools.count())])
def test_an_endless_iterator_is_cut(outcome, function, monkeypatch):
    monkeypatch.setattr(values, "_MOST_READ", 1000)
    text = outcome(function).text
    assert text.startswith("[0, 1, 2") and "truncated" in text
