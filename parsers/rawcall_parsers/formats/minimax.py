"""MiniMax M3's <invoke name="f"><a>1</a></invoke> within <tool_call>, with a token of its own before each tag."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.keyed import from_children
from rawcall_parsers.bodies.marked import envelopes
from rawcall_parsers.bodies.parameters import TAG_NAME_END, read_attributes
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading
from rawcall_parsers.syntax.children import TAG_PREFIX

_INVOKE, _INVOKE_END, _SECTION, _SECTION_END = (
    TAG_PREFIX + tag for tag in ("<invoke", "</invoke>", "<tool_call>", "</tool_call>")
)
_ENDS = Markers({_INVOKE: TAG_NAME_END, _INVOKE_END: "", _SECTION_END: ""})


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    attributes = yield from read_attributes(source)
    if attributes == {}:
        return []
    name, start = (attributes or {}).get("name"), source.position
    end = yield from source.find(_ENDS)
    if not (name and end):
        return [CallAttempt(name, failure="truncated")]
    attempt = from_children(name, source.text(start, source.position))
    source.at += len(end) * (end == _INVOKE_END)
    return [attempt]


FORMATS = [
    envelopes("minimax", {_SECTION: [_SECTION_END]}),
    Format("minimax", {_INVOKE: TAG_NAME_END}, _read, closers=[_INVOKE_END]),
]
