"""The commonest text, one well-formed call and nothing else, needs no scan. It is judged as any other is."""

import re

from rawcall_parsers.attempts import judge
from rawcall_parsers.events import Call, Problem
from rawcall_parsers.shapes import attempts_in
from rawcall_parsers.source import Source
from rawcall_parsers.syntax.reader import read_plain_json
from rawcall_parsers.toolset import Toolset

_OPENING = re.compile(r'(?:<tool_call>\s*)?(?=\{\s{0,20}")')


def sole_call(text: str, tools: Toolset | None) -> Call | Problem | None:
    """What comes of a text that is one call, as bare JSON or within `<tool_call>`. None leaves it to the scan."""
    if not (opening := _OPENING.match(text)):
        return None
    start = opening.end()
    format, ending = ("tagged", "</tool_call>") if start else ("json", "")
    source = Source()
    source.window, source.at = text, start
    if not (text.endswith(ending or "}") and (value := read_plain_json(source))):
        return None
    if text[value.end :].lstrip() != ending:
        return None
    attempts = attempts_in(value, tools, marked=start > 0)
    if len(attempts) != 1 or attempts[0].needs_precedent or attempts[0].failure:
        return None
    attempts[0].start, attempts[0].end = 0, len(text)
    return judge(attempts, tools, format, source)[0]
