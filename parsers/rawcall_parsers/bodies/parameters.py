"""Arguments as XML-like elements. Their text is not escaped, so a closing tag counts only where the call goes on."""

import re
from dataclasses import dataclass
from functools import cached_property

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.pairs import is_at_bare_key, pair_tags, read_after_key, read_key, without_doubled_tag
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.syntax.children import without_padding
from rawcall_parsers.values import Untyped

# Some tokenizers lose the space before an attribute.
TAG_NAME_END = r"[\s=:]|name=|(?:n|na|nam|name)?\Z"

_TAG_HEAD = re.compile(r"[^<>{\n]{0,600}+")
_CDATA_START, _CDATA_END = Markers(["<![CDATA["]), Markers(["]]>"])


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


_PAIRS = Elements((), pair_tags("/tool_call"), pair_tags("arg_key"), pair_tags("/arg_value"))


def read_attributes(source: Source) -> Reading[dict[str, str] | None]:
    """The rest of an opening tag. Empty if it is no tag, and None if the text ends within it."""
    from rawcall_parsers.syntax.grammars import tag_attributes  # Lark is slow to import.

    head, following = yield from source.look(_TAG_HEAD)
    if not following:
        source.at += len(head)
        return None
    attributes = tag_attributes(head.removesuffix("/")) if following in ">{" else {}
    if not attributes and head.startswith("=") and following == ">" and not set("\"'=") & set(head[1:]):
        attributes = {"name": head[1:].strip()}  # A name with spaces.
    if "name" not in attributes:
        return {}
    source.at += len(head) + (following == ">")
    return attributes


def read_pairs(scan: Scan, name: str, first_key: str = "") -> Reading[CallAttempt]:
    """GLM's `<arg_key>` and `<arg_value>`, up to the enclosing tag's closer. The first key may have been read."""
    return (yield from read_parameters(scan, name, _PAIRS, first_key))


def read_parameters(scan: Scan, name: str, elements: Elements, first_key: str = "") -> Reading[CallAttempt]:
    """Parameter elements, up to but not past the tag that ends the call."""
    source = scan.source
    attempt = CallAttempt(name, {}, start=source.position, is_untyped=True)
    while True:
        yield from source.run(SPACE)
        attributes: dict[str, str] | None = {}
        if (yield from source.take(elements.parameters)):
            attributes = yield from _read_key(source, attempt.repairs, elements)
        elif first_key or (elements is _PAIRS and (yield from is_at_bare_key(source))):
            attempt.repairs.append("missing tag")
            attributes = yield from (
                read_after_key(source, first_key, attempt.repairs) if first_key else read_key(source, attempt.repairs)
            )
        elif (yield from source.peek(elements.after_value)):
            return attempt
        elif (yield from source.peek(scan.repertoire.call_ends)):
            attempt.repairs.append("missing tag")
            return attempt
        first_key = ""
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
        if elements is _PAIRS:
            text = without_doubled_tag(text, attempt.repairs)
        attempt.arguments[key] = (
            text if attributes.get("string") == "true" else Untyped(without_padding(text, elements.is_padded))
        )


def _read_key(source: Source, repairs: list[str], elements: Elements) -> Reading[dict[str, str] | None]:
    return read_key(source, repairs) if elements is _PAIRS else read_attributes(source)


def _read_cdata(source: Source) -> Reading[None]:
    """Moves past the CDATA sections that a value starts with. No tag inside one counts."""
    start = source.position
    yield from source.run(SPACE)
    if not (yield from source.peek(_CDATA_START)):
        source.seek(start)
    while (yield from source.take(_CDATA_START)):
        end = yield from source.find(_CDATA_END)
        source.skip(end)


def _call_goes_on(scan: Scan, elements: Elements) -> Reading[bool]:
    """Whether another parameter starts here, or the call ends, if only because what encloses it does."""
    source = scan.source
    if (yield from source.peek(elements.after_value)) or (yield from source.peek(scan.repertoire.call_ends)):
        return True
    return elements is _PAIRS and (yield from is_at_bare_key(source))


def _read_value(scan: Scan, attempt: CallAttempt, elements: Elements) -> Reading[str | None]:
    source, start = scan.source, scan.source.position
    unclosed_end = None  # Where the call visibly ended, should the value's own closing tag never come.
    quoted_calls = 0
    yield from _read_cdata(source)
    while tag := (yield from source.find(elements.in_value)):
        end = source.position
        source.skip(tag)
        is_opener = tag in elements.call_openers or tag in elements.parameter_openers
        if is_opener and unclosed_end is not None:
            break
        if tag in elements.call_openers:
            quoted_calls += 1
        elif quoted_calls and tag in elements.call_closers:
            quoted_calls -= 1
        elif tag in elements.parameter_closers:
            yield from source.run(SPACE)
            goes_on = yield from _call_goes_on(scan, elements)
            if goes_on and not (quoted_calls and (yield from _is_quoted(scan, elements))):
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
        source.skip(tag)
    is_quoted = depth < 0
    source.retry(start)
    return is_quoted


def _opens_next_parameter(scan: Scan, attempt: CallAttempt, elements: Elements, start: int) -> Reading[bool]:
    source, after_tag = scan.source, scan.source.position
    attributes = yield from _read_key(source, [], elements)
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
    if tag == "</tool_call>" and elements is not _PAIRS:
        return on_its_own_line
    if (yield from source.peek(scan.repertoire.boundaries)):
        return True
    return (not scan.depth or elements is _PAIRS) and (on_its_own_line or not following)
