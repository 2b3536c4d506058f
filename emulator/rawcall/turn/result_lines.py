"""A tool's result as plain lines, which a weak model reads better than JSON. There it overlooks a `false`."""

from collections.abc import Iterator
from typing import Any

from rawcall.aids.outcomes import has_failed_in_signs
from rawcall.aids.records import parsed
from rawcall_templates.phrasing import constant

_DEEPEST = 8


def lines_of(result: str, is_an_action: bool) -> list[str]:
    if result.strip() in ("", "null", "None", "[]", "{}"):
        return [_word("done" if is_an_action else "nothing")]
    value = parsed(result)
    lines = [result.strip()] if value is None else [*_lines(value, (), 0)]
    is_unspoken = is_an_action and has_failed_in_signs(result) and "error" not in result.casefold()
    return [_word("failed")] * is_unspoken + lines


def _lines(value: Any, path: tuple[str, ...], depth: int) -> Iterator[str]:
    label = " ".join(path).replace("_", " ")
    is_nested = isinstance(value, list) and any(isinstance(it, dict | list) for it in value)
    if isinstance(value, dict) and value and depth < _DEEPEST:
        for key, item in value.items():
            yield from _lines(item, (*path, key), depth + 1)
    elif isinstance(value, list) and (is_nested or not depth) and value and depth < _DEEPEST:
        yield from [f"{label}:"] * bool(label)
        yield from (f"- {', '.join(_lines(item, (), depth + 1))}" for item in value)
    elif value is False and label:
        yield f"{_word('not')} {label}"
    else:
        items = value if isinstance(value, list) else [value]
        fact = "; ".join(map(_in_words, items)) or _word("none")
        yield f"{label}: {fact}" if label else fact


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return _word("yes" if value else "no")
    return _word("none") if value in (None, {}) else str(value)


def _word(name: str) -> str:
    return str(constant("report", "words")[name])
