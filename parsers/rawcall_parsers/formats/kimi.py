"""<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>{"a": 1}<|tool_call_end|>, within a section."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.headed import read_to_closer
from rawcall_parsers.bodies.marked import envelopes
from rawcall_parsers.bodies.tool_names import read_odd_name
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

_CALL_ID = re.compile(r"[\w.:\-]*")
_PREFIX = Markers(["functions."], anywhere=True)
_ARGUMENTS = Markers(["<|tool_call_argument_begin|>"])
_END = "<|tool_call_end|>"
_CLOSERS = Markers([_END])


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    yield from source.run(SPACE)
    yield from source.take(_PREFIX)
    odd_name = yield from read_odd_name(scan)
    call_id = yield from source.word(_CALL_ID)
    name = odd_name or call_id.partition(":")[0]
    character = yield from source.run(SPACE)
    if character not in "<{" and not scan.depth:
        return []
    yield from source.take_or_end(_ARGUMENTS)
    return (yield from read_to_closer(scan, name, _CLOSERS))


FORMATS = [
    envelopes("kimi", {"<|tool_calls_section_begin|>": ["<|tool_calls_section_end|>"]}),
    Format("kimi", ["<|tool_call_begin|>"], _read, closers=[_END]),
]
