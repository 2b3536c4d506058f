"""A call as an XML-like element, whose opening tag names the tool."""

from functools import partial

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.bodies.headed import read_to_closer
from rawcall_parsers.bodies.keyed import read_keyed
from rawcall_parsers.bodies.marked import skip_broken
from rawcall_parsers.bodies.parameters import TAG_NAME_END, Elements, read_attributes, read_parameters
from rawcall_parsers.format import Format
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading


def elements_format(name: str, call_tags: list[str], parameter_tags: list[str], *, is_padded: bool = False) -> Format:
    """A format from the names of its tags."""
    elements = Elements(
        call_openers=tuple(f"<{tag}" for tag in call_tags),
        call_closers=tuple(f"</{tag}>" for tag in call_tags),
        parameter_openers=tuple(f"<{tag}" for tag in parameter_tags),
        parameter_closers=tuple(f"</{tag}>" for tag in parameter_tags),
        is_padded=is_padded,
    )
    openers = dict.fromkeys(elements.call_openers, TAG_NAME_END)
    return Format(name, openers, partial(_read_element, elements), elements.call_closers)


def _read_element(elements: Elements, scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    """From within the opening tag. The body is parameter elements, or a JSON object."""
    source = scan.source
    attributes = yield from read_attributes(source)
    if attributes is None:
        return [CallAttempt(failure="truncated")] if scan.depth or not scan.line_before() else []
    if not attributes:
        return []
    name, end = attributes["name"], source.position
    if source.text(end - 2, end) == "/>":
        return [CallAttempt(name, {})]
    character = yield from source.run(SPACE)
    if character in ("{", "`"):
        return (yield from read_to_closer(scan, name, elements.ends))
    if character not in "<" and not scan.depth and (scan.line_before() or not (scan.tools and name in scan.tools)):
        source.seek(end)
        return []
    is_unlisted = character == "<" and not (yield from source.peek(elements.after_value))
    if is_unlisted and (keyed := (yield from read_keyed(scan, name, opener[1:]))):
        return [keyed]
    attempt = yield from read_parameters(scan, name, elements)
    if attempt.failure:
        yield from skip_broken(scan, attempt, elements.ends)
    else:
        yield from source.take(elements.ends)
    return [attempt]
