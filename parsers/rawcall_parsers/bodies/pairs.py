"""The tags of GLM's `<arg_key>` and `<arg_value>` pairs, which Hunyuan and K2 Horizon spell in ways of their own.

Models often drop or double one of them. The others still show where each key and value begins and ends.
"""

import re
from itertools import islice

from rawcall_parsers.markers import Markers
from rawcall_parsers.source import SPACE, Reading, Source


def pair_tags(name: str) -> tuple[str, ...]:
    """Each spelling of a tag, from its name: `arg_key` or `/arg_key`."""
    slash, name = ("/", name[1:]) if name[0] == "/" else ("", name)
    return f"<{slash}{name}>", f"<{slash}ifm|{name}>", f"<{slash}{name}:"


KEY_STARTS, KEY_ENDS, VALUE_ENDS = (Markers(pair_tags(name)) for name in ("arg_key", "/arg_key", "/arg_value"))

_TYPE_STARTS, _TYPE_ENDS, _VALUE_STARTS = (Markers(pair_tags(name)) for name in ("arg_type", "/arg_type", "arg_value"))
_AFTER_KEY = KEY_ENDS | _TYPE_STARTS | _VALUE_STARTS | VALUE_ENDS
_ANY_TAG = _AFTER_KEY | KEY_STARTS | _TYPE_ENDS
_VALUE_TAG = re.compile(r"<(/?)(?:ifm\|)?arg_value(?::\w{1,32})?>")
_TEXT = re.compile(r"[^<]*")
_BARE_KEY = re.compile(r"[\w.\-]{0,256}+")


def without_doubled_tag(text: str, repairs: list[str]) -> str:
    """A value's text, less a second tag at one of its ends. Text that has tags in any other place is about them."""
    tags = list(islice(_VALUE_TAG.finditer(text), 2))
    if len(tags) != 1:
        return text
    before, after = text[: tags[0].start()], text[tags[0].end() :]
    rest, beyond, neighbour = (before, after, before[-1:]) if tags[0][1] else (after, before, after[:1])
    if beyond.strip() or neighbour in " ":
        return text
    repairs.append("doubled tag")
    return rest


def is_at_bare_key(source: Source) -> Reading[bool]:
    """Without moving: whether a key stands here that has its closing tag, but not its opening one."""
    start = source.position
    is_key = bool((yield from source.advance(_BARE_KEY))) and bool((yield from source.peek(KEY_ENDS)))
    source.seek(start)
    return is_key


def read_key(source: Source, repairs: list[str]) -> Reading[dict[str, str] | None]:
    """From a key to its value, as a tag's attributes. Empty if it is no key, and None if the text ends first."""
    if (yield from source.take(KEY_STARTS)):
        repairs.append("doubled tag")
    return (yield from read_after_key(source, (yield from source.word(_TEXT)).strip(), repairs))


def read_after_key(source: Source, key: str, repairs: list[str]) -> Reading[dict[str, str] | None]:
    attributes = {"name": key}
    key_ends, end = 0, source.position
    while (yield from source.run(SPACE)) and (tag := (yield from source.take(_AFTER_KEY))):
        if tag in _VALUE_STARTS:
            repairs += [] if key_ends == 1 else ["doubled tag" if key_ends else "missing tag"]
            return attributes
        if tag in VALUE_ENDS:  # It ends either the key, by mistake, or an empty value that lost its opening tag.
            if key_ends:
                source.seek(end)
                repairs.append("missing tag")
                return attributes
            repairs.append("wrong tag")
        if tag in KEY_ENDS or tag in VALUE_ENDS:
            key_ends += 1
        else:
            attributes["string"] = str((yield from source.word(_TEXT)).strip() == "string").lower()
            if not (yield from source.take(_TYPE_ENDS)):
                return None if (yield from source.ends_in(_ANY_TAG)) else {}
        end = source.position
    if (yield from source.ends_in(_ANY_TAG)):
        return None
    if not key_ends or (yield from source.peek(KEY_STARTS)):
        return {}
    source.seek(end)
    repairs.append("missing tag")
    return attributes
