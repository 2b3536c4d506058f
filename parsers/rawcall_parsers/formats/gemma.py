"""<|tool_call>call:f{a:<|"|>text<|"|>,b:1}<tool_call|>, and FunctionGemma's markers round the same body."""

from dataclasses import replace

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.marked import envelopes
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_ENVELOPES = envelopes(
    "gemma", {"<|tool_call>": ["<tool_call|>", "<|tool_response>"], "<start_function_call>": ["<end_function_call>"]}
)


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    allowed, scan.allows_bare_words = scan.allows_bare_words, True
    attempts = yield from _ENVELOPES.read(scan, opener)
    scan.allows_bare_words = allowed
    for attempt in attempts:
        attempt.repairs = [repair for repair in attempt.repairs if repair != "unquoted key"]  # Gemma's own spelling.
    return attempts


FORMATS = [replace(_ENVELOPES, read=_read)]
