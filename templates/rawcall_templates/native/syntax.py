"""The spelling of one call, as patterns. The same patterns write a call, make its grammar and read it back."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rawcall_templates.pieces import TAG

# The slots of a pattern.
NAME, ID, NUMBER, KEY = "\ue000", "\ue001", "\ue002", "\ue003"
SLOT = re.compile(f"([{NAME}{ID}{NUMBER}{KEY}])")

_ID_FIELD = re.compile(rf'(?<=.)(?:(?:{TAG.pattern}){ID}|,\s*"\w+":\s*"{ID}")')


@dataclass(frozen=True)
class Members:
    """Keys with values: `start`, then `before + key + sign + value + after` with `between` between them, and `end`."""

    start: str
    before: str
    signs: Mapping[str, str]  # by the JSON type of the value, which some formats name
    after: str
    between: str
    end: str

    def pair(self, key: str, kind: str, value: str) -> str:
        return self.spell_key(key) + self.signs[kind] + value + self.after.replace(KEY, key)

    def spell_key(self, key: str) -> str:
        return self.before + (json.dumps(key, ensure_ascii=False)[1:-1] if self.before.endswith('"') else key)


@dataclass(frozen=True)
class Scalars:
    quote: str = '"'  # empty where a string stands bare, and ends where its member does
    true: str = "true"
    false: str = "false"
    null: str = "null"

    def spell(self, value: object) -> str:
        if isinstance(value, str) and self.quote != '"':
            text = value.replace("\\", "\\\\").replace("'", "\\'") if self.quote == "'" else value
            return self.quote + text + self.quote
        if value is None or isinstance(value, bool):
            return self.null if value is None else self.true if value else self.false
        return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Notation:
    """How lists and objects are written, where that is not JSON with a space after each comma and colon."""

    scalars: Scalars
    members: Members
    empty_object: str
    list_start: str
    list_between: str
    list_end: str
    empty_list: str

    def spell(self, value: object) -> str:
        if isinstance(value, Mapping):
            members = self.members
            pairs = [members.pair(key, kind_of(item), self.spell(item)) for key, item in value.items()]
            return members.start + members.between.join(pairs) + members.end if pairs else self.empty_object
        if isinstance(value, list | tuple):
            items = self.list_between.join(map(self.spell, value))
            return self.list_start + items + self.list_end if value else self.empty_list
        return self.scalars.spell(value)


@dataclass(frozen=True)
class CallSyntax:
    arguments: Members  # its start and end are the call's own, with the slots for its name and id
    without_arguments: str  # a whole call
    scalars: Scalars
    notation: Notation | None

    def spell(self, name: str, arguments: Mapping[str, Any], call_id: str = "", number: int = 0) -> str:
        """Without `call_id`, a call leaves out its id where it can."""
        members = self.arguments

        def fill(pattern: str) -> str:
            slots = {NAME: name, ID: call_id or "call00000", NUMBER: str(number)}
            return SLOT.sub(lambda slot: slots[slot[0]], forms(pattern)[0 if call_id else -1])

        if not arguments:
            return fill(self.without_arguments)
        pairs = (members.pair(key, kind_of(value), self.spell_value(value)) for key, value in arguments.items())
        return fill(members.start) + members.between.join(pairs) + fill(members.end)

    def spell_value(self, value: object) -> str:
        nested = self.notation if kind_of(value) in ("array", "object") else None
        return (nested or self.scalars).spell(value)


def forms(pattern: str) -> list[str]:
    """With and without an id that follows the name. Templates write it in past calls, but models seldom do."""
    return list(dict.fromkeys([pattern, _ID_FIELD.sub("", pattern)]))


def kind_of(value: object) -> str:
    kinds = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
    return "object" if isinstance(value, Mapping) else kinds.get(type(value), "array")
