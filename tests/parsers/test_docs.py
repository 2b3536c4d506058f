import re
from pathlib import Path

import pytest

from rawcall_parsers import parse, stream
from rawcall_parsers.format import repertoire_of
from rawcall_parsers.formats import ALL_FORMATS, FORMAT_NAMES

PAGE = (Path(__file__).parents[2] / "docs" / "parser.md").read_text("utf-8")
*EXAMPLES, NEW_FORMAT = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_examples_own_assertions_hold(example):
    assert "assert " in example
    exec(example, {"__name__": "example"})


def test_the_new_format_works_as_shown(monkeypatch):
    module = {}
    exec(NEW_FORMAT, module)
    monkeypatch.setattr(stream, "repertoire", lambda *_: repertoire_of([*ALL_FORMATS, *module["FORMATS"]], {"acme"}))
    (call,) = parse("<|act|>f(a=1)<|/act|>").calls
    assert (call.format, call.name, call.arguments) == ("acme", "f", {"a": 1})


def test_every_format_is_listed():
    assert [name for name in FORMAT_NAMES if f"`{name}`" not in PAGE] == []
