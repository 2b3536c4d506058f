"""Text that is a row of elements named after their keys, as in `<city>Oslo</city><days>2</days>`."""

import re

from rawcall_parsers.values import Untyped

# MiniMax M3 puts this token before each tag, so that no value needs escaping.
TAG_PREFIX = "]<]minimax[>["

_TAGS = {prefix: re.compile(re.escape(prefix) + r"<(/?)([^<>\n]{1,256})>") for prefix in ("", TAG_PREFIX)}
_ON_ITS_OWN_LINES = re.compile(r"\A\r?\n|\r?\n[ \t]{0,80}\Z")
_INDENTED_WITH_ITS_TAGS = re.compile(r"\r?\n[ \t]++([^\r\n]*+)\r?\n[ \t]++")
_CDATA = re.compile(r"\s*<!\[CDATA\[(.*)\]\]>\s*", re.DOTALL)


def children_of(text: str) -> list[tuple[str, Untyped]] | None:
    """Each element's key and text. None if anything else stands between them, or one is not closed."""
    prefix = TAG_PREFIX if text.lstrip().startswith(TAG_PREFIX) else ""
    children = []
    key, depth, start = "", 0, 0
    for tag in _TAGS[prefix].finditer(text):
        if not depth:
            if tag[1] or text[start : tag.start()].strip():
                return None
            key, depth, start = tag[2], 1, tag.end()
        elif tag[2] == key:
            depth += -1 if tag[1] else 1
            if not depth:
                inner, start = text[start : tag.start()], tag.end()
                children.append((key, Untyped(inner if prefix else without_padding(inner))))
    return None if depth or text[start:].strip() else children


def without_padding(text: str, is_padded: bool = False) -> str:
    """An element's text without its layout. If `is_padded`, a line break before the closing tag always is layout."""
    if section := _CDATA.fullmatch(text):
        return section[1].replace("]]><![CDATA[", "")
    if line := _INDENTED_WITH_ITS_TAGS.fullmatch(text):
        return line[1]
    return _ON_ITS_OWN_LINES.sub("", text) if is_padded or text.startswith(("\n", "\r\n")) else text
