"""A clause that has a value for an action, yet may be about something else: "Close 12, and keep 19 open".

These English words only propose the clause. `turn/asides.py` asks the model about it.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.sequels import LINKS, NEXT, refers_back
from rawcall.aids.slots import slots_of
from rawcall.aids.words import first_words, stems_of, words_of
from rawcall_parsers.toolset import ToolSpec

_LONGEST_REQUEST = 240  # characters
_CLAUSE_END = re.compile(rf"(?i)(?:[,;.?!]\s+| & | (?=and |but |then ))(?:(?:and|but|now|please|{NEXT}),? )*")
_BEFORE_A_THING = frozenset("a an the my our some any another one two three four five both".split())  # noqa: SIM905
_VERB_AFTER_A_THING = re.compile(r"is|are|was|were|has|have|had|can|will|should|must|still|already|[a-z]{2,}(?:s|ed)")


def aside_with(request: str, tool: ToolSpec, arguments: Mapping[str, Any], earlier: Sequence[Any]) -> str:
    """The one clause that has what this call adds to the `earlier` values, if it has a verb other than the order's."""
    new = [it for it in arguments.values() if it not in earlier and stands_in(request, it)]
    if len(request) > _LONGEST_REQUEST or not new:
        return ""
    clauses, verbs = _CLAUSE_END.split(request), first_words(tool.name, tool.description, request)
    orders = [it for it in clauses if verbs.intersection(words_of(it)) and any(stands_in(it, old) for old in earlier)]
    found = [it for it in clauses if any(stands_in(it, value) for value in new)]
    if not orders or len(found) != 1 or verbs.intersection(words_of(found[0])) or refers_back(found[0]):
        return ""
    return found[0] if _has_a_verb(found[0], tool, arguments) else ""


def _has_a_verb(clause: str, tool: ToolSpec, arguments: Mapping[str, Any]) -> bool:
    """As its first word, or between the thing that it begins with and further words."""
    choices = [choice for slot in slots_of(tool) for choice in slot.choices]
    known = stems_of(f"{tool.name} {tool.description} {[*arguments.items()]} {choices}")

    def is_of_a_thing(word: str) -> bool:
        stems = stems_of(word)
        return not word.isalpha() or word in _BEFORE_A_THING or bool(stems and stems <= known)

    words = clause.casefold().rstrip(".!?").split()
    rest = [*dropwhile(is_of_a_thing, words)]
    if not rest or rest[0] in LINKS:
        return False
    return rest == words or (len(rest) > 1 and bool(_VERB_AFTER_A_THING.fullmatch(rest[0])))
