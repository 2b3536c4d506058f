"""Reads calls that are spelled as a template spells them, give or take white space."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rawcall_parsers import Toolset
from rawcall_parsers.caching import bounded_cache
from rawcall_templates.native.spelling import Spelling
from rawcall_templates.native.syntax import ID, KEY, NAME, NUMBER, forms
from rawcall_templates.pieces import pieces

_SLOTS = {NAME: r'([^<>\[\]{}"\\`\n]{1,256}?)', ID: r".{0,100}?", NUMBER: r"\d{1,9}", KEY: r"[^<>\n]{1,256}?"}
_JSON = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Written:
    """A call that has not been checked against its tool."""

    name: str
    arguments: dict[str, Any]
    start: int
    end: int


def read_calls(spelling: Spelling, text: str, tools: Toolset) -> Iterator[Written]:
    """The calls with which the text begins. Each ends where the separator or the closer after it does."""
    start, link = 0, _match(spelling.opener, text, 0)
    while link and (call := _read_call(spelling, text, link.end(), tools)):
        name, arguments, end = call
        link = _match(spelling.separator, text, end) if spelling.separator else None
        if not link and (closer := _match(spelling.closer, text, end)):
            end = closer.end()
        yield Written(name, arguments, start, end)
        start = end


def _read_call(spelling: Spelling, text: str, at: int, tools: Toolset) -> tuple[str, dict[str, Any], int] | None:
    members = spelling.syntax.arguments
    if bare := _match(spelling.syntax.without_arguments, text, at):
        return bare[1].strip(), {}, bare.end()
    if not (link := _match(members.start + members.before, text, at)):
        return None
    name, arguments = link[1].strip(), {}
    properties = tools[name].parameters.get("properties", {}) if name in tools else {}
    while link and (pair := _read_pair(spelling, text, link.end(), properties)):
        key, arguments[key], at = pair
        if tail := _match(members.end, text, at):
            return name, arguments, tail.end()
        link = _match(members.between + members.before, text, at)
    return None


def _read_pair(spelling: Spelling, text: str, at: int, properties: Any) -> tuple[str, Any, int] | None:
    members, quote = spelling.syntax.arguments, spelling.syntax.scalars.quote
    signs = sorted({sign.rstrip(" ") for sign in members.signs.values()}, key=len, reverse=True)
    if not (found := re.compile(rf"\s*(.{{1,256}}?)({'|'.join(map(re.escape, signs))})").match(text, at)):
        return None
    key, at, after = found[1], found.end(), members.after.replace(KEY, found[1]).rstrip()
    if not quote:
        if (end := text.find(after, at)) < 0:
            return None
        part = properties.get(key)
        is_text = isinstance(part, dict) and part.get("type") == "string"
        is_text |= [kind for kind, sign in members.signs.items() if sign == found[2]] == ["string"]
        return key, text[at:end] if is_text else _json_or_text(text[at:end]), end + len(after)
    at = space.end() if (space := _SPACE.match(text, at)) else at
    if quote != '"' and text.startswith(quote, at):
        end = text.find(quote, at + len(quote))
        value, end = text[at + len(quote) : end], end + len(quote) if end >= 0 else len(text)
    else:
        try:
            value, end = _JSON.raw_decode(text, at)
        except (ValueError, RecursionError):
            return None
    return (key, value, closed.end()) if (closed := _match(after, text, end)) else None


def _json_or_text(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError):
        return text


def _match(pattern: str, text: str, at: int) -> re.Match[str] | None:
    return next(filter(None, (regex.match(text, at) for regex in _regexes(pattern))), None)


@bounded_cache(megabytes=1)
def _regexes(pattern: str) -> list[re.Pattern[str]]:
    """White space is free, except after a name, which may have nothing else to end it."""
    regexes = []
    for form in forms(pattern):
        parts = pieces(form)
        kept = [
            _SLOTS.get(piece) or re.escape(piece)
            for previous, piece in zip(["", *parts], parts, strict=False)
            if not piece.isspace() or (previous, piece) == (NAME, "\n")
        ]
        regexes.append(re.compile("".join(part if part == "\\\n" else rf"\s*+{part}" for part in kept)))
    return regexes
