"""The fields of a draft's objects, as parameters of their own. A weak model fills in every field too."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rawcall.grammar.subschemas import variants
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec


class Fields:
    """An object stays whole where its schema leaves its fields in doubt, or a name would then stand twice."""

    def __init__(self, tool: ToolSpec, draft: Call, is_said: Callable[[Any], bool]) -> None:
        root, objects = tool.parameters, {}
        for key, value in draft.arguments.items():
            shapes = [it for it in variants(root["properties"].get(key), root) if it.get("properties")]
            if isinstance(value, dict) and len(shapes) == 1 and value.keys() <= shapes[0]["properties"].keys():
                objects[key] = shapes[0]
        outer = root["properties"].keys() | draft.arguments.keys()
        names = Counter([*outer, *(name for it in objects.values() for name in it["properties"])])
        self._objects = {key: it for key, it in objects.items() if all(names[name] == 1 for name in it["properties"])}
        self._required = root.get("required", [])
        # Nobody is asked for a field of an optional object that the model made up whole.
        unsaid = {key for key in self._objects if not any(map(is_said, draft.arguments[key].values()))}
        self._made_up = unsaid - {*self._required}
        properties: dict[str, Any] = {}
        required = [*self._required]
        for key, part in root["properties"].items():
            shape = self._objects.get(key, {"properties": {key: part}})
            properties |= shape["properties"]
            required += () if key in self._made_up else shape.get("required", ())
        self.tool = replace(tool, parameters=root | {"properties": properties, "required": required})

    def flat(self, call: Call) -> Call:
        parts = (it if key in self._objects else {key: it} for key, it in call.arguments.items())
        return replace(call, arguments={name: value for part in parts for name, value in part.items()})

    def nested(self, call: Call) -> Call:
        """An optional object is left out once it has lost all its fields or, if it was made up, a required one."""
        owners = {name: key for key, shape in self._objects.items() for name in shape["properties"]}
        arguments: dict[str, Any] = {}
        for name, value in call.arguments.items():
            (arguments.setdefault(owners[name], {}) if name in owners else arguments)[name] = value
        for key in self._made_up:
            if not arguments.get(key, {}).keys() >= {*self._objects[key].get("required", ())}:
                arguments.pop(key, None)
        emptied: dict[str, Any] = {key: {} for key in self._objects if key in self._required and key not in arguments}
        return replace(call, arguments=arguments | emptied)
