"""<｜tool▁call▁begin｜>f<｜tool▁sep｜>{"a": 1}<｜tool▁call▁end｜>, R1's fenced variant, and the DSML elements."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.elements import elements_format
from rawcall_parsers.bodies.headed import read_to_closer
from rawcall_parsers.bodies.marked import envelopes
from rawcall_parsers.bodies.tool_names import read_name
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading


def _spellings(words: str) -> list[str]:
    """The distilled models are unsure of their own markers, and some servers turn the bars into ASCII."""
    return [f"<｜{words.replace(' ', gap)}｜>" for gap in ("▁", "_", " ", "\\_")] + [f"<|{words.replace(' ', '▁')}|>"]


_SEPARATORS = Markers(_spellings("tool sep"))
_CALL_ENDS = [*_spellings("tool call end"), "<｜end▁of▁sentence｜>"]
_CLOSERS = Markers(_CALL_ENDS)
_DSML = ("｜DSML｜", "｜DSML｜ ", "｜｜DSML｜｜", "|DSML|", "|DSML| ")
_SECTIONS = dict.fromkeys([*_spellings("tool calls begin"), "<｜tool▁calls｜>"], _spellings("tool calls end")) | {
    f"<{prefix}{wrapper}>": [f"</{prefix}{wrapper}>"]
    for prefix in _DSML
    for wrapper in ("function_calls", "tool_calls", "calls")
}


def _read_call(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    yield from source.run(SPACE)
    name = yield from read_name(scan)
    character = yield from source.run(SPACE)
    if character not in "<{" and not scan.depth:
        return []
    if not (yield from source.take(_SEPARATORS)):
        yield from source.ends_in(_SEPARATORS)
    elif name == "function":
        yield from source.run(SPACE)
        name = (yield from read_name(scan)) or name
    return (yield from read_to_closer(scan, name, _CLOSERS))


FORMATS = [
    envelopes("deepseek", _SECTIONS),
    Format("deepseek", _spellings("tool call begin"), _read_call, closers=_CALL_ENDS),
    elements_format("deepseek", [f"{prefix}invoke" for prefix in _DSML], [f"{prefix}parameter" for prefix in _DSML]),
]
