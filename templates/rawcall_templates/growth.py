"""Says what an operation of a chat template may produce, before it is run."""

import re
from collections.abc import Mapping, Sequence, Sized
from typing import Any

from jinja2.exceptions import SecurityError

from rawcall_templates.allowance import Allowance

# These pass on or pick from their input, so a large input costs them nothing.
PICKING = {
    *("append", "attr", "count", "d", "default", "endswith", "first", "get", "items"),
    *("keys", "last", "length", "map", "pop", "reject", "rejectattr", "select", "selectattr"),
    *("startswith", "values"),
}
# These can make a huge value from a small one, and no chat template needs them.
REFUSED = {
    *("batch", "center", "encode", "expandtabs", "format_map", "fromkeys", "ljust", "pprint", "rjust"),
    *("slice", "striptags", "to_bytes", "translate", "urlize", "wordwrap", "xmlattr", "zfill"),
}
_BY_CHARACTER = frozenset({"list", "sort", "groupby", "unique", "extend", "join"})
_PIECE_BYTES = 80  # a short string in a list
_MOST_NUMBER_BITS = 100_000
_FIELD = re.compile(r"%(?:\([^)]*\))?([-+ #\d.*]*)|\{[^{}:]*:?([^}]*)")


def check_operation(
    allowance: Allowance, name: str, subject: Any, args: Sequence[Any], named: Mapping[str, Any]
) -> None:
    """For a filter or a method. Any that is not named here makes at most a few times what it is given."""
    if name in REFUSED:
        raise SecurityError(f"it may not use {name}")
    if name in PICKING:
        return
    operands = [*args, *named.values()]
    size, given = allowance.weigh(subject), sum(map(allowance.weigh, operands))
    text = subject if isinstance(subject, str) else None
    match name:
        case "replace":
            plain = text is not None and args and isinstance(args[0], str)
            size += given * (subject.count(args[0]) if plain else size + 1)
        case "indent":
            width = max((item for item in operands if isinstance(item, int)), default=4)
            size += (given + width) * (size if text is None else _lines(text))
        case "format":
            size += _fields_size(str(subject), given)
        case "split" | "rsplit" | "splitlines" if text is not None:
            plain = args and isinstance(args[0], str)
            size += _PIECE_BYTES * (text.count(args[0]) if plain else len(text) // 2)
        case "join":  # as a filter, the subject holds the items; as a method, it stands between them
            items = subject if isinstance(subject, Sized) else ()
            size += given * len(items) + sum(size * len(item) for item in args if text and isinstance(item, Sized))
        case "round":  # computes ten to the power of its precision
            size += sum(abs(item) ** 2 for item in operands if isinstance(item, int))
    if name in _BY_CHARACTER:
        size += _PIECE_BYTES * sum(len(item) for item in (subject, *args) if isinstance(item, str))
    allowance.expect(size + given)


def check_operator(allowance: Allowance, operator: str, left: Any, right: Any) -> None:
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
        if bits > _MOST_NUMBER_BITS:
            raise SecurityError(f"the result of {operator} is too large")
    elif operator == "%" and isinstance(left, str):
        allowance.expect(_fields_size(left, allowance.weigh(right)))
    elif operator == "*":
        items, times = (right, left) if isinstance(left, int) else (left, right)
        if isinstance(items, Sized) and isinstance(times, int):
            allowance.expect(len(items) * times * (1 if isinstance(items, str) else 8))


def _lines(text: str) -> int:
    return 1 + sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"))


def _fields_size(form: str, given: int) -> int:
    size = len(form)
    for field in _FIELD.finditer(form):
        layout = field[1] or field[2] or ""
        if "*" in layout or "{" in layout:
            raise SecurityError("it may not compute the width of a field")
        size += given + sum(int(digits[:18]) for digits in re.findall(r"[1-9]\d*", layout))
    return size
