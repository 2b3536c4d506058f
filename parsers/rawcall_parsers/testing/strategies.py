"""Calls with their tools and text, prose, noise, and ways to cut a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

from rawcall_parsers.formats import ALL_FORMATS
from rawcall_parsers.schemas.graph import TYPE_NAMES
from rawcall_parsers.testing.spellings import SPELLINGS, NamedArguments, write_calls

_MARKERS = sorted({marker for format in ALL_FORMATS for marker in (*format.openers, *format.closers)})
_PUNCTUATION = [*"{}[]()<>\"'“”`\\/#,:;= \n\t", "\r\n", "```", '", "', '"}', "\\n", "//", "/*"]
_FRAGMENTS = [
    *('{"name": "search", "arguments": ', '{"action": "search"', '"query": ', "search", "search(query=", "null", "1"),
    *("<tool_call>", "</tool_call>", "<think>", "</think>", "```json\n", "Action Input:", "Observation:", "[ARGS]"),
    *("<function=search>", "<parameter=query>", "</parameter>", "<arg_key>", "</arg_key>", "<arg_value>", '<|"|>'),
    *("</arg_value>", "<|message|>", "analysis", "call:", "Some words ", "1e999", "NaN", "\\ud800", "\ud800"),
    *("<search>", "</search>", "<query>", "</query>", "hy>", "<acme:tool_call>", "</acme:tool_call>", "<![CDATA["),
    *("]]>", "assistantcommentary to=functions.search", "assistantfinal", "<|sep|>", "<|open|>argument", "query"),
]
_SENTENCES = [
    *("The set {2, 3} is small.", "Hello {{ name }}", "an unclosed { here", "see [1] and [a link](to/here)", "a < b"),
    *('{"name": "Ada", "born": 1815}', '[{"id": 1}, {"id": 2}]', "`<tool_call>`", '`search(query="x")`', "it's"),
    *('\n```python\nprint([search(query="x")])\n```\n', "\nAction: buy milk\n", "- [x] done", "<b>bold</b>", "\n\n"),
]
_NAMES = st.from_regex(r"[A-Za-z0-9_][A-Za-z0-9_\-]{0,8}(\.[a-z]{5})?", fullmatch=True)
_KEYS = st.from_regex(r"[a-z_][a-z0-9_\-]{0,4}", fullmatch=True) | st.sampled_from(["name", "type", "from", "input"])
# What a format without escapes cannot carry: its own tags, and line breaks that look like its padding.
_UNWRITABLE = re.compile(r"<[/|｜!a-zA-Z]|\A[\r\n]|\r\Z")


@dataclass(frozen=True)
class Sample:
    """A text, the `(name, arguments)` pairs that it spells, and tools that they fit."""

    text: str
    calls: list[NamedArguments]
    tools: list[dict[str, Any]]
    spelling: str


def _strings(escapes: bool) -> st.SearchStrategy[str]:
    pieces = st.sampled_from(_PUNCTUATION) | st.text(max_size=6)
    if escapes:
        pieces |= st.sampled_from([piece for piece in (*_MARKERS, *_FRAGMENTS) if piece != "\ud800"])
    strings = st.lists(pieces, max_size=5).map("".join)
    return strings if escapes else strings.map(lambda text: _UNWRITABLE.sub("_", text))


def json_values(*, escapes: bool = True) -> st.SearchStrategy[Any]:
    """JSON values whose strings are full of quotes, brackets and (if the format `escapes` them) markers."""
    strings = _strings(escapes)
    numbers = st.integers(-(10**30), 10**30) | st.floats(allow_nan=False, allow_infinity=False)
    return st.recursive(
        strings | numbers | st.booleans() | st.none(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS | strings, inner, max_size=3),
        max_leaves=5,
    )


_ARGUMENTS = {escapes: st.dictionaries(_KEYS, json_values(escapes=escapes), max_size=3) for escapes in (True, False)}


@st.composite
def samples(draw: st.DrawFn, spellings: Sequence[str] = tuple(SPELLINGS)) -> Sample:
    """One to three calls, written in one of `spellings`."""
    spelling = draw(st.sampled_from(spellings))
    names = draw(st.lists(_NAMES, min_size=1, max_size=3, unique=True))
    calls = [(name, draw(_ARGUMENTS[SPELLINGS[spelling].escapes])) for name in names]
    return Sample(write_calls(calls, spelling), calls, [_tool_for(*call) for call in calls], spelling)


def _tool_for(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    properties = {key: {"type": TYPE_NAMES[type(value)]} for key, value in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def prose() -> st.SearchStrategy[str]:
    """Text with braces, data, code and mentions of markers, and no call to any tool."""
    words = st.text(st.characters(codec="utf-8", exclude_characters="<[`~◁"), max_size=12)
    return st.lists(st.sampled_from(_SENTENCES) | words, max_size=8).map(" ".join)


def noise() -> st.SearchStrategy[str]:
    """Markers and pieces of calls to `search(query)`, in any order."""
    pieces = st.one_of(*map(st.sampled_from, (_MARKERS, _PUNCTUATION, _FRAGMENTS, _FRAGMENTS)), st.text(max_size=3))
    return st.lists(pieces, max_size=20).map("".join)


def cuttings(text: str) -> st.SearchStrategy[list[str]]:
    """Chunks that join to `text`, some of them empty."""
    cuts = st.lists(st.integers(0, len(text)), max_size=12).map(sorted)
    return st.just(list(text)) | cuts.map(lambda cuts: [text[a:b] for a, b in pairwise([0, *cuts, len(text)])])
