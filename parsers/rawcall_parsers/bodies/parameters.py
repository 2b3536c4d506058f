"""Arguments as XML-like elements. Their text is not escaped, so a closing tag counts only where the call goes on."""

import re
from dataclasses import dataclass
from functools import cached_property

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.values import Untyped

PAIR_OPENERS = Markers(["<arg_key>"])
TAG_NAME_END = r"[\s=:]|\Z"

_TAG_HEAD = re.compile(r"[^<>{\n]{0,600}+")
_KEY = re.compile(r"[^<]*")
_KEY_END = Markers(["</arg_key>"])
_VALUE_START = Markers(["<arg_value>"])
_ON_ITS_OWN_LINES = re.compile(r"\A\r?\n|\r?\n[ \t]{0,80}\Z")
_INDENTED_WITH_ITS_TAGS = re.compile(r"\r?\n[ \t]++([^\r\n]*+)\r?\n[ \t]++")
_CDATA = re.compile(r"\s*<!\[CDATA\[(.*)\]\]>\s*", re.DOTALL)


@dataclass(frozen=True)
class Elements:
    """The tags of one XML form. Openers stop where the tag's attributes begin."""

    call_openers: tuple[str, ...]
    call_closers: tuple[str, ...]
    parameter_openers: tuple[str, ...]
    parameter_closers: tuple[str, ...]
    is_padded: bool = False  # A line break before a closing tag is layout, even if none follows the opening tag.

    @cached_property
    def parameters(self) -> Markers:
        return Markers({opener: "" if opener.endswith(">") else TAG_NAME_END for opener in self.parameter_openers})

    @cached_property
    def ends(self) -> Markers:
        return Markers(self.call_closers)

    @cached_property
    def after_value(self) -> Markers:
        return self.parameters | self.ends | Markers(["</tool_call>"])

    @cached_property
    def in_value(self) -> Markers:
        return (
            self.after_value | Markers(dict.fromkeys(self.call_openers, TAG_NAME_END)) | Markers(self.parameter_closers)
        )


_PAIRS = Elements((), ("</tool_call>",), ("<arg_key>",), ("</arg_value>",))


def read_attributes(source: Source) -> Reading[dict[str, str] | None]:
    """The rest of an opening tag. Empty if it is no tag, and None if the text ends within it."""
    from rawcall_parsers.syntax.grammars import tag_attributes  # Lark is slow to import.

    head, following = yield from source.look(_TAG_HEAD)
    if not following:
        source.at += len(head)
        return None
    attributes = tag_attributes(head.removesuffix("/")) if following in ">{" else {}
    if "name" not in attributes:
        return {}
    source.at += len(head) + (following == ">")
    return attributes


def read_pairs(scan: Scan, name: str) -> Reading[CallAttempt]:
    """GLM's `<arg_key>` and `<arg_value>`, up to the enclosing tag's closer."""
    return (yield from read_parameters(scan, name, _PAIRS))


def read_parameters(scan: Scan, name: str, elements: Elements) -> Reading[CallAttempt]:
    """Parameter elements, up to but not past the tag that ends the call."""
    source = scan.source
    attempt = CallAttempt(name, {}, start=source.position, is_untyped=True)
    while True:
        yield from source.run(SPACE)
        tag = yield from source.peek(elements.after_value)
        if tag and tag not in elements.parameters:
            return attempt
        source.at += len(tag)
        attributes = (yield from (_read_key if elements is _PAIRS else read_attributes)(source)) if tag else {}
        if not attributes:
            is_cut = attributes is None or (yield from source.ends_in(elements.after_value))
            attempt.failure, attempt.reason = "truncated" if is_cut else "malformed", "a parameter's tag is wrong"
            return attempt
        key = attributes["name"]
        attempt.arguments[key] = ""
        text = yield from _read_value(scan, attempt, elements)
        if text is None:
            attempt.failure = "truncated"
            return attempt
        attempt.arguments[key] = (
            text if attributes.get("string") == "true" else Untyped(_without_padding(text, elements))
        )


def _without_padding(text: str, elements: Elements) -> str:
    if section := _CDATA.fullmatch(text):
        return section[1]
    if line := _INDENTED_WITH_ITS_TAGS.fullmatch(text):
        return line[1]
    return _ON_ITS_OWN_LINES.sub("", text) if elements.is_padded or text.startswith(("\n", "\r\n")) else text


def _read_key(source: Source) -> Reading[dict[str, str] | None]:
    key = yield from source.word(_KEY)
    for tag in (_KEY_END, _VALUE_START):
        yield from source.run(SPACE)
        if not (yield from source.take(tag)):
            return None if (yield from source.ends_in(tag)) else {}
    return {"name": key.strip()}


def _read_value(scan: Scan, attempt: CallAttempt, elements: Elements) -> Reading[str | None]:
    source, start = scan.source, scan.source.position
    unclosed_end = None  # Where the call visibly ended, should the value's own closing tag never come.
    quoted_calls = 0
    while tag := (yield from source.find(elements.in_value)):
        end = source.position
        source.at += len(tag)
        is_opener = tag in elements.call_openers or tag in elements.parameter_openers
        if is_opener and unclosed_end is not None:
            break
        if tag in elements.call_openers:
            quoted_calls += 1
        elif quoted_calls and tag in elements.call_closers:
            quoted_calls -= 1
        elif tag in elements.parameter_closers:
            yield from source.run(SPACE)
            following = yield from source.peek(elements.after_value)
            if following and not (quoted_calls and (yield from _is_quoted(scan, elements))):
                return source.text(start, end)
        elif is_opener:
            if not quoted_calls and (yield from _opens_next_parameter(scan, attempt, elements, end)):
                unclosed_end = end
                break
        elif unclosed_end is None and (yield from _ends_call(scan, tag, elements, end)):
            unclosed_end = end
    if unclosed_end is None:
        return None
    source.seek(unclosed_end)
    attempt.repairs.append("unclosed parameter")
    text = source.text(start, unclosed_end)
    return text if text.startswith(("\n", "\r\n")) else text.rstrip("\r\n")


def _is_quoted(scan: Scan, elements: Elements) -> Reading[bool]:
    """After a value has opened a call of its own: whether another closing tag is still to come for the value."""
    source, start = scan.source, scan.source.position
    depth = 0
    while (tag := (yield from source.find(elements.in_value))) and tag not in elements.call_openers and depth >= 0:
        depth += (tag in elements.parameter_openers) - (tag in elements.parameter_closers)
        source.at += len(tag)
    is_quoted = depth < 0
    source.retry(start)
    return is_quoted


def _opens_next_parameter(scan: Scan, attempt: CallAttempt, elements: Elements, start: int) -> Reading[bool]:
    source, after_tag = scan.source, scan.source.position
    attributes = yield from (_read_key if elements is _PAIRS else read_attributes)(source)
    source.seek(after_tag)
    if not attributes or attributes["name"] in attempt.arguments:
        return False
    if scan.tools and (known := scan.tools.resolve(attempt.name or "")):
        return attributes["name"] in scan.tools[known].parameters["properties"]
    return source.text(start - 1, start) == "\n"


def _ends_call(scan: Scan, tag: str, elements: Elements, start: int) -> Reading[bool]:
    source = scan.source
    following = yield from source.run(SPACE)
    on_its_own_line = source.text(start - 1, start) == "\n"
    if tag == "</tool_call>":
        return on_its_own_line
    if (yield from source.peek(scan.repertoire.boundaries)):
        return True
    return not scan.depth and (on_its_own_line or not following)
