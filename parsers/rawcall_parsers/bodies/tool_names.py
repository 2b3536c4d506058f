"""A tool's name where no quotes enclose it."""

import re

from rawcall_parsers.limits import MAX_NAME_CHARACTERS
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import Reading

NAME = re.compile(r"[\w.\-\\]*")


def offered_name(scan: Scan) -> Reading[tuple[str, str]]:
    """Without moving: the longest name of a tool that starts here, or "", and the character after it."""
    if not scan.tools:
        return "", ""
    source, index = scan.source, scan.tools.index
    while index.may_go_on(text := source.window[source.at : source.at + MAX_NAME_CHARACTERS + 1]) and not source.closed:
        yield
    name = index.longest_in(text)
    following = text[len(name) : len(name) + 1]
    return ("", "") if not name or following.isalnum() or following == "_" else (name, following)


def read_odd_name(scan: Scan) -> Reading[str]:
    """Moves past an offered name that has a slash, a space or the like, if one starts here."""
    if not (scan.tools and scan.tools.odd_names):
        return ""
    name, _ = yield from offered_name(scan)
    if name not in scan.tools.odd_names:
        return ""
    scan.source.at += len(name)
    return name


def read_name(scan: Scan) -> Reading[str]:
    return (yield from read_odd_name(scan)) or (yield from scan.source.word(NAME))
