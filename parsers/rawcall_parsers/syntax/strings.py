"""Finds where a string ends, in text whose inner quotes may not be escaped."""

import re

from rawcall_parsers.markers import Markers
from rawcall_parsers.source import Reading, Source

# Gemma writes one token on each side of a string, and escapes nothing.
VERBATIM_QUOTES = {quote: Markers([quote]) for quote in ('<|"|>', "<escape>")}
CLOSING_QUOTES = {'"': '"', "'": "'", "“": '”“"', "”": "”", "‘": "’‘", '"""': '"', "'''": "'"}
QUOTES = Markers([*CLOSING_QUOTES, *VERBATIM_QUOTES])

_PLAIN = {quote: re.compile(rf"[^\\{closing}]*") for quote, closing in CLOSING_QUOTES.items()}
_TRIPLES = Markers(['"""', "'''"])
_FAR = 200
_AFTER_QUOTE = re.compile(rf"\s{{0,{_FAR}}}+(?:,\s{{0,{_FAR}}}+(?:[\w$.+\-\\]{{1,{_FAR}}}+ ?)?|/)?")
_NEXT_KEY = re.compile(rf"""[\s,]{{0,{_FAR}}}+["'][^"'\n]{{0,{_FAR}}}+["']? ?""")
_CONSTANTS = ("true", "false", "null", "none", "nan", "infinity", "-infinity")
_BRACKETS = re.compile(r"[{\[(]|([}\])])")
# A lost comma or quote, or an expression, also reads as one string with quotes inside: but not the one meant.
_SWALLOWED_SYNTAX = re.compile(
    r"""\A[^{]*?["',]\s*+["'][\w\-]++["']\s*+:|\A[^(<]*?["',]\s++\w++=["']|["']\s*+\+\s*+["']|\}\s*+</?\|?tool"""
)


def read_string(
    source: Source, quote: str, bracket: str, is_key: bool, closers: Markers
) -> Reading[tuple[str, int] | None]:
    """From just after an opening quote: the body, and how many quotes are inside. None if the string never ends.

    `bracket` is the one that would close the container, or "" outside any.
    """
    start = source.position
    if quote in VERBATIM_QUOTES:
        if not (yield from source.find(VERBATIM_QUOTES[quote])):
            return None
        source.at += len(quote)
        return source.text(start, source.position - len(quote)), 0
    inner_quotes = depth = 0
    counted = start
    while character := (yield from source.run(_PLAIN[quote])):
        end = source.position
        if character == "\\":
            source.at += 1
            if (yield from source.next_character()):
                source.at += 1
        elif len(quote) == 3:
            if (yield from source.take(_TRIPLES)):
                return source.text(start, end), 0
            source.at += 1
        else:
            source.at += 1
            if is_key or not bracket:
                return source.text(start, end), 0
            if inner_quotes:
                # Once quotes are in doubt, one inside the string's own brackets is taken for an inner one.
                depth += sum(-1 if closing else 1 for closing in _BRACKETS.findall(source.text(counted, end)))
                counted = end
            if depth <= 0 and (yield from _ends_here(source, bracket, closers, is_paired=inner_quotes % 2 == 1)):
                return source.text(start, end), inner_quotes
            inner_quotes += 1
    return None


def swallows_syntax(body: str) -> bool:
    return _SWALLOWED_SYNTAX.search(body) is not None


def _ends_here(source: Source, bracket: str, closers: Markers, is_paired: bool) -> Reading[bool]:
    """Whether what follows a quote carries on the container. One that pairs with an inner quote needs more proof."""
    gap, following = yield from source.look(_AFTER_QUOTE)
    mark = gap.strip()
    if not following or len(gap) >= _FAR:
        return True
    if not mark and following in "<`":
        source.at += len(gap)
        return bool((yield from source.peek(closers)))
    if not mark:
        is_comment = following == "#" and gap != "" and not is_paired
        return following == bracket or (following == "=" and bracket == ")") or is_comment
    if mark == "/":
        return following in "/*" and not is_paired
    if mark == "," and is_paired and bracket == "}" and following in "\"'":
        return (yield from source.look(_NEXT_KEY))[1] in ":"
    if mark == ",":
        return following in "\"'“‘{[(}])/#<"
    if is_paired and bracket == "}":
        return False
    word = mark[1:].strip()
    return following in ":=" or (
        bracket != "}" and (following in ",])" or word[-1].isdigit() or word.lower() in _CONSTANTS)
    )
