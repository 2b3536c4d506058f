"""Tags that no list could hold: a vendor's own wrapper, such as <acme:tool_call>, and a tag named after a tool."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.keyed import read_tool_element, tag_ahead
from rawcall_parsers.bodies.marked import read_envelope
from rawcall_parsers.bodies.unmarked import SENTENCE_ENDS, stands_apart
from rawcall_parsers.format import Format
from rawcall_parsers.markers import ANY_CLOSING_TAG, VENDOR_WRAPPER, Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

_TAG_NAME = r"[\w@][\w.\-:/@|]{0,256}+(?: /?)?(?:>|\Z)"
_WRAPPER = re.compile(VENDOR_WRAPPER)
# After an opening tag or a declaration, or indented under any tag, an element is a part of something else.
_IN_A_DOCUMENT = re.compile(r"<[^/<>][^<>]*>\s*\Z|>\s*\n[ \t]+\Z")
_WRAPPER_END = Markers([ANY_CLOSING_TAG])


def _read(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source, start = scan.source, scan.source.position
    source.at -= len(opener)
    tag = yield from tag_ahead(source)
    if _WRAPPER.fullmatch(tag) and not (scan.tools and tag in scan.tools):
        source.at += len(tag) + 2
        return (yield from read_envelope(scan, f"<{tag}>", _WRAPPER_END))
    before = scan.line_before() if scan.tools and tag.removesuffix("/").rstrip() in scan.tools else None
    if before is not None and (before[-1:] in SENTENCE_ENDS) and not _IN_A_DOCUMENT.search(scan.prose_before()):
        attempt = yield from read_tool_element(scan)
        if attempt and (not before or (yield from stands_apart(scan, before))):
            return [attempt]
    if source.position < start:
        source.at += len(opener)
    source.retry(start)
    return []


FORMATS = [Format("tagged", {"<": _TAG_NAME}, _read, [ANY_CLOSING_TAG], is_marked=False)]
