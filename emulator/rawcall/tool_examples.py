"""A tool's examples, given as an argument or written in its docstring, as `{"request": ..., "arguments": ...}`."""

import ast
import functools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from rawcall.errors import ToolDefinitionError
from rawcall_parsers import Problem, Toolset

_HEADING = re.compile(r":?examples?\s*(?::+\s*(.*))?", re.IGNORECASE)
_OTHER_HEADING = re.compile(r"\w[\w ]*:|:\w.*")
_UNDERLINE = re.compile(r"-{3,}")
_ARROW = re.compile(r"->|=>|→")
_NO_CALL = ("no call", "none")
_QUOTES = ('""', "''", "“”")

_log = logging.getLogger(__name__)


def given_examples(examples: Sequence[Mapping[str, Any]], function: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Raises `ToolDefinitionError` for one that does not fit `function`, a dict with a name and parameters."""
    if not isinstance(examples, list | tuple):
        raise ToolDefinitionError(f"the examples of {function['name']} must be a list, not {examples!r:.60}")
    checked = []
    for index, example in enumerate(examples):
        try:
            if not isinstance(example, Mapping) or example.keys() != {"request", "arguments"}:
                raise ValueError('write it as {"request": "...", "arguments": {...}}, with None for no call')
            checked.append(_checked(example["request"], example["arguments"], function))
        except ValueError as error:
            raise ToolDefinitionError(f"examples[{index}] of {function['name']}: {error}") from None
    return checked


def docstring_examples(
    docstring: str, python_name: str, description: str, function: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Those of the Examples section. It may hold anything, such as doctests, so a fault is only a warning."""
    examples, faults = [], []
    for entry in _entries(docstring):
        try:
            examples.append(_read_entry(entry, python_name, function))
        except ValueError as error:
            if " ".join(entry.split()) not in description:  # or else the model reads it there
                faults.append(f"{entry[:80]!r}: {error}")
    if faults:
        others = f" (and {len(faults) - 1} more)" if faults[1:] else ""
        _warn_once(f"an example in the docstring of {python_name} is not shown to the model: {faults[0]}{others}")
    return examples


# A bare function becomes a Tool anew in every request. Logged, because a program may turn warnings into errors.
@functools.lru_cache(maxsize=1024)
def _warn_once(text: str) -> None:
    _log.warning(text)


def _checked(request: Any, arguments: Any, function: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(request, str) or not request.strip():
        raise ValueError("its request must be some text")
    if arguments is not None:
        call = Toolset([function]).check(function["name"], to_jsonable_python(arguments))
        if isinstance(call, Problem):
            raise ValueError(" ".join(call.message.split()))
        arguments = dict(call.arguments)
    return {"request": request, "arguments": arguments}


def _section(docstring: str) -> Iterator[str]:
    """The lines under an Examples heading in Google, NumPy or Sphinx style."""
    inside = False
    lines = [line.rstrip() for line in docstring.splitlines()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if heading := _HEADING.fullmatch(line):
            inside = True
            line = heading[1] or ""
        elif _OTHER_HEADING.fullmatch(line) or _UNDERLINE.fullmatch(following):
            inside = False
        if inside and line and not _UNDERLINE.fullmatch(line):
            yield line


def _entries(docstring: str) -> list[str]:
    """An entry goes on over a line break before or after its arrow, and inside its brackets."""
    entries: list[str] = []
    for line in map(str.strip, _section(docstring)):
        last = entries[-1] if entries else ""
        call = _ARROW.split(last)[1:]
        is_open = bool(call) and (not call[-1].strip() or ("(" in call[-1] and not call[-1].endswith(")")))
        if last and (_ARROW.match(line) or (is_open and not _ARROW.search(line))):
            entries[-1] += " " + line
        else:
            entries.append(line.removeprefix("- ").removeprefix("* "))
    return entries


def _read_entry(entry: str, python_name: str, function: Mapping[str, Any]) -> dict[str, Any]:
    # A request or a value may hold an arrow too, so each one is tried.
    for arrow in () if entry.startswith(">>>") else _ARROW.finditer(entry):
        request, written = entry[: arrow.start()].strip(), entry[arrow.end() :].strip(" `")
        if request[:1] + request[-1:] in _QUOTES:
            request = request[1:-1]
        if written.lower().strip("().") in _NO_CALL:
            return _checked(request, None, function)
        try:
            call = ast.parse(written, mode="eval").body
        except (SyntaxError, RecursionError):
            continue
        if isinstance(call, ast.Call):
            return _checked(request, _arguments(call, python_name, function), function)
    raise ValueError(f'write it as "a request" -> {python_name}(...), or "a request" -> no call')


def _arguments(call: ast.Call, python_name: str, function: Mapping[str, Any]) -> dict[str, Any]:
    if (called := ast.unparse(call.func).rpartition(".")[2]) not in (python_name, function["name"]):
        raise ValueError(f"it calls {called}, which is another function")
    names = list(function["parameters"].get("properties") or ())
    if len(call.args) > len(names):
        raise ValueError("it has too many arguments")
    nodes = [*zip(names, call.args, strict=False), *((keyword.arg, keyword.value) for keyword in call.keywords)]
    try:
        return {str(name): ast.literal_eval(node) for name, node in nodes}
    except (TypeError, ValueError):
        raise ValueError("its values must be literals, such as strings, numbers and lists") from None
