"""Tells a value that is a call from one that is data.

Inside a marker, the model has said that it is calling, and any shape with a name will do. Outside one, the shape and
the tools on offer are all the evidence there is.
"""

from typing import Any

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.syntax.trees import Invocation, Unfinished, Value
from rawcall_parsers.toolset import Toolset

NAME_KEYS = ("action", "name", "tool", "tool_name", "function", "function_name", "recipient_name")
ARGUMENT_KEYS = (
    *("arguments", "parameters", "args", "params", "input", "tool_input", "tool_args", "action_input"),
    *("tool_arguments", "tool_parameters", "tool_params", "function_arguments", "function_args"),
)
_EXPLICIT_KEYS = ("arguments", "action_input", "tool_input", "tool_arguments", "function_arguments")
WRAPPER_KEYS = (
    "tool_calls",
    "function",
    "function_call",
    "tool_call",
    "functionCall",
    "function_calls",
    "tool_uses",
    "calls",
    "tool",
    "action",
)
_BOOKKEEPING = frozenset({"id", "call_id", "tool_call_id", "type", "index", "thought", "thoughts", "reasoning"})
_MESSAGE_KEYS = _BOOKKEEPING | {"role", "content", "refusal", "reasoning_content"}
_RECORD_KEYS = frozenset({"description", "result", "output", "response", "returns", "error", "timestamp"})


def attempts_in(value: Value, tools: Toolset | None, *, marked: bool) -> list[CallAttempt]:
    """The calls that a value spells; none if it is data."""
    attempts = _attempts(value.data, tools, marked)
    if value.failure and attempts and (not attempts[-1].failure or attempts[-1].is_whole):
        attempts.append(CallAttempt(failure="truncated", is_tentative=attempts[-1].is_tentative))
    for attempt in attempts:
        attempt.repairs += value.repairs
        attempt.start, attempt.end = value.start, value.end
        if value.failure and attempt.failure and not attempt.is_whole:
            attempt.failure, attempt.reason, attempt.resume = value.failure, value.reason, value.resume
    return attempts


def _attempts(data: Any, tools: Toolset | None, marked: bool) -> list[CallAttempt]:
    if isinstance(data, Invocation):
        return _from_invocation(data, tools, marked)
    if not isinstance(data, dict):
        return []
    keys = [key for key in NAME_KEYS if key in data and type(data[key]) is str]
    if not keys:
        return _from_wrapper(data, tools, marked)
    if len(keys) > 1:
        keys.sort(key=lambda key: not tools.resolve(data[key]) if tools else key == "action" and "arguments" in data)
    attempt = _from_object(data, keys[0], tools, marked)
    if attempt and type(data) is Unfinished:
        attempt.failure = "truncated"
    return [attempt] if attempt else []


def _from_invocation(call: Invocation, tools: Toolset | None, marked: bool) -> list[CallAttempt]:
    # LLaMA 3 calls its built-in tools as `search.call(query="...")`.
    name = call.name if tools and call.name in tools else call.name.removesuffix(".call")
    is_known = tools is not None and (name in tools or (marked or not call.positional) and tools.resolve(name))
    if not (marked or is_known or (tools is not None and call.keywords and not call.positional)):
        return []
    attempt = CallAttempt(name, call.keywords, positional=call.positional)
    attempt.failure = "truncated" if type(call.keywords) is Unfinished else None
    return [attempt]


def _from_wrapper(data: dict[str, Any], tools: Toolset | None, marked: bool) -> list[CallAttempt]:
    key = next((key for key in WRAPPER_KEYS if isinstance(data.get(key), dict | list)), None)
    if key is None:
        if marked and tools and len(data) == 1 and type(data) is dict and (name := next(iter(data))) in tools:
            return [CallAttempt(name, data[name])]
        return []
    if not marked and data.keys() - _MESSAGE_KEYS - {key} and type(data) is dict:
        return []
    attempts = []
    for member in data[key] if isinstance(data[key], list) else [data[key]]:
        found = _attempts(member, tools, marked)
        if not found and type(member) is not Unfinished:
            if not marked:
                return []
            found = [CallAttempt(failure="malformed", is_whole=True)]
        attempts += found
    return attempts


def _from_object(data: dict[str, Any], name_key: str, tools: Toolset | None, marked: bool) -> CallAttempt | None:
    name = data[name_key]
    known = tools.resolve(name) if tools else None
    declared = tools[known].parameters["properties"] if tools and known else {}
    for key in ARGUMENT_KEYS:
        # In a flat action, `input` or `args` may be one argument among others.
        is_argument = name_key == "action" and (key in declared or not isinstance(data.get(key), dict))
        if key in data and (key == "action_input" or not is_argument or (key == "arguments" and key not in declared)):
            break
    else:
        return _from_flat_object(data, name_key, tools, known, marked)
    arguments = data[key]
    foreign = data.keys() - _BOOKKEEPING - {name_key, key} if len(data) > 2 else set()
    if (key != "arguments" or not marked) and _is_definition(arguments, key, foreign, declared):
        return None
    attempt = CallAttempt(name, arguments)
    if key in ("action_input", "tool_input") and type(arguments) is str and arguments.strip()[:1] not in "{":
        attempt.arguments, attempt.positional = {}, [arguments]
    if foreign and (misplaced := sorted(foreign & declared.keys())):
        attempt.failure, attempt.reason = "malformed", f"{misplaced[0]!r} belongs inside {key!r}"
        attempt.is_whole = type(data) is dict
    if marked:
        return attempt
    is_object = isinstance(arguments, dict) or (type(arguments) is str and arguments.lstrip().startswith("{"))
    if known:
        attempt.is_tentative = bool(foreign)
        is_call = (is_object or not arguments or key in ("arguments", "action_input")) and not foreign & _RECORD_KEYS
    else:
        # LLaMA 3 writes "parameters" for arguments, but so does a configuration file.
        is_doubtful = key == "parameters" and tools is not None
        attempt.is_tentative = tools is None
        is_explicit = key in _EXPLICIT_KEYS or data.get("type") in ("function", "tool_use")
        attempt.needs_precedent = not is_explicit
        is_call = (
            (is_explicit or is_doubtful) and not foreign and (is_object or not arguments) and name.split() == [name]
        )
    return attempt if is_call else None


def _from_flat_object(
    data: dict[str, Any], name_key: str, tools: Toolset | None, known: str | None, marked: bool
) -> CallAttempt | None:
    name = data[name_key]
    declared = tools[known].parameters["properties"] if tools and known else {}
    arguments = {key: value for key, value in data.items() if key != name_key}
    if tools is not None or name_key != "action":
        arguments = {key: value for key, value in arguments.items() if key in declared or key not in _BOOKKEEPING}
    attempt = CallAttempt(name, arguments)
    is_cut = type(data) is Unfinished
    foreign = arguments.keys() - declared.keys()
    if is_cut and data:
        foreign.discard(next(reversed(data)))
    if name_key != "action" and "description" in foreign:
        return None
    if marked:
        return attempt
    if tools is None:
        attempt.is_tentative = True
        return attempt if name_key == "action" and name.split() == [name] else None
    if known is None:
        is_begun = is_cut and name and not arguments and any(tool.name.startswith(name) for tool in tools)
        attempt.needs_precedent = not is_begun
        return attempt if is_begun or name_key == "action" else None
    if name_key == "action":
        attempt.is_tentative = bool(foreign)
        return None if foreign & _RECORD_KEYS else attempt
    attempt.is_tentative = not is_cut
    return None if foreign or (declared and not arguments and not is_cut) else attempt


def _is_definition(arguments: Any, key: str, foreign: set[str], declared: dict[str, Any]) -> bool:
    """Whether the object describes a tool, as the prompt did, instead of calling it."""
    if "description" in foreign and key == "parameters":
        return True
    if not isinstance(arguments, dict):
        return False
    if arguments.get("type") in ("object", "dict") and "type" not in declared:
        properties = arguments.get("properties", {})
        return isinstance(properties, dict) and all(isinstance(one, dict) for one in properties.values())
    if key != "parameters" or not arguments:
        return False
    return all(
        isinstance(one, dict)
        and "type" in one
        and isinstance(own := declared.get(name), dict)
        and own.get("type") == one["type"] != "object"
        for name, one in arguments.items()
    )
