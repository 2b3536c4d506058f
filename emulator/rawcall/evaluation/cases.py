"""Test cases, and the JSONL files that hold them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from rawcall.errors import RawcallError, RequestError
from rawcall_parsers import Toolset
from rawcall_templates.history import read_messages

SUITE = Path(__file__).with_name("suite.jsonl")


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    category: str = Field("cases", validation_alias=AliasChoices("kind", "category"))
    messages: list[dict[str, Any]] = Field(min_length=1)
    tools: list[dict[str, Any]]
    expected: list[dict[str, dict[str, Any]]]  # each call as {tool: {argument: [values that are right]}}
    content_has: list[str] = []
    content_lacks: list[str] = ['{"']  # a result pasted back is no answer

    @field_validator("expected", mode="before")
    @classmethod
    def _one_tool_a_call(cls, calls: Any) -> Any:
        if isinstance(calls, list) and any(not isinstance(call, dict) or len(call) != 1 for call in calls):
            raise ValueError('write each expected call as {"tool_name": {"argument": [values that are right]}}')
        return calls


def read_cases(path: Path) -> list[Case]:
    """The cases of a JSONL file. A faulty one is reported now, and not after an hour of the others."""
    cases = []
    for number, row in read_rows(path):
        try:
            case = Case.model_validate({"id": f"line-{number}", **row})
            read_messages(case.messages)
            tools = Toolset(case.tools)
            if unknown := [name for call in case.expected for name in call if name not in tools]:
                raise RequestError(f"a call of {unknown[0]!r} is expected, but that is not among the tools")
        except ValidationError as error:
            raise RequestError(f"{path}, line {number}: {_first_fault(error)}") from None
        except RawcallError as error:
            raise RequestError(f"{path}, line {number}: {error}") from None
        cases.append(case)
    if not cases:
        raise RequestError(f"{path} holds no cases")
    return cases


def read_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object of a JSONL file, with its line number."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RequestError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    # Not splitlines(), which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise RequestError(f"{path}, line {number}: not JSON ({reason}); write one object a line") from None
        if not isinstance(row, dict):
            raise RequestError(f"{path}, line {number}: not a JSON object; write one object a line")
        yield number, row


def select(cases: Iterable[Case], categories: Sequence[str], per_category: int | None) -> list[Case]:
    """The named categories, or all. A sample is taken at even steps, so that it spans its category."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.category, []).append(case)
    if unknown := [name for name in categories if name not in groups]:
        raise RequestError(f"no case is in the category {unknown[0]!r}; the categories are {', '.join(groups)}")
    chosen: list[Case] = []
    for name in dict.fromkeys(categories or groups):
        group = groups[name]
        size = min(per_category or len(group), len(group))
        chosen += (group[step * len(group) // size] for step in range(size))
    return chosen


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"
