"""Rules that propose other arguments for a draft, and other calls. None of them decides anything."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

from rawcall.aids.words import clipped, leaves, stems_of
from rawcall.grammar.subschemas import choices_of, types_of
from rawcall_parsers import Call
from rawcall_parsers.toolset import Toolset, ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.messages import Message

Arguments = dict[str, Any]

_NUMBER = re.compile(r"(?<![A-Za-z0-9.^])(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,15})(?:\.\d{1,15})?")
_QUOTED = re.compile(r"""(?<!\w)['"‘“«]([^'"’”»\n]{1,60})['"’”»](?!\w)""")
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-ÝА-Я][\w&-]+(?: [A-ZÀ-ÝА-Я][\w&-]+)*")
_LIST_ITEM = re.compile(r"[^\W_][^\n,:;()，、：]{0,40}")
_MOST_MENTIONS = 3  # that are tried in every place; more would give too many candidates
_MOST_CHOICES = 5
_MOST_PLACINGS = 400


class Mentions:
    """The values that a request holds: numbers, quotations, names, and items that the system text lists."""

    def __init__(self, request: str, messages: Sequence[Message]) -> None:
        request = clipped(request)
        self._stems = stems_of(request)
        said = [message.text for message in messages[-24:] if message.role != "system"]
        self._said = " ".join(map(clipped, said)).casefold()
        system = " \n".join(clipped(message.text) for message in messages[:4] if message.role == "system")
        listed = [item.strip() for item in _LIST_ITEM.findall(system)]
        listed = [item for item in listed if len(item) > 1 and item.casefold() in request.casefold()]
        self._has_listed = bool(listed)
        found = dict.fromkeys([*listed, *_QUOTED.findall(request), *_NAME.findall(request)][:32])
        texts = {text.casefold(): text for text in reversed(found)}
        self._texts = [text for key, text in reversed(texts.items()) if not any(key in it != key for it in texts)]
        self._numbers = list(dict.fromkeys(_numbers_in(request)))

    def unused_by(self, calls: Sequence[Mapping[str, Any]]) -> list[Any]:
        used = " ".join(str(leaf) for arguments in calls for leaf in leaves(dict(arguments))).casefold()
        numbers = {number * scale for number in _numbers_in(used) for scale in (1, 100)}
        texts = [text for text in self._texts if text.casefold() not in used]
        return [*(number for number in self._numbers if number not in numbers), *texts]

    def left_by(self, calls: Sequence[CallLike], tools: Toolset) -> bool:
        """Whether the request has a value that these calls leave unused, or another choice for one of their keys."""
        used = [leaf for call in calls for leaf in leaves(dict(call.arguments))]
        keys = {(call.name, key) for call in calls if call.name in tools for key in call.arguments}
        choices = (choice for name, key in keys for choice in _choices(tools[name], key) if choice not in used)
        spare = self._stems - stems_of(" ".join(map(str, used)))
        return bool(self.unused_by([it.arguments for it in calls])) or any(stems_of(str(it)) & spare for it in choices)

    def may_replace(self, value: Any) -> bool:
        """Whether it uses a mention, or is a text that a name from the system text could stand in for."""
        uses_one = len(self.unused_by([{"": value}])) < len(self.unused_by([]))
        return uses_one or (self._has_listed and isinstance(value, str))

    def was_said(self, value: Any) -> bool:
        """Whether it stands in the conversation as it is. True, false and null never do."""
        return all(
            leaf in _numbers_in(self._said) if _is_number(leaf) else isinstance(leaf, str) and self._has(leaf)
            for leaf in [*leaves(value)][:16] or [None]
        )

    def names(self, text: str) -> bool:
        return bool(stems_of(text) & self._stems)

    def _has(self, text: str) -> bool:
        return bool(text.strip()) and text.casefold() in self._said


def alternatives(tool: ToolSpec, draft: Arguments, mentions: Mentions) -> list[Arguments]:
    """Other arguments than the draft's, the most promising first. They are not yet validated."""
    schema = tool.parameters
    required, properties = set(schema.get("required", ())), schema["properties"]
    optional = [key for key in draft if key not in required or "null" in types_of(properties.get(key), schema)]
    named = [key for key in optional if isinstance(draft[key], bool) and mentions.names(key)]
    unsaid = [key for key in optional if not mentions.was_said(draft[key]) or _is_echo(key, draft)]
    doubtful = [key for key in unsaid if key not in named]

    def without(keys: Sequence[str]) -> Arguments:
        return {key: None if key in keys else it for key, it in draft.items() if key not in keys or key in required}

    plain = without(doubtful)
    # Values that the request mentions may stand under the wrong key, so those are placed anew.
    movable = [key for key in optional if mentions.may_replace(draft[key])]
    found = [
        plain,
        *(without([key]) for key in doubtful),
        *_other_values(tool, plain, mentions),
        *_placings(tool, draft, without([*doubtful, *movable]), mentions),
        *(plain | {key: value} for key, value in _named_choices(tool, plain, mentions)),
        *_other_values(tool, draft, mentions),
    ]
    in_order = [{key: it[key] for key in dict.fromkeys([*draft, *properties]) if key in it} for it in found]
    return [it for index, it in enumerate(in_order) if it != draft and it not in in_order[:index]]


def open_keys(tool: ToolSpec, call: Call) -> list[str]:
    """The required ones whose values can only come from the user. A flag or a choice is the model's to settle."""
    required = (key for key in tool.parameters.get("required", ()) if key in call.arguments)
    return [key for key in required if not _choices(tool, key) and not isinstance(call.arguments[key], bool)]


def without_echoes(call: Call) -> Call:
    """With each text once, for a question to the model in which saying it twice would count."""
    kept = dict(call.arguments)
    for key, value in reversed(call.arguments.items()):
        if isinstance(value, str) and _is_echo(key, kept):
            del kept[key]
    return replace(call, arguments=kept)


def _is_echo(key: str, arguments: Arguments) -> bool:
    """Whether the value is another one over again, or a part of it."""
    value, others = arguments[key], [other for name, other in arguments.items() if name != key]
    texts = (other.casefold() for other in others if isinstance(other, str))
    return value in others or (isinstance(value, str) and any(value.casefold() in text for text in texts))


def _other_values(tool: ToolSpec, arguments: Arguments, mentions: Mentions) -> Iterator[Arguments]:
    """For a value that nobody said, another choice or a mention. For part of a name, the whole of it."""
    unused = mentions.unused_by([arguments])[:_MOST_MENTIONS]
    for key, value in arguments.items():
        if mentions.was_said(value):
            longer = (it for it in unused if isinstance(it, str) and isinstance(value, str) and value in it)
            yield from (arguments | {key: whole} for whole in longer)
            continue
        choices = sorted(_choices(tool, key), key=lambda choice: not mentions.names(str(choice)))
        others = [not value] if isinstance(value, bool) else choices[:_MOST_CHOICES]
        for other in others or [mention for mention in unused if _takes(tool, key, mention)]:
            yield arguments | {key: other}


def _placings(tool: ToolSpec, draft: Arguments, arguments: Arguments, mentions: Mentions) -> Iterator[Arguments]:
    """Each way to put the unused mentions under free keys, with and without the choices that the request names."""
    free = [key for key in tool.parameters["properties"] if arguments.get(key) is None]
    unused = [it for it in mentions.unused_by([arguments]) if any(_takes(tool, key, it) for key in free)]
    unused = unused[:_MOST_MENTIONS]
    places = [[*(key for key in free if _takes(tool, key, mention)), None] for mention in unused]
    named = dict(_named_choices(tool, arguments, mentions))
    placings = [[*zip(keys, unused, strict=True)] for keys in islice(product(*places), _MOST_PLACINGS)]
    for placing in sorted(placings, key=lambda placing: sum(key is None for key, _ in placing)):
        placed = [(key, mention) for key, mention in placing if key is not None]
        lost = [mention for key, mention in placing if key is None]
        keeps_numbers = not any(_is_number(mention) and mention in draft.values() for mention in lost)
        if len(dict(placed)) == len(placed) and len(lost) <= 1 and keeps_numbers:
            yield arguments | dict(placed)
            yield arguments | dict(placed) | named


def _named_choices(tool: ToolSpec, arguments: Arguments, mentions: Mentions) -> Iterator[tuple[str, Any]]:
    """For the free keys, choices and flags that share a word with the request."""
    for key, schema in tool.parameters["properties"].items():
        if arguments.get(key) is None:
            yield from ((key, choice) for choice in _choices(tool, key) if mentions.names(str(choice)))
            if "boolean" in types_of(schema, tool.parameters) and mentions.names(key):
                yield from ((key, False), (key, True))


def _choices(tool: ToolSpec, key: str) -> list[Any]:
    return choices_of(tool.parameters["properties"].get(key), tool.parameters)


def _takes(tool: ToolSpec, key: str, mention: Any) -> bool:
    if _choices(tool, key):
        return mention in _choices(tool, key)
    kinds = {"string"} if isinstance(mention, str) else {"number", "integer" if isinstance(mention, int) else "number"}
    return bool(kinds & types_of(tool.parameters["properties"].get(key), tool.parameters))


def _numbers_in(text: str) -> Iterator[float]:
    for digits in _NUMBER.findall(text):
        yield (float if "." in digits else int)(digits.replace(",", ""))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
