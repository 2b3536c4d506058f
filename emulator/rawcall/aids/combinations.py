"""The calls that two lists in one request ask for, as in "the weather in Lyon and Nice on Saturday and Sunday"."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from rawcall.aids.rivals import InWords, is_same, listed_with
from rawcall.aids.slots import slots_of
from rawcall_parsers.toolset import ToolSpec

_LONGEST_REQUEST, _MOST_SLOTS, _MOST_COMBINATIONS = 240, 12, 12  # the first is in characters
_IN_PAIRS = re.compile(r"(?i)\b(?:respective|in that order|jeweils|bzw)")

Arguments = Mapping[str, Any]


def combinations_left(
    request: str, tool: ToolSpec, made: Sequence[Arguments], in_words: InWords
) -> list[dict[str, Any]]:
    """Those that the calls lack. Two lists of numbers mostly belong together in pairs, as widths and heights do."""
    if len(request) > _LONGEST_REQUEST or _IN_PAIRS.search(request):
        return []
    found = {it.key: listed_with(request, tool, it, made, in_words) for it in slots_of(tool)[:_MOST_SLOTS]}
    lists = {key: values for key, values in found.items() if len(values) > 1}
    if len(lists) != 2 or not any(isinstance(values[0], str) for values in lists.values()):
        return []
    one, other = lists.values()
    if len(one) * len(other) > _MOST_COMBINATIONS or any(is_same(*it) for it in product(one, other)):
        return []
    wanted = [{**made[0], **dict(zip(lists, values, strict=True))} for values in product(one, other)]
    left = [it for it in wanted if not any(_are_alike(it, done) for done in made)]
    return left if len(left) == len(wanted) - len(made) else []


def _are_alike(one: Arguments, other: Arguments) -> bool:
    return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
