"""Where a request for several tools passes from one to the next."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rawcall_parsers.toolset import ToolSpec

_CLAUSE_END = re.compile(r"(?<=[.?!;,])(?=\s)|(?<=[。？！；，])|(?= (?:and|then) )")
_JOINER = re.compile(r"\b(?:and|or|also|then|plus|both|each|vs|und|oder|et|ou|y|e|o|en|i|och|ve)\b|[,;&+/\n]|[.?!] ")
_CLEAR_MARGIN = 0.5  # of one tool's match over every other's, which takes a word of its name or description
LONGEST_REQUEST, _MOST_CLAUSES, MOST_PARTS = 1600, 48, 8  # the first is in characters


@dataclass(frozen=True)
class Order:
    """What the model has made of a part by itself."""

    chance: float  # that a part is a request for its tool
    needs_a_yes: bool
    points_back: bool  # with a word such as "it"


@dataclass(frozen=True)
class Part:
    tool: ToolSpec
    text: str
    tail: Sequence[str]  # its last clauses, which speak of no tool, and so may hold the next part's values
    stands_alone: bool = False  # the earlier parts would only lend it values that are not meant for it
    order: Order | None = None  # where it was not found by words alone


def may_hold_several(request: str) -> bool:
    """Only one plain clause with no word that joins things cannot. Beyond ASCII, those words are not known."""
    return not request.isascii() or bool(_JOINER.search(request.strip()))


def parts_of(request: str, tools: Sequence[ToolSpec], match: Callable[[str], Mapping[str, float]]) -> list[Part]:
    """They hold all of the request, in its order. There are none unless it speaks of several tools."""
    if len(tools) < 2 or len(request) > LONGEST_REQUEST:
        return []
    parts: list[Part] = []
    opening = ""
    for clause in _CLAUSE_END.split(request, _MOST_CLAUSES):
        matches = match(clause)
        best, second, *_ = sorted(tools, key=lambda tool: -matches[tool.name])
        is_clear = matches[best.name] - matches[second.name] > _CLEAR_MARGIN
        if is_clear and not (parts and parts[-1].tool is best):
            parts.append(Part(best, clause if parts else opening + clause, ()))
        elif parts:
            last = parts.pop()
            parts.append(Part(last.tool, last.text + clause, () if is_clear else (*last.tail, clause)))
        else:
            opening += clause
    return parts if 1 < len(parts) <= MOST_PARTS else []
