"""Makes a faulty schema usable: mends what has one meaning, and takes out what cannot be enforced.

A loosened schema allows all that its author can have meant. Each keyword that is taken out gets a note.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from rawcall_parsers.schemas.graph import ANY_TYPE, DEFINITIONS, FOR_THE_SAME_VALUE, MAPS, NESTING, Node, under
from rawcall_parsers.schemas.references import steps_of, target_of
from rawcall_parsers.schemas.work import pattern_options
from rawcall_parsers.values import flaw, one_line

Path = tuple[str | int, ...]

_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_MOST_ROUNDS = 4
_ADDRESS = re.compile(r"[^#]*[:/.]")
_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]?", re.DOTALL)
_IN_CLASS = re.compile(r"-?\\[wdsWDS]-?|\\.|(?<!\A)\[", re.DOTALL)
_NEEDLESS_ESCAPE = re.compile(r"\\([^\w\s^$\\.*+?()\[\]{}|/\-]|[_ ])|\\.", re.DOTALL)


def loosen(root: Node) -> list[str]:
    """Changes a tidied schema in place, and says what is no longer checked."""
    notes: list[str] = []
    for _ in range(_MOST_ROUNDS):  # Taking one part out may leave a reference to it dangling.
        changes = _Changes(root)
        changes.mend_keywords()
        changes.mend_references()
        changes.break_cycles()
        changes.relax_exclusions()
        notes += changes.notes
        if not changes.notes:
            break
    return notes


class _Changes:
    def __init__(self, root: Node) -> None:
        self.notes: list[str] = []
        self._root = root
        self._nodes: list[Node] = []
        self._paths: dict[int, Path] = {}
        self._loosened: list[Node] = []
        self._definitions: dict[str, dict[Path, Path]] = {}  # By name, and then by the schema that holds them.

    def mend_keywords(self) -> None:
        self._visit(self._root, ())

    def mend_references(self) -> None:
        """A schema that was pasted into another still points at `#/$defs`, although its root has moved."""
        for node in self._nodes:  # The list grows as targets under unknown keywords are found.
            if "$ref" not in node or _leads_outside(node["$ref"]):
                continue
            if target_of(node["$ref"], self._root) is None and (path := self._definition_for(node)):
                node["$ref"] = _pointer(path)
            target = target_of(node["$ref"], self._root)
            if target is None:
                self._drop(node, "$ref", f"({node['$ref']!r:.80}) points at nothing within the schema")
            elif isinstance(target, dict) and id(target) not in self._paths:
                self._visit(target, tuple(steps_of(node["$ref"]) or ()))

    def break_cycles(self) -> None:
        finished: set[int] = set()
        for start in self._nodes:
            trail = {} if id(start) in finished else {id(start): (start, self._beside(start))}
            while trail:
                node, others = trail[next(reversed(trail))]
                other = next(others, None)
                if other is None:
                    finished.add(trail.popitem()[0])
                elif id(other) in trail:
                    culprit = next((one for one, _ in reversed(trail.values()) if "$ref" in one), None)
                    if culprit is not None:
                        self._drop(culprit, "$ref", "leads round in a circle")
                elif id(other) not in finished:
                    trail[id(other)] = (other, self._beside(other))

    def relax_exclusions(self) -> None:
        """Under `not`, `if` and `oneOf`, a part that allows more makes the whole allow less."""
        users: dict[int, list[Node]] = {}
        for node in self._nodes:
            for inner in (*under(node, NESTING - DEFINITIONS), target_of(node.get("$ref"), self._root)):
                users.setdefault(id(inner), []).append(node)
        waiting, reached = list(self._loosened), set(map(id, self._loosened))
        for node in waiting:
            waiting += [user for user in users.get(id(node), ()) if id(user) not in reached]
            reached.update(map(id, users.get(id(node), ())))
        for node in self._nodes:
            for keyword in ("not", "if", "oneOf"):
                if any(id(inner) in reached for inner in under(node, [keyword])):
                    if keyword == "oneOf" and "anyOf" not in node:
                        node["anyOf"] = node.pop(keyword)
                    else:
                        self._drop(node, keyword, "depends on a part that is not checked")

    def _visit(self, node: Node, path: Path) -> None:
        self._paths[id(node)] = path
        self._nodes.append(node)
        for keyword, value in list(node.items()):
            if keyword not in node:
                continue
            if keyword == "pattern" and (pattern := _usable_pattern(value)) is not None:
                node[keyword] = pattern
            elif keyword in ("pattern", "$dynamicRef", "$recursiveRef"):
                self._drop(node, keyword, f"({value!r:.80}) is not supported")
            elif keyword in NESTING:
                self._visit_members(node, keyword, path)
            elif keyword != "$ref" and not _is_valid(keyword, value):
                self._drop(node, keyword, f"({value!r:.80}) is not valid JSON Schema")
        if "patternProperties" in node:
            self._mend_key_patterns(node)

    def _visit_members(self, node: Node, keyword: str, path: Path) -> None:
        held = node[keyword]
        members: list[tuple[Any, Any, Path]]
        if keyword in MAPS and isinstance(held, dict):
            members = [(held, name, (keyword, name)) for name in held]
        elif keyword in _LISTS and isinstance(held, list) and held:
            members = [(held, index, (keyword, index)) for index in range(len(held))]
        elif keyword not in MAPS and keyword not in _LISTS and isinstance(held, dict | bool):
            members = [(node, keyword, (keyword,))]
        else:
            self._drop(node, keyword, f"({held!r:.80}) is not valid JSON Schema")
            return
        for holder, key, steps in members:
            member = holder[key]
            if keyword in DEFINITIONS:
                self._definitions.setdefault(key, {})[path] = (*path, *steps)
            if isinstance(member, dict):
                if id(member) not in self._paths:
                    self._visit(member, (*path, *steps))
            elif not isinstance(member, bool) and not (keyword == "dependencies" and isinstance(member, list)):
                holder[key] = {}
                self._loosened.append(holder[key])
                self.notes.append(f"{_place((*path, *steps))} is not a schema, so any value is allowed")

    def _mend_key_patterns(self, node: Node) -> None:
        mended = {_usable_pattern(pattern): member for pattern, member in node["patternProperties"].items()}
        node["patternProperties"] = mended
        if None in mended:
            self._drop(node, "patternProperties", "holds a pattern that is not supported")

    def _definition_for(self, node: Node) -> Path | None:
        """The definition of that name which is nearest above the reference, or else the only one."""
        steps, path = steps_of(node["$ref"]), self._paths[id(node)]
        places = self._definitions.get(steps[-1], {}) if steps else {}
        above = (places[path[:length]] for length in range(len(path), -1, -1) if path[:length] in places)
        return next(above, None) or (next(iter(places.values())) if len(places) == 1 else None)

    def _beside(self, node: Node) -> Iterator[Node]:
        yield from under(node, FOR_THE_SAME_VALUE)
        if isinstance(target := target_of(node.get("$ref"), self._root), dict):
            yield target

    def _drop(self, node: Node, keyword: str, reason: str) -> None:
        del node[keyword]
        is_whole_tool = all(step in _LISTS or isinstance(step, int) for step in self._paths[id(node)])
        if keyword in ("properties", "patternProperties") or (is_whole_tool and keyword in ("$ref", *_LISTS)):
            node["additionalProperties"] = True  # The keys that it named must still be possible.
        if keyword in NESTING or keyword == "$ref":
            node.pop("unevaluatedProperties", None)
        self._loosened.append(node)
        self.notes.append(f"{_place((*self._paths[id(node)], keyword))} {one_line(reason)}, so it is not checked")


def _leads_outside(reference: Any) -> bool:
    """Such a reference is left to be refused, so that its author learns that nothing is ever fetched."""
    return isinstance(reference, str) and _ADDRESS.match(reference) is not None


def _is_valid(keyword: str, value: Any) -> bool:
    if keyword == "type":
        return value != [] and all(type(name) is str and name in ANY_TYPE for name in _listed(value))
    if keyword == "description":
        return isinstance(value, str)
    if keyword == "enum" and not isinstance(value, list):
        return False
    return not flaw(value) and jsonschema_rs.meta.is_valid({keyword: value})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _usable_pattern(pattern: Any) -> str | None:
    """The pattern, or a spelling of it that compiles. JavaScript and Python forgive what Rust does not."""
    if not isinstance(pattern, str) or flaw(pattern):
        return None
    mended = _NEEDLESS_ESCAPE.sub(lambda found: found[1] or found[0], _CLASS.sub(_mend_class, pattern))
    for spelling in dict.fromkeys((pattern, mended)):
        schema = {"pattern": spelling}
        try:
            jsonschema_rs.Draft202012Validator(schema, pattern_options=pattern_options([schema]))
        except ValueError:
            continue
        return spelling
    return None


def _mend_class(found: re.Match[str]) -> str:
    r"""A dash beside `\w` is a dash, since it cannot be part of a range, and a `[` in a class is a bracket."""
    return _IN_CLASS.sub(_escaped, found[0]) if found[0][0] == "[" else found[0]


def _escaped(found: re.Match[str]) -> str:
    is_escape = len(found[0]) == 2
    return found[0] if is_escape else found[0].replace("-", r"\-").replace("[", r"\[")


def _pointer(path: Path) -> str:
    return "/".join(["#", *(quote(str(step).replace("~", "~0").replace("/", "~1"), safe="$") for step in path)])


def _place(path: Path) -> str:
    return one_line(".".join(map(str, path)), 120)
