"""<tool_call>...</tool_call> and its look-alikes, round JSON, a Python-style call or one of the XML forms."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.elements import elements_format
from rawcall_parsers.bodies.framing import frames
from rawcall_parsers.bodies.lists import read_list
from rawcall_parsers.bodies.marked import envelopes, read_envelope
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
    "<tool_calls:": ["</tool_calls:"],
    "<|action_start|><|plugin|>": ["<|action_end|>"],
    "function call<|role_sep|>": [],
    "<|message_sep|>\n\nfunction call<|role_sep|>": [],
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
_ELEMENTS = elements_format("tagged", ["tool_call"], ["parameter"])
_SUFFIXED_END = Markers(["</tool_call:"])


def _read_ambiguous(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    return (yield from read_enclosed(scan, _AMBIGUOUS[opener], bare_python=True))


def _read_suffixed(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    """What follows the colon is Hunyuan's suffix, unless it is the name of a tool."""
    source = scan.source
    suffix = source.text(max(source.position - 40, 0), source.position).rpartition(":")[2]
    if scan.tools and suffix[:-1] in scan.tools:
        source.seek(source.position - len(suffix) - 1)
        return (yield from _ELEMENTS.read(scan, "<tool_call"))
    return (yield from read_envelope(scan, opener, _SUFFIXED_END))


def _read_list(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    return (yield from read_list(scan, marked=True))


FORMATS = [
    envelopes("tagged", _PAIRS),
    Format("tagged", list(_AMBIGUOUS), _read_ambiguous, is_marked=False),
    _ELEMENTS,
    Format("tagged", ["<tool_call:"], _read_suffixed, closers=list(_SUFFIXED_END.followers)),
    Format("tagged", {"functools[": r"\s{0,200}+(?:\{|\Z)"}, _read_list),
    frames(["<|START_RESPONSE|>", "<|END_RESPONSE|>", "<|START_TEXT|>", "<|END_TEXT|>"]),
]
