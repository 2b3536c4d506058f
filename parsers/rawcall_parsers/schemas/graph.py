"""A schema as a graph: which parts apply to a value, and which types they allow."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from rawcall_parsers.errors import ToolDefinitionError
from rawcall_parsers.limits import MAX_SCHEMA_ALTERNATIVES, MAX_SCHEMA_DEPTH
from rawcall_parsers.schemas.references import steps_of, target_of

Node: TypeAlias = dict[str, Any]

TYPE_NAMES: dict[type, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
ANY_TYPE = frozenset(TYPE_NAMES.values())

FOR_MEMBERS = ("additionalProperties", "unevaluatedProperties", "patternProperties")
FOR_ITEMS = ("items", "prefixItems", "unevaluatedItems", "contains")
FOR_THE_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
DEFINITIONS = frozenset({"$defs", "definitions"})
MAPS = DEFINITIONS | {"properties", "patternProperties", "dependentSchemas", "dependencies"}
NESTING = MAPS | {"propertyNames", *FOR_MEMBERS, *FOR_ITEMS, *FOR_THE_SAME_VALUE}
_NOT_IN_A_LEAF = NESTING | {"$ref", "$dynamicRef", "$recursiveRef"}


def under(node: Node, keywords: Iterable[str]) -> Iterator[Node]:
    for keyword in keywords:
        if (held := node.get(keyword)) is None:
            continue
        if keyword in MAPS and isinstance(held, dict):
            held = list(held.values())
        yield from (member for member in (held if isinstance(held, list) else [held]) if isinstance(member, dict))


class SchemaGraph:
    """Refuses, on construction, references that lead outside, nowhere, or round in a circle."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.has_references = False
        self._alternatives: dict[int, int] = {}
        self._types: dict[int, frozenset[str]] = {}
        self.nodes, seen = [root], {id(root)}
        for node in self.nodes:
            if _NOT_IN_A_LEAF.isdisjoint(node):
                continue
            self._count_alternatives(node, ())
            inner = under(node, ("properties", "propertyNames", "$defs", "definitions", *FOR_MEMBERS, *FOR_ITEMS))
            for other in (*self.beside(node), *inner):
                if id(other) not in seen:
                    seen.add(id(other))
                    self.nodes.append(other)

    def types(self, node: Any) -> frozenset[str]:
        """The JSON types that a value may have."""
        if not isinstance(node, dict):
            return ANY_TYPE if node else frozenset()
        if id(node) not in self._types:
            self._types[id(node)] = self._find_types(node)
        return self._types[id(node)]

    def expand(self, nodes: Iterable[Any]) -> list[Node]:
        """The nodes, and all that they reach through `$ref`, `allOf`, `anyOf` and `oneOf`."""
        found: dict[int, Node] = {}
        waiting = list(nodes)
        while waiting:
            node = waiting.pop()
            if isinstance(node, dict) and id(node) not in found:
                found[id(node)] = node
                waiting += [self._target(node), *under(node, ("allOf", "anyOf", "oneOf"))]
        return list(found.values())

    def alternatives(self, node: Node) -> int:
        """How many nodes a value meets when it meets this one."""
        return self._alternatives.get(id(node), 1)

    def beside(self, node: Node) -> list[Node]:
        """The nodes that this one applies to its own value."""
        target = self._target(node)
        return [*under(node, FOR_THE_SAME_VALUE), *([target] if isinstance(target, dict) else [])]

    def _count_alternatives(self, node: Node, path: tuple[int, ...]) -> int:
        if id(node) not in self._alternatives:
            if id(node) in path:
                raise ToolDefinitionError("the schema has a $ref cycle that never reaches a value")
            if len(path) > MAX_SCHEMA_DEPTH:
                raise ToolDefinitionError(f"the schema chains more than {MAX_SCHEMA_DEPTH} references")
            count = 1 + sum(self._count_alternatives(other, (*path, id(node))) for other in self.beside(node))
            if count > MAX_SCHEMA_ALTERNATIVES:
                raise ToolDefinitionError(f"the schema has over {MAX_SCHEMA_ALTERNATIVES} alternatives for one value")
            self._alternatives[id(node)] = count
            self.types(node)  # Known from the leaves up, so that no later question recurses far.
        return self._alternatives[id(node)]

    def _target(self, node: Node) -> Any:
        """What the node's `$ref` points at; without one, the schema that allows everything."""
        if "$dynamicRef" in node or "$recursiveRef" in node:
            raise ToolDefinitionError("$dynamicRef and $recursiveRef are not supported: use $ref")
        if "$ref" not in node:
            return True
        self.has_references = True
        reference = node["$ref"]
        if steps_of(reference) is None:
            raise ToolDefinitionError(f"$ref {reference!r:.100} must point inside the schema, as '#/$defs/Name' does")
        if (target := target_of(reference, self.root)) is None:
            raise ToolDefinitionError(f"$ref {reference!r:.100} points at nothing")
        return target

    def _find_types(self, node: Node) -> frozenset[str]:
        allowed = self.types(self._target(node))
        if declared := node.get("type"):
            names = set(map(str, declared if isinstance(declared, list) else [declared]))
            allowed &= (names | {"integer"}) if "number" in names else names
        if isinstance(choices := [node["const"]] if "const" in node else node.get("enum"), list):
            names = {TYPE_NAMES[type(choice)] for choice in choices}
            allowed &= (names | {"integer"}) if "number" in names else names
        for part in under(node, ["allOf"]):
            allowed &= self.types(part)
        for keyword in ("anyOf", "oneOf"):
            if isinstance(node.get(keyword), list):
                allowed &= frozenset().union(*map(self.types, node[keyword]))
        return allowed
