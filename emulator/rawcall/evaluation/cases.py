"""Test cases, and the JSONL files that hold them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from rawcall.errors import RawcallError, RequestError
from rawcall_parsers import Toolset
from rawcall_templates.history import read_messages

SUITE = Path(__file__).with_name("suite.jsonl")
MAY_BE_LEFT_OUT = ""  # among an argument's values


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    category: str = Field("cases", validation_alias=AliasChoices("kind", "category"))
    messages: list[dict[str, Any]] = Field(min_length=1)
    tools: list[dict[str, Any]] = []  # only an example may leave them out
    expected: list[dict[str, dict[str, Any]]]  # each call as {tool: {argument: [values that are right]}}
    content_has: list[str] = []
    content_lacks: list[str] = ['{"']  # a result pasted back is no answer
    any_text: list[str] = []  # arguments for which every text is right
    forbidden: list[str] = []  # tools that must not be called
    line: int = Field(default=0, exclude=True)  # in its file

    def __eq__(self, other: object) -> bool:
        """A case stays the same when it moves to another line."""
        return isinstance(other, Case) and self.model_dump() == other.model_dump()

    @property
    def request(self) -> str:
        """The user's last message."""
        try:
            return next((it.text for it in reversed(read_messages(self.messages)) if it.role == "user"), "")
        except RequestError:  # a BFCL case's messages are not checked beforehand
            return ""

    @property
    def calls(self) -> list[tuple[str, dict[str, Any]]]:
        """The expected calls as names and plain arguments, with the first value that is right for each."""
        return [(name, _first_values(options)) for call in self.expected for name, options in call.items()]

    @field_validator("expected", mode="before")
    @classmethod
    def _one_tool_a_call(cls, calls: Any) -> Any:
        if isinstance(calls, list) and any(not isinstance(call, dict) or len(call) != 1 for call in calls):
            raise ValueError('write each expected call as {"tool_name": {"argument": [values that are right]}}')
        return calls


def accepted_values(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]


def _first_values(value: Any) -> Any:
    if isinstance(value, list):
        return [_first_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    firsts = {name: next(iter(accepted_values(written)), MAY_BE_LEFT_OUT) for name, written in value.items()}
    return {name: _first_values(first) for name, first in firsts.items() if first != MAY_BE_LEFT_OUT}


def as_expected(value: Any) -> Any:
    """Plain arguments in the form of `expected`, where each has a list of the values that are right."""
    if isinstance(value, Mapping):
        return {name: [as_expected(item)] for name, item in value.items()}
    return [as_expected(item) for item in value] if isinstance(value, list) else value


def read_cases(path: Path) -> list[Case]:
    """The cases of a JSONL file. A faulty one is reported now, and not after an hour of the others."""
    cases = [_read_case(path, number, row, needs_tools=True) for number, row in read_rows(path)]
    if not cases:
        raise RequestError(f"{path} holds no cases")
    return cases


def read_examples(path: Path) -> list[Case]:
    """The same for a file of examples, which may be empty, and whose cases need not list their tools."""
    return [_read_case(path, number, row, needs_tools=False) for number, row in read_rows(path)]


def _read_case(path: Path, number: int, row: dict[str, Any], *, needs_tools: bool) -> Case:
    try:
        case = Case.model_validate({"id": f"line-{number}", **row, "line": number})
        read_messages(case.messages)
        if "tools" in row:
            _check_names(case, Toolset(case.tools))
        elif needs_tools:
            raise RequestError("tools: a case needs the list of tools to offer")
    except ValidationError as error:
        raise RequestError(f"{path}, line {number}: {_first_fault(error)}") from None
    except RawcallError as error:
        raise RequestError(f"{path}, line {number}: {error}") from None
    return case


def _check_names(case: Case, tools: Toolset) -> None:
    """A misspelled name would make a case that always fails, or a check that never does."""
    expected = [name for call in case.expected for name in call]
    for role, names in ("expected", expected), ("forbidden", case.forbidden):
        if unknown := [name for name in names if name not in tools]:
            raise RequestError(f"a call of {unknown[0]!r} is {role}, but that is not among the tools")
    if both := [name for name in expected if name in case.forbidden]:
        raise RequestError(f"a call of {both[0]!r} is both expected and forbidden")
    arguments = {argument for name in expected for argument in tools[name].parameters["properties"]}
    arguments.update(argument for call in case.expected for options in call.values() for argument in options)
    if unknown := [name for name in case.any_text if name not in arguments]:
        raise RequestError(f"any_text names {unknown[0]!r}, which is no argument of an expected call")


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
