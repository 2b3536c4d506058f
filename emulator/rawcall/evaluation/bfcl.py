"""Reads the single-turn categories of the Berkeley Function Calling Leaderboard from its data folder."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rawcall.errors import RequestError
from rawcall.evaluation.cases import Case, read_rows

_DEFAULT_CATEGORIES = ("simple_python", "simple", "multiple", "parallel", "parallel_multiple", "irrelevance")
_FILE_NAME = re.compile(r"BFCL_v\d+_(\w+)\.json")
_SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def read_bfcl(folder: Path, categories: Sequence[str]) -> list[Case]:
    files = {match[1]: path for path in sorted(folder.glob("*.json")) if (match := _FILE_NAME.fullmatch(path.name))}
    if not files:
        raise RequestError(f"{folder} holds no BFCL files, which have names like BFCL_v4_multiple.json")
    wanted = dict.fromkeys(categories or [name for name in _DEFAULT_CATEGORIES if name in files])
    if not wanted or not wanted.keys() <= files.keys():
        raise RequestError(f"choose with --category among those in {folder}: {', '.join(files)}")
    return [case for category in wanted for case in _read_category(files[category], category)]


def _read_category(path: Path, category: str) -> Iterator[Case]:
    calls_nothing = "irrelevance" in category
    key = path.parent / "possible_answer" / path.name
    answers = {} if calls_nothing else {str(row.get("id")): row.get("ground_truth") for _, row in read_rows(key)}
    rows = list(read_rows(path))
    if not rows:
        raise RequestError(f"{path} holds no cases")
    for number, row in rows:
        if not calls_nothing and str(row.get("id")) not in answers:
            raise RequestError(f"{key} has no answer for {row.get('id')!r}")
        try:
            (messages,) = row["question"]
            calls: Any = [] if calls_nothing else answers[row["id"]]
            yield Case(
                id=row["id"],
                category=category,
                messages=messages,
                tools=[_tool(function) for function in row["function"]],
                expected=[{_plain_name(name): options for name, options in call.items()} for call in calls],
                content_lacks=[],
            )
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RequestError(f"{path}, line {number}: not a single-turn BFCL case") from None


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    converted = {
        "name": _plain_name(function["name"]),
        "description": function["description"],
        "parameters": _json_schema(function["parameters"]),
    }
    return {"type": "function", "function": converted}


def _plain_name(name: str) -> str:
    """OpenAI allows no dots in a name, so BFCL replaces them for servers that speak its protocol."""
    return name.replace(".", "_")


def _json_schema(written: dict[str, Any]) -> dict[str, Any]:
    """BFCL names types as Python does."""
    schema: dict[str, Any] = {}
    for keyword, value in written.items():
        match keyword, value:
            case ("optional", _) | ("type", "any"):
                pass
            case "type", _:
                schema[keyword] = _SCHEMA_TYPES.get(value, value)
            case "properties", _:
                schema[keyword] = {name: _json_schema(child) for name, child in value.items()}
            case "items", dict():
                schema[keyword] = _json_schema(value)
            case _:
                schema[keyword] = value
    return schema
