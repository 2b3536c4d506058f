"""The record in an earlier JSON result that a conversation is about, as labelled facts."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rawcall.aids.words import clipped, spaced, words_of

Record = dict[str, str]  # each fact by its label

LONGEST_RESULT = 20_000  # characters
_MOST_RECORDS, LONGEST_LIST, _MOST_FACTS, _DEEPEST = 32, 200, 24, 4
_PLACES = {
    0: "first|1st|former|top|(?:number|no.|option|#) ?(?:1|one)",
    1: "second|2nd|(?:number|no.|option|#) ?(?:2|two)",
    2: "third|3rd|(?:number|no.|option|#) ?(?:3|three)",
    3: "fourth|4th|(?:number|no.|option|#) ?(?:4|four)",
    4: "fifth|5th|(?:number|no.|option|#) ?(?:5|five)",
    -1: "last|latter|final|bottom",
}


def record_meant(results: Sequence[str], said: Sequence[str]) -> Record:
    """It is empty where that is in doubt."""
    records = records_meant(results, said)
    return records[0] if len(records) == 1 and len(records[0]) <= _MOST_FACTS else {}


def records_meant(results: Sequence[str], said: Sequence[str]) -> list[Record]:
    """Those that are named last in what was `said`, or else all."""
    records = [record for result in results for record in _records(parsed(result))]
    if len(records) > _MOST_RECORDS:
        return []
    return _named_last(records, said) or records


def records_listed(result: str, said: Sequence[str]) -> list[Record]:
    """Those that the user has to pick from: all, unless the latest words to name any leave several out or name one."""
    records = _records(parsed(result))
    named = _named_last(records, said) if len(records) <= _MOST_RECORDS else []
    return named if len(named) == 1 or 0 < len(named) < len(records) - 1 else records


def records_of_a_list(result: str) -> list[Record]:
    """The entries of the one list of objects that a result is or holds, without the facts around it."""
    lists = [*_lists_in(parsed(result), 0)]
    return _records(lists[0]) if len(lists) == 1 and len(lists[0]) <= LONGEST_LIST else []


def places_named(text: str, count: int) -> set[int]:
    """The places in a list of so many entries that the text may mean, from 0."""
    named = (at for at, words in _PLACES.items() if re.search(rf"(?i)(?<!\w)(?:{words})\b", text))
    return {at % count for at in named if at < count}


def _named_last(records: Sequence[Record], said: Sequence[str]) -> list[Record]:
    holders = Counter(fact for record in records for fact in set(record.values()))
    names = [[spaced(it) for it in record.values() if len(it) > 2 and holders[it] == 1] for record in records]
    for text in map(spaced, map(clipped, reversed(said))):
        if named := [it for it, own in zip(records, names, strict=True) if any(name and name in text for name in own)]:
            return named
    return []


def parsed(result: str) -> Any:
    """None unless it is JSON. A fraction stays as it was written."""
    try:
        value = json.loads(result, parse_float=str) if len(result) <= LONGEST_RESULT else None
        json.dumps(value, ensure_ascii=False).encode()  # an escape may stand for half a character, which no model reads
        return value
    except (ValueError, RecursionError):
        return None


def _records(value: Any) -> list[Record]:
    """A list of objects gives one each, together with the facts of the object that holds the list."""
    if isinstance(value, list):
        return [dict(_facts(item)) for item in value if isinstance(item, dict)]
    if not isinstance(value, dict):
        return []
    own, inner = dict(_facts(value)), [it for items in _lists_in(value, 0) for it in _records(items)]
    return [own | record for record in inner[: _MOST_RECORDS + 1]] or [own]


def _lists_in(value: Any, depth: int) -> Iterator[list[Any]]:
    if isinstance(value, list) and any(isinstance(it, dict) for it in value):
        yield value
    elif isinstance(value, dict) and depth < _DEEPEST:
        yield from (items for item in value.values() for items in _lists_in(item, depth + 1))


def _facts(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items() if len(path) < _DEEPEST else ():
            yield from _facts(item, (*path, " ".join(words_of(key)) or key))
        return
    items = value if isinstance(value, list) else [value]
    if not any(isinstance(it, dict | list) for it in items):
        yield " ".join(path), ", ".join(it if isinstance(it, str) else json.dumps(it) for it in items)
