"""Learns how a template spells calls, by rendering calls that differ in one thing and comparing them."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rawcall_templates.messages import ToolCall
from rawcall_templates.native.habits import TEXT_VALUE
from rawcall_templates.native.syntax import ID, KEY, NAME, NUMBER, SLOT, CallSyntax, Members, Notation, Scalars
from rawcall_templates.pieces import TAG, common_end, common_start, pieces
from rawcall_templates.trials import IDS, KEYS, NAMES

_MARK = 73519  # a number that no template has, which shows where a value stands
_KINDS = ("string", "integer", "number", "boolean", "null", "array", "object")
_PAIRS = dict.fromkeys(KEYS, _MARK)
_SAMPLES: tuple[object, ...] = ([_MARK], _PAIRS, [], {}, TEXT_VALUE, True, False)
_NESTED = [_MARK, _MARK, *(item for sample in _SAMPLES for item in (sample, _MARK))]
_LITERAL = re.compile(r"(?i)(true|false|none|null)\Z")


class IrregularSpellingError(Exception):
    """The template's calls do not fit the patterns."""


@dataclass(frozen=True, eq=False)
class Spelling:
    opener: str
    separator: str  # empty where a reply has one call at most
    closer: str
    syntax: CallSyntax
    first_number: int  # where calls are numbered
    opener_is_shared: bool = False  # prose or reasoning begins with it too

    def triggers(self, names: Collection[str]) -> list[str]:
        """The texts that show that calls begin: an opener with a tag of its own, or else one with a tool's name."""
        if (tags := list(TAG.finditer(self.opener))) and not self.opener_is_shared:
            return [self.opener[: tags[-1].end()].lstrip()]
        before, _, after = self.syntax.arguments.start.partition(NAME)
        if SLOT.search(before):
            return [self.opener.strip()]
        following = SLOT.split(after)[0]
        return [(self.opener + before).lstrip() + name + "".join(pieces(following)[:1]) for name in names]


def find_spelling(written: Callable[[Sequence[ToolCall]], str], parallel: bool) -> Spelling:
    """`written` gives the text that a model writes for these calls, without the end of its turn."""

    def pattern(*arguments: Mapping[str, Any]) -> str:
        text = written([ToolCall(*fields) for fields in zip(IDS, NAMES, arguments, strict=False)])
        text = re.sub("|".join(IDS), ID, re.sub("|".join(NAMES), NAME, text))
        return re.sub(r"(?<![\w.])\d(?![\w.])", NUMBER, text)

    try:
        first, between, last = pattern(_PAIRS).split(str(_MARK))
        members = _members(first, between, last)
        opener = members.start[: _first_slot(members.start)]
        link = ""
        if parallel:
            link = pattern({KEYS[1]: _MARK}, _PAIRS).split(str(_MARK))[1].removeprefix(_after(members, KEYS[1]))
            link = link[: link.rindex(members.start[len(opener) :] + members.before + KEYS[0])]
        opener, separator, closer = _frame(opener, link, members.end)

        def value_part(value: object) -> str:
            """The sign and the value, as they stand between the key and what closes its member."""
            text = pattern({KEYS[0]: value}).removeprefix(members.start + members.before + KEYS[0])
            return _without_end(text, _after(members, KEYS[0]) + members.end)

        signs, scalars, notation = _values(value_part, members.signs["integer"])
        arguments = replace(
            members, start=members.start[len(opener) :], signs=signs, end=_without_end(members.end, closer)
        )
    except ValueError:
        raise IrregularSpellingError from None
    bare = pattern({})
    fits = bare.startswith(opener) and bare.endswith(closer)
    bare = _without_end(bare[len(opener) :], closer) if fits else arguments.start + arguments.end
    if NAME not in arguments.start or NAME not in bare or SLOT.search(separator + closer):
        raise IrregularSpellingError
    number = re.search(r"(?<![\w.])\d(?![\w.])", written([ToolCall(IDS[0], NAMES[0])]))
    return Spelling(
        opener, separator, closer, CallSyntax(arguments, bare, scalars, notation), int(number[0]) if number else 0
    )


def _members(first: str, between: str, last: str) -> Members:
    """From the text before, between and after the values of two members."""
    start, sign = first.split(KEYS[0])
    link, _ = between.replace(KEYS[0], KEY).split(KEYS[1])
    last = last.replace(KEYS[1], KEY)
    after = common_start(link, last)
    before = common_end(start, link[len(after) :])
    between = _without_end(link[len(after) :], before)
    return Members(_without_end(start, before), before, dict.fromkeys(_KINDS, sign), after, between, last[len(after) :])


def _frame(beginning: str, link: str, ending: str) -> tuple[str, str, str]:
    """The opener, separator and closer: what is left of the text before, between and after calls that is not theirs.

    A model chooses between the separator and the closer, so the separator reaches to where the two differ.
    """
    last_break = max((found.end() for found in re.finditer(f"{TAG.pattern}|\n", beginning)), default=len(beginning))
    head = common_end(beginning[last_break:], link) if link else beginning[last_break:]
    if not link:
        return _without_end(beginning, head), "", ""
    if ending.startswith(_without_end(link, head)):
        head = ""
    link = _without_end(link, head)
    tail = common_start(link, ending)
    if tail == link:
        raise IrregularSpellingError
    tail = tail.rstrip()
    return _without_end(beginning, head), link[len(tail) :], ending[len(tail) :]


def _values(value_part: Callable[[object], str], sign: str) -> tuple[dict[str, str], Scalars, Notation | None]:
    signs = dict.fromkeys(_KINDS, sign)
    string_sign, quote = value_part(TEXT_VALUE).split(TEXT_VALUE)
    signs["string"] = _without_end(string_sign, quote)
    signs["number"] = _without_end(value_part(_MARK + 0.5), str(_MARK + 0.5))
    literals = {}
    for name, kind, value in (("true", "boolean", True), ("false", "boolean", False), ("null", "null", None)):
        try:
            signs[kind], literals[name], _ = _LITERAL.split(value_part(value))
        except ValueError:  # the template leaves it out, and JSON's word has to do
            continue
    nested = value_part(_NESTED)
    is_json = _ends_in_json(nested)
    notation = None if is_json else _notation(nested, "None" if "None" in value_part([None]) else "null")
    list_start = "[" if notation is None else notation.list_start
    before_items, before_keys = nested.partition(str(_MARK))[0], value_part(_PAIRS).partition(KEYS[0])[0]
    object_start = "{" if notation is None or "{" in before_keys else notation.members.start + notation.members.before
    signs["array"] = before_items[: before_items.rindex(list_start)]
    signs["object"] = before_keys[: before_keys.rindex(object_start)]
    return signs, Scalars(quote, **literals), notation


def _ends_in_json(text: str) -> bool:
    """Indented JSON counts too: on one line it is the same to a model, and quicker to write."""
    spelled = text[text.rfind("[", 0, text.index(str(_MARK))) :]
    return spelled == json.dumps(_NESTED) or ("\n" in spelled and "".join(spelled.split()) == _compact(_NESTED))


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _notation(text: str, null: str) -> Notation:
    _, comma, list_start, list_end, first, between, last, *others, _ = text.split(str(_MARK))
    empty_list, empty_object, string, true, false = (_without_end(item.removeprefix(comma), comma) for item in others)
    members = _members(first.removeprefix(comma), between, _without_end(last, comma))
    scalars = Scalars(string.partition(TEXT_VALUE)[2], true, false, null)
    list_start, list_end = list_start.removeprefix(comma), _without_end(list_end, comma)
    return Notation(scalars, members, empty_object, list_start, comma, list_end, empty_list)


def _after(members: Members, key: str) -> str:
    return members.after.replace(KEY, key)


def _first_slot(pattern: str) -> int:
    return found.start() if (found := SLOT.search(pattern)) else len(pattern)


def _without_end(text: str, end: str) -> str:
    if not text.endswith(end):
        raise ValueError(end)
    return text[: len(text) - len(end)]
