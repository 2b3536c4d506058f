"""An upper bound on the validator's work, found before it starts: once started, it cannot be stopped."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import jsonschema_rs

from rawcall_parsers.limits import MAX_PATTERN_BACKTRACKS
from rawcall_parsers.schemas.graph import FOR_ITEMS, FOR_MEMBERS, Node, SchemaGraph, under

Visits: TypeAlias = list[tuple[Node, int]]

_LOOKAROUND_OR_BACKREFERENCE = re.compile(r"\(\?(?:<?[=!]|>)|\\[1-9k]")
_STEPS_A_BACKTRACKING_MATCH = 2000
_CHARACTERS_A_STEP = 20


@dataclass
class Work:
    structure: int = 0  # A recursive `anyOf` makes this exponential in the value's depth.
    patterns: int = 0  # A lookaround makes this quadratic in a string's length.


def backtracks(node: Node) -> bool:
    """Whether one of the node's patterns is beyond the linear-time regex engine."""
    for_keys = node.get("patternProperties")
    if for_keys is None and "pattern" not in node:
        return False
    patterns = [node.get("pattern", ""), *(for_keys if isinstance(for_keys, dict) else ())]
    return any(_LOOKAROUND_OR_BACKREFERENCE.search(str(pattern)) for pattern in patterns)


def pattern_options(nodes: Iterable[Node]) -> jsonschema_rs.RegexOptions | jsonschema_rs.FancyRegexOptions:
    if any(map(backtracks, nodes)):
        return jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_PATTERN_BACKTRACKS)
    return jsonschema_rs.RegexOptions()


def estimate(graph: SchemaGraph, value: Any, *, with_patterns: bool) -> Work:
    work = Work()
    waiting = [(value, [(graph.root, 1)])]
    while waiting:
        value, entries = waiting.pop()
        work.structure += sum(graph.alternatives(node) * count for node, count in entries)
        if not entries or not (isinstance(value, dict | list) or (with_patterns and isinstance(value, str))):
            continue
        applied = _spread(graph, entries)
        if with_patterns and not isinstance(value, list):
            matches = sum(count for node, count in applied if backtracks(node))
            for text in [value] if isinstance(value, str) else value:
                work.patterns += matches * (_STEPS_A_BACKTRACKING_MATCH + len(text) ** 2 // _CHARACTERS_A_STEP)
        if isinstance(value, list):
            for_items = _inside(applied, FOR_ITEMS)
            waiting += [(item, for_items) for item in value]
        elif isinstance(value, dict):
            for_keys, for_members = _inside(applied, ("propertyNames",)), _inside(applied, FOR_MEMBERS)
            for key, member in value.items():
                named = [(node.get("properties", {}).get(key), count) for node, count in applied]
                own = [(node, count) for node, count in named if isinstance(node, dict)]
                waiting += [(key, for_keys), (member, for_members + own)]
    return work


def _inside(applied: Visits, keywords: tuple[str, ...]) -> Visits:
    return [(inner, count) for node, count in applied for inner in under(node, keywords)]


def _spread(graph: SchemaGraph, entries: Visits) -> Visits:
    """Every node that meets the same value as `entries` do, and how many times."""
    applied: dict[int, tuple[Node, int]] = {}
    while entries:
        level: dict[int, tuple[Node, int]] = {}
        for node, count in entries:
            for tally in (applied, level):
                tally[id(node)] = (node, tally.get(id(node), (node, 0))[1] + count)
        entries = [(other, count) for node, count in level.values() for other in graph.beside(node)]
    return list(applied.values())
