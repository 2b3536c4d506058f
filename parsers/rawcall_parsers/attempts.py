"""What a format's reader finds, before the tools have their say."""

import re
from dataclasses import dataclass, field
from typing import Any

from rawcall_parsers.events import Call, Problem, ProblemKind
from rawcall_parsers.limits import MAX_NAME_CHARACTERS
from rawcall_parsers.schemas.coercion import member_types, with_types
from rawcall_parsers.schemas.graph import SchemaGraph
from rawcall_parsers.source import Source
from rawcall_parsers.syntax.reader import read_text
from rawcall_parsers.toolset import Toolset, invalid_arguments
from rawcall_parsers.values import Untyped, flaw, one_line

_FLOAT = re.compile(r"(?<![\w.])(?:[0-9]*+\.[0-9]++(?:[eE][-+]?[0-9]++)?|[0-9]++\.?[eE][-+]?[0-9]++)")
_FLOAT_AS_STRING = ": number read as string"
_MESSAGES = {
    "truncated": "The {call} is cut off before its end. Write it again in full.",
    "malformed": "The {call} cannot be read: {reason}. Write it again, with a tool's name and well-formed arguments.",
    "too_large": "The {call} is too large: {reason}. Write a smaller one.",
}


@dataclass(slots=True)
class CallAttempt:
    """One try at a call. With a `failure`, it is a problem whatever its name and arguments are."""

    name: str | None = None
    arguments: Any = None
    repairs: list[str] = field(default_factory=list)
    start: int = 0
    end: int = 0
    failure: ProblemKind | None = None
    reason: str = ""
    positional: list[Any] | None = None
    is_whole: bool = False  # It failed, but was read to its end.
    resume: int | None = None  # Where a broken string may have swallowed the end of the call.
    is_untyped: bool = False  # Some arguments are `Untyped`.
    children: list[tuple[str, Untyped]] | None = None  # The arguments, where a key may come more than once.
    needs_precedent: bool = False  # It counts only straight after another call.
    is_tentative: bool = False  # It could as well be data, and counts only in a text that has no prose.


def judge(attempts: list[CallAttempt], tools: Toolset | None, format: str, source: Source) -> list[Call | Problem]:
    outcomes: list[Call | Problem] = []
    loses_digits = None
    for attempt in attempts:
        outcome, repairs = _fit(attempt, tools), tuple(dict.fromkeys(attempt.repairs))
        if repairs and not isinstance(outcome, Problem) and (errors := _floats_made_strings(repairs)):
            # A bare 3.10 is 3.1 by the time it is coerced: only the text shows that the string "3.1" would be wrong.
            if loses_digits is None:
                floats = _FLOAT.findall(source.text(attempts[0].start, attempts[-1].end))
                loses_digits = any(repr(float(text)) != text for text in floats)
            outcome = invalid_arguments(outcome[0], errors) if loses_digits else outcome
        if isinstance(outcome, Problem):
            outcomes.append(Problem(outcome.kind, outcome.message, format, attempt.start, attempt.end, outcome.name))
        else:
            outcomes.append(Call(*outcome, repairs, format, attempt.start, attempt.end))
    return outcomes


def _fit(attempt: CallAttempt, tools: Toolset | None) -> tuple[str, dict[str, Any]] | Problem:
    name, arguments = attempt.name, attempt.arguments
    if not (name and len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        name = None
    if attempt.failure or name is None:
        kind = attempt.failure or "malformed"
        call = f"call to {one_line(name, 80)}" if name else "tool call"
        return Problem(kind, _MESSAGES[kind].format(call=call, reason=attempt.reason or "it names no tool"), name=name)
    if type(arguments) is not dict:
        arguments = _decode(arguments, attempt.repairs)
    if attempt.is_untyped or attempt.children:
        arguments = with_types(_graph_of(name, tools), attempt.children or arguments.items())
    if attempt.positional:
        arguments = _with_positional(arguments, attempt.positional, name, tools, attempt.repairs)
    if tools is not None:
        return tools.fit(name, arguments, attempt.repairs)
    reason = flaw(arguments) if type(arguments) is dict else "must be an object, with a name for each value"
    return invalid_arguments(name, [f"the value {reason}"]) if reason else (name, arguments)


def _floats_made_strings(repairs: tuple[str, ...]) -> list[str]:
    fields = [repair.removesuffix(_FLOAT_AS_STRING) for repair in repairs if repair.endswith(_FLOAT_AS_STRING)]
    return [f"{one_line(field)}: must be a string, in quotes" for field in fields]


def _decode(arguments: Any, repairs: list[str]) -> Any:
    """Arguments inside a string, as OpenAI sends them, and the ways of writing that there are none."""
    while isinstance(arguments, str) and (value := read_text(arguments)) and value.data is not None:
        arguments = value.data
        repairs += value.repairs
    is_empty = arguments.strip() in ("", "null", "None") if isinstance(arguments, str) else arguments in (None, [])
    return {} if is_empty else arguments


def _graph_of(name: str, tools: Toolset | None) -> SchemaGraph | None:
    return tools.schema(known).graph if tools and (known := tools.resolve(name)) else None


def _with_positional(
    keywords: dict[str, Any], positional: list[Any], name: str, tools: Toolset | None, repairs: list[str]
) -> dict[str, Any] | None:
    """Names the values in the schema's order. None if they do not fit it."""
    graph = _graph_of(name, tools)
    keys = list(graph.root["properties"])[: len(positional)] if graph else []
    takes_object = graph and keys and "object" in member_types(graph, keys[0])
    if not keywords and len(positional) == 1 and type(positional[0]) is dict and not takes_object:
        return positional[0]
    if len(keys) < len(positional) or keywords.keys() & keys:
        return None
    repairs.append("positional arguments named")
    return dict(zip(keys, positional, strict=True)) | keywords
