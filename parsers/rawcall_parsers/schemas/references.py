"""The one place that follows a `$ref`. Nothing is ever fetched."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote


def steps_of(reference: object) -> list[str] | None:
    """The keys on the way from a schema's root to a reference's target. None unless it is a pointer into the schema."""
    if not isinstance(reference, str):
        return None
    start, *steps = unquote(reference).split("/")
    return [step.replace("~1", "/").replace("~0", "~") for step in steps] if start == "#" else None


def target_of(reference: object, root: Mapping[str, Any]) -> Any:
    """The schema within `root` that a reference points at: an object or a boolean. None if there is none."""
    steps = steps_of(reference)
    target: Any = None if steps is None else root
    for step in steps or ():
        if isinstance(target, list):
            is_index = step.isdecimal() and len(step) < 10 and int(step) < len(target)
            target = target[int(step)] if is_index else None
        else:
            target = target.get(step) if isinstance(target, Mapping) else None
    return target if isinstance(target, Mapping | bool) else None
