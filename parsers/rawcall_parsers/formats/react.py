"""A line `Action: f`, then `Action Input: {"a": 1}`. An observation after that is the model's own invention."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.lists import read_one
from rawcall_parsers.bodies.named import read_arguments
from rawcall_parsers.bodies.tool_names import read_name
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import BLANKS, SPACE, Reading
from rawcall_parsers.syntax.reader import read_text
from rawcall_parsers.syntax.trees import Invocation


def _labels(word: str) -> list[str]:
    return [f"{word}:", f"**{word}:**", f"**{word}**:"]


_INPUT = re.compile(r"[*]{0,2}+(?i:action[ _]?input)[*]{0,2}:[*]{0,2}")
_INPUT_LINE = re.compile(r"[*\w :]{0,17}+")
_DECORATION = re.compile(r"[ \t`\"'\[\]()]*")
_NAME_AHEAD = re.compile(r" {0,8}+[\w.\-]{0,256}+")
_TICKS = re.compile(r"`{0,3}")
_LINE = re.compile(r"[^\n]*")
_OBSERVATION = Markers([*_labels("Observation"), *_labels("Final Answer")])
_REASONING_END = Markers(["</think>"])


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    yield from source.run(_DECORATION)
    name = yield from read_name(scan)
    yield from source.run(_DECORATION)
    yield from source.run(SPACE)
    line, following = yield from source.look(_INPUT_LINE)
    if not (name and (label := _INPUT.match(line))):
        if line and not following and "action input".startswith(line.lower()) and scan.tools and name in scan.tools:
            source.at += len(line)
            return [CallAttempt(name, failure="truncated")]
        source.seek(start)
        return (yield from _read_python_style(scan, name))
    source.at += label.end()
    attempt = yield from _read_input(scan, name)
    if attempt.failure:
        yield from source.find(_REASONING_END)
    is_note = attempt.positional and not (scan.tools and scan.tools.resolve(name))
    return [] if is_note else [attempt]


def _read_python_style(scan: Scan, name: str) -> Reading[list[CallAttempt]]:
    """`Action: f(a=1)`, with no line of input."""
    if scan.tools and name in scan.tools and (yield from scan.source.look(_NAME_AHEAD))[1] == "(":
        return (yield from read_one(scan, marked=False))
    return []


def _read_observation(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    if scan.outcomes and scan.outcomes[-1].format == "react":
        scan.in_call = False
        yield from scan.source.find(_REASONING_END)
        scan.drop()
    return []


def _read_input(scan: Scan, name: str) -> Reading[CallAttempt]:
    source = scan.source
    is_blank = (yield from source.run(BLANKS)) in ("\r", "\n")
    character = yield from source.run(SPACE)
    is_code = character == "`" and (yield from source.look(_TICKS))[0] == "`"
    if not is_code and character in ("{", "`") and (attempt := (yield from read_arguments(scan, name))):
        return attempt
    if is_blank and (not character or (yield from source.peek(_OBSERVATION))):
        takes_none = not (scan.tools and name in scan.tools and scan.tools[name].parameters["properties"])
        return CallAttempt(name, {}, failure=None if character or takes_none else "truncated")
    line = (yield from source.word(_LINE)).strip()
    if is_code and line[1:].endswith("`"):
        return _from_line(name, line[1:-1])
    if line.startswith(('"', "'")) and (value := read_text(line)):
        return _from_line(name, value.data)
    if line.lower() in ("none", "null", "n/a"):
        return CallAttempt(name, {})
    if source.exhausted:
        return CallAttempt(name, failure="truncated")  # Nothing shows that the line is whole.
    if "=" in line and (value := read_text(f"f({line})")) and isinstance(value.data, Invocation):
        return CallAttempt(name, value.data.keywords, positional=value.data.positional)
    return _from_line(name, line)


def _from_line(name: str, line: str) -> CallAttempt:
    return CallAttempt(name, line) if line.startswith("{") or not line else CallAttempt(name, {}, positional=[line])


FORMATS = [
    Format("react", _labels("Action"), _read, is_marked=False),
    Format("react", list(_OBSERVATION.followers), _read_observation, is_marked=False),
]
