"""Arguments as elements that are named after their keys, up to the tag that closes the call."""

import re

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.named import read_arguments
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.syntax.children import children_of

_TAG = re.compile(r"(?:<[^<>\n]{0,257}+)?")
_TAG_START = Markers(["<"])


def tag_ahead(source: Source) -> Reading[str]:
    """Without moving: what stands between the brackets of the tag that starts here, or ""."""
    text, following = yield from source.look(_TAG)
    return text[1:] if following == ">" else ""


def from_children(name: str, body: str) -> CallAttempt:
    children = children_of(body)
    if children is None:
        return CallAttempt(name, failure="malformed", reason="a parameter's tag is wrong", is_whole=True)
    return CallAttempt(name, {}, children=children)


def read_keyed(scan: Scan, name: str, tag: str) -> Reading[CallAttempt | None]:
    """From the first element to just after `</tag>`. None, without moving, if the tool has no such parameter."""
    source, start = scan.source, scan.source.position
    if (yield from tag_ahead(source)) not in _parameters_of(scan, name):
        return None
    depth = 1
    while (yield from source.find(_TAG_START)):
        found = yield from tag_ahead(source)
        depth += (found == tag) - (found == f"/{tag}")
        if not depth:
            body = source.text(start, source.position)
            source.at += len(found) + 2
            return from_children(name, body)
        source.at += 1
    return CallAttempt(name, failure="truncated")


def read_tool_element(scan: Scan) -> Reading[CallAttempt | None]:
    """`<f><a>1</a></f>`, `<f>{"a": 1}</f>` or `<f/>`, for an offered tool. After None, the caller steps back."""
    source = scan.source
    head = yield from tag_ahead(source)
    name = head.removesuffix("/").rstrip()
    if not (scan.tools and name in scan.tools):
        return None
    source.at += len(head) + 2
    if head != name:
        return CallAttempt(name, {})
    attempt: CallAttempt | None = CallAttempt(name, {})
    if (yield from source.run(SPACE)) == "{":
        attempt = yield from read_arguments(scan, name)
        if attempt is None or attempt.failure:
            return attempt if attempt and attempt.failure == "truncated" else None
        if attempt.arguments and attempt.arguments.keys().isdisjoint(_parameters_of(scan, name)):
            return None  # More likely what the tool gave back.
        if not (yield from source.run(SPACE)):
            return attempt
    elif keyed := (yield from read_keyed(scan, name, name)):
        return keyed
    if (yield from tag_ahead(source)) != f"/{name}":
        return None
    source.at += len(name) + 3
    return attempt


def _parameters_of(scan: Scan, name: str) -> frozenset[str]:
    known = scan.tools.resolve(name) if scan.tools else None
    return scan.tools.schema(known).keys if scan.tools and known else frozenset()
