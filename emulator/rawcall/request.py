"""One request, checked: the only form in which a turn sees what its caller asked for."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import UnionType
from typing import Any, Literal, TypedDict, get_origin

from rawcall.errors import RequestError, ToolDefinitionError
from rawcall.output import TypedSchema
from rawcall.tools import tool_definition
from rawcall_parsers import Toolset
from rawcall_parsers.schemas import Schema
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message

MOST_STOPS = 32
LONGEST_STOP = 256

Mode = Literal["auto", "none", "required"]
Messages = str | Sequence[Message | Mapping[str, Any]]


class Options(TypedDict, total=False):
    """The options of a turn, as in OpenAI's Chat Completions. None means the default."""

    tools: Iterable[Any] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
    response_format: Mapping[str, Any] | type | UnionType | None  # a pydantic model gives `Reply.parsed`
    temperature: float | None
    top_p: float | None
    seed: int | None
    stop: str | Sequence[str] | None
    max_tokens: int | None
    thinking: bool | int | None


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    tools: Toolset
    allowed: Toolset  # those that `tool_choice` leaves
    mode: Mode
    parallel: bool
    answer: Schema | None  # what the answer must fit, where it is to be JSON
    temperature: float
    top_p: float
    seed: int | None
    stop: tuple[str, ...]
    max_tokens: int | None  # None lets the reply fill the context
    thinking: bool | int | None  # off, on, or on for so many tokens at most; None leaves it to the emulator


def read_request(messages: Messages, options: Options) -> Request:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise RequestError(f"unknown option {unknown[0]!r}: the options are {', '.join(Options.__annotations__)}")
    request = Request(
        messages=read_messages(messages),
        tools=Toolset(()),
        allowed=Toolset(()),
        mode="none",
        parallel=_flag(options, "parallel_tool_calls"),
        answer=_read_format(options.get("response_format")),
        temperature=_number(options, "temperature", 0.0, 0, 2),
        top_p=_number(options, "top_p", 1.0, 0, 1),
        seed=_whole(options, "seed", -math.inf),
        stop=_read_stop(options.get("stop")),
        max_tokens=_whole(options, "max_tokens", 1),
        thinking=read_thinking(options.get("thinking")),
    )
    # The tools come last, since compiling them is the one step that can be slow.
    tools = _read_tools(options.get("tools"))
    mode, allowed, named = _read_choice(options.get("tool_choice"), tools)
    # A named tool is called once: clients that extract one object refuse a second call.
    return replace(request, tools=tools, allowed=allowed, mode=mode, parallel=request.parallel and not named)


def read_thinking(thinking: Any) -> bool | int | None:
    if thinking is not None and (not isinstance(thinking, int) or thinking < 0):
        raise RequestError(f"thinking must be True, False or a number of tokens, not {thinking!r:.40}")
    return False if thinking == 0 else thinking


def _read_tools(tools: Any) -> Toolset:
    if isinstance(tools, Toolset):
        return tools
    if tools is None:
        return Toolset(())
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
        raise ToolDefinitionError(f"tools must be a list, not {type(tools).__name__}")
    return Toolset([tool_definition(tool) for tool in tools])


def _read_choice(choice: Any, tools: Toolset) -> tuple[Mode, Toolset, bool]:
    """The mode, the tools that it leaves, and whether one of them was named."""
    if isinstance(choice, Mapping) and choice.get("type") == "allowed_tools":
        limits = choice.get("allowed_tools", choice)
        if not isinstance(limits, Mapping) or not isinstance(limits.get("tools"), list):
            raise RequestError("tool_choice of type allowed_tools needs a list of tools")
        tools = tools.only([_offered_name(item, tools) for item in limits["tools"]])
        choice = limits.get("mode", "auto")
        if choice not in ("auto", "required"):
            raise RequestError("the mode of allowed_tools must be 'auto' or 'required'")
    if choice == "none" or (choice in (None, "auto") and not tools):
        return "none", tools.only(()), False
    if choice in (None, "auto"):
        return "auto", tools, False
    if choice != "required":
        return "required", tools.only([_offered_name(choice, tools)]), True
    if not tools:
        raise RequestError("tool_choice is 'required', but no tools are offered")
    return "required", tools, False


def _offered_name(choice: Any, tools: Toolset) -> str:
    function = choice.get("function", choice) if isinstance(choice, Mapping) else {"name": choice}
    name = function.get("name") if isinstance(function, Mapping) else None
    if not isinstance(name, str):
        raise RequestError("tool_choice must be 'auto', 'none', 'required', a named function or allowed_tools")
    if name not in tools:
        raise RequestError(f"tool_choice names {name!r:.80}, which is not among the tools")
    return name


def _read_format(wanted: Any) -> Schema | None:
    kind = wanted.get("type") if isinstance(wanted, Mapping) else None
    if wanted is None or kind == "text":
        return None
    if kind == "json_object":
        return Schema({"type": "object"})
    typed = isinstance(wanted, type) or get_origin(wanted) is not None
    if not typed and (kind != "json_schema" or not isinstance(wanted.get("json_schema"), Mapping)):
        raise RequestError("response_format must be of type text, json_object, or json_schema with a json_schema")
    try:
        return TypedSchema(wanted) if typed else Schema(wanted["json_schema"].get("schema") or {"type": "object"})
    except ToolDefinitionError as error:
        raise RequestError(f"response_format: {error}") from None


def _read_stop(stop: Any) -> tuple[str, ...]:
    stops = [] if stop is None else [stop] if isinstance(stop, str) else stop
    if not isinstance(stops, list | tuple) or not all(isinstance(text, str) for text in stops):
        raise RequestError("stop must be a string or a list of strings")
    if len(stops) > MOST_STOPS or any(len(text) > LONGEST_STOP for text in stops):
        raise RequestError(f"stop may hold up to {MOST_STOPS} strings of up to {LONGEST_STOP} characters")
    return tuple(filter(None, stops))


def _flag(options: Mapping[str, Any], name: str) -> bool:
    value = options.get(name)
    if value is not None and not isinstance(value, bool):
        raise RequestError(f"{name} must be true or false, not {value!r:.40}")
    return value is not False


def _number(options: Mapping[str, Any], name: str, default: float, lowest: float, highest: float) -> float:
    value = options.get(name)
    if value is None:
        return default
    if isinstance(value, bool) or not isinstance(value, int | float) or not lowest <= value <= highest:
        raise RequestError(f"{name} must be a number from {lowest} to {highest}, not {value!r:.40}")
    return float(value)


def _whole(options: Mapping[str, Any], name: str, lowest: float) -> int | None:
    value: int | None = options.get(name)
    if value is not None and (isinstance(value, bool) or not isinstance(value, int) or value < lowest):
        bound = f" of at least {lowest}" if math.isfinite(lowest) else ""
        raise RequestError(f"{name} must be a whole number{bound}, not {value!r:.40}")
    return value
