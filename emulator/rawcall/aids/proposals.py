"""A call's values as our own question shows them to the user, and the way back from there."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

_BETWEEN = re.compile(r"\)(?: \[[^\]]*\])?;(?= \()")
_KEY = re.compile(r"(?: \(|, )([^\s:]+): ")


def in_brackets(arguments: Mapping[str, Any]) -> str:
    values = ", ".join(f"{key}: {json.dumps(it, ensure_ascii=False)}" for key, it in arguments.items())
    return f" ({values})" if values else ""


def listed(calls: Iterable[tuple[Mapping[str, Any], str]]) -> str:
    """The values of each call, and the entry of a list that it is for. No entry's words can pass for another call."""
    return ";".join(in_brackets(values) + f" [{entry.replace(']', ')')}]" * bool(entry) for values, entry in calls)


def arguments_in(text: str) -> list[dict[str, Any]]:
    """Those of each call that is listed at the start of the text, for as far as they can be read."""
    calls: list[dict[str, Any]] = []
    arguments, at = {}, 0
    while key := _KEY.match(text, at):
        try:
            arguments[key[1]], at = json.JSONDecoder().raw_decode(text, key.end())
        except (ValueError, RecursionError):
            break
        if text.startswith(")", at):
            calls.append(arguments)
            if not (between := _BETWEEN.match(text, at)):
                break
            arguments, at = {}, between.end()
    return calls
