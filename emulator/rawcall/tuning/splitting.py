"""Divides a user's cases into those to learn from and those to be scored on, and makes examples of the first."""

import json
from collections.abc import Iterable, Sequence
from hashlib import sha256

from rawcall.evaluation.cases import Case
from rawcall.profile import ProfileCall, ProfileExample
from rawcall_parsers import Problem, Toolset
from rawcall_templates.history import read_messages

_EVERY = 3  # one case in so many is set aside


def plain(request: str) -> str:
    """Two requests that are alike in this form count as one."""
    return " ".join(request.casefold().split()).strip(".!? ")


def shuffled(cases: Iterable[Case]) -> list[Case]:
    """The order depends on the cases alone, so that a run can be resumed and a file's order does not matter."""
    return sorted(cases, key=lambda case: _digest([plain(case.request), case.messages]))


def split(cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """Each tool is on both sides as far as its cases go, and cases with one request are on the same side."""
    groups: dict[str, list[Case]] = {}
    for case in shuffled(cases):
        groups.setdefault(plain(case.request), []).append(case)
    by_tool = sorted(groups.values(), key=lambda group: sorted(name for name, _ in group[0].calls))
    learning: list[Case] = []
    aside: list[Case] = []
    for place, group in enumerate(by_tool, 1):
        (learning if place % _EVERY else aside).extend(group)
    return shuffled(learning), aside


def examples_from(cases: Iterable[Case], everything: Sequence[Case]) -> list[ProfileExample]:
    """Only first requests serve, since a later one may take its values from the conversation."""
    toolsets = [Toolset(tools) for tools in {json.dumps(case.tools): case.tools for case in everything}.values()]
    examples = []
    for case in cases:
        spoken = [message for message in read_messages(case.messages) if message.role != "system"]
        # An example that does not fit a tool of its name would have every request with that tool refused.
        checks = (tools.check(*call) for call in case.calls for tools in toolsets if call[0] in tools)
        is_first = [message.role for message in spoken] == ["user"] and spoken[0].text.strip()
        if is_first and not any(isinstance(check, Problem) for check in checks):
            calls = [ProfileCall(name=name, arguments=arguments) for name, arguments in case.calls]
            examples.append(ProfileExample(request=spoken[0].text, calls=calls))
    return examples


def _digest(value: object) -> bytes:
    return sha256(json.dumps(value).encode()).digest()
