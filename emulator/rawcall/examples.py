"""The user's own examples: requests with their calls, or with none. The nearest few are shown to the model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rawcall.aids.words import PLAIN_WORD, WORD_START
from rawcall.errors import RequestError
from rawcall_parsers import Problem, Toolset
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import Dialect
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message, ToolCall
from rawcall_templates.phrasing import phrase

_MOST_SHOWN = 4
_LONGEST_REQUEST = 600  # characters that are compared


@dataclass(frozen=True)
class Example:
    request: str
    calls: tuple[ToolCall, ...]
    place: str  # where it was written, for an error

    @cached_property
    def tools(self) -> set[str | None]:
        """None stands for no call."""
        return {call.name for call in self.calls} or {None}

    @cached_property
    def runs(self) -> frozenset[str]:
        return _letter_runs(self.request)

    @cached_property
    def wording(self) -> frozenset[str]:
        """The request's words, but for those that were copied into its calls."""
        copied = " ".join(str(value) for call in self.calls for value in call.arguments.values() if value is not None)
        return _word_starts(self.request) - _word_starts(copied)


def read_example_file(path: str | Path) -> tuple[Example, ...]:
    from rawcall.evaluation.cases import read_examples

    if not isinstance(path, str | Path):
        raise RequestError(f"examples must be the path of a JSONL file, not {path!r:.40}")
    examples = []
    for case in read_examples(Path(path)):
        calls = tuple(ToolCall("", name, arguments) for name, arguments in case.calls)
        last = read_messages(case.messages)[-1]
        example = Example(last.text, calls, f"{path}, line {case.line}")
        _check(example, Toolset(case.tools))
        if last.role == "user":  # what follows a result cannot be matched with a request
            examples.append(example)
    return tuple(examples)


class Examples:
    """Those that concern these tools, by how near each is to one request."""

    def __init__(self, from_file: Sequence[Example], tools: Toolset, request: str) -> None:
        usable = [example for example in from_file if all(call.name in tools for call in example.calls)]
        usable += [example for tool in tools for example in _examples_of(tool)]
        for example in usable:
            _check(example, tools)
        runs = _letter_runs(request)
        near = [(len(runs & it.runs) / math.sqrt(len(runs) * len(it.runs)), it) for it in usable if it.request]
        self._nearest = sorted(near, key=lambda pair: -pair[0])
        self._words = _word_starts(request)
        self._nearness: dict[str | None, float] = {}
        for nearness, example in self._nearest:
            for name in example.tools:
                self._nearness.setdefault(name, nearness)

    def nearness(self, tool: str | None) -> float:
        """Of the nearest example of a tool, or of no call, from 0 to 1."""
        return self._nearness.get(tool, 0.0)

    def nearest_requests(self, tool: str | None) -> list[str]:
        return [it.request for _, it in self._nearest if tool in it.tools][:_MOST_SHOWN]

    def is_served_by(self, names: Sequence[str]) -> float:
        """How much nearer the nearest example is that has just these calls, than the nearest that has more."""
        made = [(nearness, sorted(call.name for call in it.calls)) for nearness, it in self._nearest]
        same = max((nearness for nearness, its in made if its == sorted(names)), default=0.0)
        return same - max((nearness for nearness, its in made if len(its) > len(names)), default=0.0)

    def cue(self, tool: str | None) -> float:
        """From 0 to 1: how surely one of the request's words has meant this tool in the examples, or no call."""
        seen, meant = self._word_counts
        return max((count / (seen[word] + 0.5) for word, count in meant[tool].items()), default=0.0)

    @cached_property
    def _word_counts(self) -> tuple[Counter[str], dict[str | None, Counter[str]]]:
        seen, meant = Counter[str](), defaultdict[str | None, Counter[str]](Counter)
        for _, example in self._nearest:
            seen.update(words := example.wording & self._words)
            for name in example.tools:
                meant[name].update(words)
        return seen, meant

    def holds(self, tool: str, key: str, value: Any) -> bool:
        """Whether one of a tool's nearest examples has this very value, which the model may then have copied."""
        near = [call.arguments for _, example in self._nearest for call in example.calls if call.name == tool]
        return any(arguments.get(key) == value for arguments in near[:_MOST_SHOWN])

    def demonstrations(self, tools: Sequence[ToolSpec]) -> list[Message]:
        """The nearest comes last. One with no call counts only where it is the nearest of all."""
        names = {tool.name for tool in tools}
        apt = [
            example
            for rank, (_, example) in enumerate(self._nearest)
            if names and (example.calls or not rank) and all(call.name in names for call in example.calls)
        ]
        return [
            message
            for example in reversed(apt[:_MOST_SHOWN])
            for message in (
                Message("user", example.request),
                Message("assistant", "" if example.calls else phrase("no_call"), example.calls),
            )
        ]

    @staticmethod
    def described(tool: ToolSpec, dialect: Dialect) -> ToolSpec:
        """Examples that hold only arguments cannot stand as an exchange, so they go into the description."""
        if not tool.input_examples:
            return tool
        calls = [dialect.spell_call(tool.name, arguments) for arguments in tool.input_examples[:_MOST_SHOWN]]
        return replace(tool, description=phrase("input_examples", description=tool.description, calls=calls))


def _examples_of(tool: ToolSpec) -> Iterator[Example]:
    written: Any
    for number, written in enumerate(_listed(tool, "examples"), 1):
        place = f"example {number} of the tool {tool.name!r}"
        if not isinstance(written.get("request"), str) or not isinstance(written.get("arguments", 0), Mapping | None):
            raise RequestError(f'{place}: write {{"request": "...", "arguments": {{...}}}}, with null for no call')
        calls = () if written["arguments"] is None else (ToolCall("", tool.name, written["arguments"]),)
        yield Example(written["request"], calls, place)
    for number, written in enumerate(_listed(tool, "input_examples"), 1):
        yield Example("", (ToolCall("", tool.name, written),), f"input example {number} of the tool {tool.name!r}")


def _listed(tool: ToolSpec, field: str) -> Sequence[Mapping[str, Any]]:
    examples = getattr(tool, field)
    if not isinstance(examples, list | tuple) or not all(isinstance(example, Mapping) for example in examples):
        raise RequestError(f"the {field} of the tool {tool.name!r} must be a list of objects")
    return examples


def _check(example: Example, tools: Toolset) -> None:
    for call in example.calls:
        if call.name in tools and isinstance(problem := tools.check(call.name, call.arguments), Problem):
            raise RequestError(f"{example.place}: {' '.join(problem.message.split())}")


def _word_starts(text: str) -> frozenset[str]:
    return frozenset(word[:WORD_START] for word in PLAIN_WORD.findall(text[:_LONGEST_REQUEST].casefold()))


def _letter_runs(text: str) -> frozenset[str]:
    """Runs of two and three characters need no dictionary, and so serve every language."""
    text = f" {' '.join(text[:_LONGEST_REQUEST].casefold().split())} "
    return frozenset(text[at : at + size] for size in (2, 3) for at in range(len(text) - size + 1))
