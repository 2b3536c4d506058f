"""<tool_call>...</tool_call> and its look-alikes, round JSON, a Python-style call or one of the XML forms."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.elements import elements_format
from rawcall_parsers.bodies.marked import envelopes
from rawcall_parsers.bodies.unmarked import read_enclosed
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_CALL_TAGS = (
    *("tool_call", "tool_calls", "toolcall", "tool-call", "tool_use", "tool_code", "function_call", "functioncall"),
    *("function-call", "minimax:tool_call", "seed:tool_call", "ifm|tool_call", "ifm|tool_calls", "longcat_tool_call"),
)
_PAIRS = {f"<{tag}>": [f"</{tag}>"] for tag in _CALL_TAGS} | {
    "[TOOL_CALL]": ["[/TOOL_CALL]"],
    "[TOOL_REQUEST]": ["[END_TOOL_REQUEST]"],
    "<|function_call|>": [],
    "<|tool_call|>": ["<|/tool_call|>"],
    "<|tool_call_start|>": ["<|tool_call_end|>"],
    "<|START_ACTION|>": ["<|END_ACTION|>"],
    "<|tools_prefix|>": ["<|tools_suffix|>"],
}
# Prompts and documents use these tags too, for lists of tools and for data.
_AMBIGUOUS = {
    f"<{tag}>": Markers([f"</{tag}>"])
    for tag in ("tools", "tool", "function", "functions", "call", "action", "json", "invoke")
}


def _read_ambiguous(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    return (yield from read_enclosed(scan, _AMBIGUOUS[opener], bare_python=True))


FORMATS = [
    envelopes("tagged", _PAIRS),
    Format("tagged", list(_AMBIGUOUS), _read_ambiguous, is_marked=False),
    elements_format("tagged", ["tool_call"], ["parameter"]),
]
