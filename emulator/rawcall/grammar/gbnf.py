"""Grammar nodes in GBNF, the grammar language of llama-server and vLLM."""

import json
from collections import deque

from rawcall.grammar.gbnf_json import scalar_rule
from rawcall.grammar.gbnf_syntax import none_of, quoted, times
from rawcall.grammar.nodes import (
    AnyOrder,
    Choice,
    Exact,
    Json,
    Marker,
    Node,
    Prose,
    Repeat,
    Rule,
    Scalar,
    Series,
    Until,
)
from rawcall.grammar.orders import spelled_out
from rawcall.grammar.values import json_grammar
from rawcall_parsers.caching import bounded_cache

_WHITE_SPACE = " \t\r\n"
_MOST_LEADING_SPACES = 2


@bounded_cache(megabytes=16)
def to_gbnf(root: Node) -> str:
    """Each node is named once, so the text is linear in the graph. What is repeated must not be able to be empty."""
    names: dict[Node, str] = {root: "root"}
    waiting = [root]
    rules: dict[str, str] = {}

    def name_of(node: Node) -> str:
        match node:
            case Exact(text) | Marker(text):
                return quoted(text)
            case Json(schema):
                return name_of(json_grammar(json.dumps(schema)))
            case Series(()):
                return '""'
        if node not in names:
            names[node] = f"r{len(names)}"
            waiting.append(node)
        return names[node]

    def include(more: dict[str, str]) -> str:
        rules.update(more)
        return next(iter(more))

    def body_of(node: Node) -> str:
        match node:
            case Series(items):
                return " ".join(map(name_of, items)) or '""'
            case Choice(options):
                return " | ".join(map(name_of, options))
            case Repeat(item, least, most):
                return name_of(item) + times(least, most)
            case AnyOrder():
                return body_of(spelled_out(node))
            case Rule(body):
                return body_of(body)
            case Scalar(schema_json):
                text, shared = scalar_rule(json.loads(schema_json))
                rules.update(shared)
                return text
            case Prose(without, never_first):
                return include(_prose_rules(without, never_first))
            case Until(end, never_first):
                return include(_until_rules(names[node], "".join(end), never_first))
        return name_of(node)

    while waiting:
        node = waiting.pop()
        rules[names[node]] = body_of(node)
    return "".join(f"{name} ::= {body}\n" for name, body in rules.items())


@bounded_cache(megabytes=4)
def _prose_rules(without: tuple[str, ...], never_first: str) -> dict[str, str]:
    """One rule for each state of an automaton: the blanks so far, or None once past them, and the text to watch."""
    moves = _watching_for(without)
    names: dict[tuple[int | None, str], str] = {(0, ""): "prose0"}
    waiting = deque(names)

    def name_of(blanks: int | None, watched: str) -> str:
        if (blanks, watched) not in names:
            names[blanks, watched] = f"prose{len(names)}"
            waiting.append((blanks, watched))
        return names[blanks, watched]

    rules = {}
    while waiting:
        blanks, watched = waiting.popleft()
        leading = "" if blanks is None else _WHITE_SPACE + never_first
        steps = dict.fromkeys(leading, "") | moves[watched]
        options = [f"{none_of(steps)} {name_of(None, '')}"]
        for character, following in steps.items():
            if following not in moves:
                continue
            if character not in leading:
                options.append(f"{quoted(character)} {name_of(None, following)}")
            elif character in _WHITE_SPACE and blanks is not None and blanks < _MOST_LEADING_SPACES:
                options.append(f"{quoted(character)} {name_of(blanks + 1, following)}")
        rules[names[blanks, watched]] = " | ".join(options if leading else [*options, '""'])
    return rules


def _until_rules(name: str, end: str, never_first: str) -> dict[str, str]:
    """One rule for each length of `end` that has been matched."""
    rules = {f"{name}-first": f"{none_of(never_first)} {name}-0"} if never_first else {}
    for matched, steps in _watching_for((end,)).items():
        options = [
            quoted(character) + ("" if following == end else f" {name}-{len(following)}")
            for character, following in steps.items()
        ]
        rules[f"{name}-{len(matched)}"] = " | ".join([f"{none_of(steps)} {name}-0", *options])
    return rules


def _watching_for(banned: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """Aho and Corasick's automaton. A state is the start of a banned string; one that holds a whole one is left out."""
    children: dict[str, dict[str, str]] = {"": {}}
    for text in banned:
        for end, character in enumerate(text):
            children.setdefault(text[:end], {})[character] = text[: end + 1]
    moves = {"": children[""]}
    waiting = deque((state, "") for state in children[""].values())
    while waiting:
        state, fallback = waiting.popleft()
        if state not in banned and fallback in moves:
            moves[state] = moves[fallback] | children[state]
            waiting.extend((child, moves[fallback].get(character, "")) for character, child in children[state].items())
    return moves
