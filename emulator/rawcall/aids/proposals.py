"""A call's values as our own question shows them to the user, and the way back from there."""

import json
import re
from collections.abc import Mapping
from typing import Any

_KEY = re.compile(r"(?: \(|, )([^\s:]+): ")


def in_brackets(arguments: Mapping[str, Any]) -> str:
    values = ", ".join(f"{key}: {json.dumps(it, ensure_ascii=False)}" for key, it in arguments.items())
    return f" ({values})" if values else ""


def arguments_in(text: str) -> dict[str, Any] | None:
    """Those with which the text begins. None where they cannot be read."""
    arguments, at = {}, 0
    while key := _KEY.match(text, at):
        try:
            arguments[key[1]], at = json.JSONDecoder().raw_decode(text, key.end())
        except (ValueError, RecursionError):
            return None
    return arguments if text.startswith(")", at) else None
