import sys

import pytest

from rawcall.cli.functions_file import load_tools
from rawcall.errors import RequestError

SOURCE = """
import functools
from os.path import join

from rawcall import Tool

def plain(): ...
async def waits(): ...
@functools.cache
def cached(): ...
def _helper(): ...
def leave(): ...
class Shape: ...
ending = Tool(leave, ends_round=True)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def load(source, **saved_as):
        (tmp_path / "tools.py").write_text(source, **saved_as)
        return [tool.name for tool in load_tools(tmp_path / "tools.py")]

    return load


@pytest.mark.parametrize("saved_as", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_the_tools_are_the_public_functions_that_the_file_defines(load, saved_as):
    assert load(SOURCE, **saved_as) == ["plain", "waits", "cached", "leave"]


def test_dunder_all_chooses_them_instead(load):
    assert load(SOURCE + "__all__ = ['waits', 'join']") == ["waits", "join"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("x = 1\n1 / 0", "line 2: ZeroDivisionError"), ("def (", "SyntaxError"), ("x = 1", "no public function")],
)
def test_a_file_that_gives_no_tools_is_explained(load, source, cause):
    with pytest.raises(RequestError, match=cause):
        load(source)
