"""<|message_model|>f<|content_invoke_tool_json|>{"name": "f", "args": {}}<|end_message|>, among messages of text."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.framing import frames
from rawcall_parsers.bodies.marked import envelopes
from rawcall_parsers.bodies.tool_names import offered_name, read_name
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_CALL = "<|content_invoke_tool_json|>"
_CALLS = Markers([_CALL])


def _read_header(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    """Drops the name, which the call repeats. The prompt may have written the opener."""
    source, start = scan.source, scan.source.position
    if opener or (yield from offered_name(scan))[1] == "<":
        yield from read_name(scan)
        if (yield from source.peek(_CALLS)) or (opener and (yield from source.ends_in(_CALLS))):
            scan.drop()
        else:
            source.seek(start)
            if opener and (yield from source.next_character()) == "<":
                scan.drop()
    return []


FORMATS = [
    envelopes("inkling", {_CALL: ["<|end_message|>"]}),
    Format("inkling", ["<|message_model|>", ""], _read_header, is_marked=False, is_structural=True),
    frames(["<|content_text|>", "<|end_message|>", "<|content_model_end_sampling|>"]),
]
