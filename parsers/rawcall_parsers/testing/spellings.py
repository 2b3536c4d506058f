"""Calls as each family of models writes them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from rawcall_parsers.schemas.graph import TYPE_NAMES

NamedArguments: TypeAlias = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class CallWriter:
    call: Callable[[str, dict[str, Any]], str]
    between: str = "\n"
    before: str = ""
    after: str = ""
    escapes: bool = True  # If not, a string cannot hold the format's own markers.


def write_calls(calls: Sequence[NamedArguments], spelling: str) -> str:
    """The text of `(name, arguments)` pairs in one of `SPELLINGS`."""
    form = SPELLINGS[spelling]
    return form.before + form.between.join(form.call(*call) for call in calls) + form.after


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _object(name: str, arguments: Any, key: str = "arguments") -> str:
    return _json({"name": name, key: arguments})


def _python(name: str, arguments: dict[str, Any], write: Callable[[Any], str] = repr) -> str:
    keywords = (f"{key if key.isidentifier() else _json(key)}={write(value)}" for key, value in arguments.items())
    return f"{name}({', '.join(keywords)})"


def _elements(template: str, arguments: dict[str, Any]) -> str:
    return "".join(
        template.format(
            key=key,
            value=value if is_string else _json(value),
            is_string=_json(is_string),
            type=TYPE_NAMES[type(value)],
        )
        for key, value in arguments.items()
        for is_string in [isinstance(value, str)]
    )


def _gemma(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{key if key.isidentifier() else _gemma(key)}:{_gemma(one)}" for key, one in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_gemma, value)) + "]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else _json(value)


_QWEN = "<parameter={key}>\n{value}\n</parameter>\n"
_GLM = "<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n"
_INVOKE = '<parameter name="{key}">{value}</parameter>\n'
_DSML = '<｜DSML｜parameter name="{key}" string="{is_string}">{value}</｜DSML｜parameter>\n'
_HUNYUAN = "<arg_key:hy>{key}</arg_key:hy>\n<arg_value:hy>{value}</arg_value:hy>\n"
_MINIMAX = "]<]minimax[>["
_MINIMAX_ELEMENT = f"{_MINIMAX}<{{key}}>{{value}}{_MINIMAX}</{{key}}>"
_KIMI_K3 = '<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>'

SPELLINGS: dict[str, CallWriter] = {
    "json": CallWriter(_object),
    "json_array": CallWriter(_object, ", ", "[", "]"),
    "json_ascii_indented": CallWriter(lambda name, values: json.dumps({"name": name, "arguments": values}, indent=2)),
    "json_as_python": CallWriter(lambda name, values: repr({"name": name, "arguments": values})),
    "flat_action": CallWriter(lambda name, values: _json({"action": name, **values})),
    "openai": CallWriter(
        lambda name, values: f'{{"type": "function", "function": {_object(name, _json(values))}}}',
        ", ",
        '{"tool_calls": [',
        "]}",
    ),
    "fence": CallWriter(lambda name, values: f"```json\n{_object(name, values)}\n```"),
    "tagged": CallWriter(lambda name, values: f"<tool_call>\n{_object(name, values)}\n</tool_call>"),
    "tagged_python": CallWriter(lambda name, values: f"<tool_call>{_python(name, values)}</tool_call>"),
    "python": CallWriter(_python, ", ", "[", "]"),
    "python_with_json_values": CallWriter(lambda name, values: _python(name, values, json.dumps), ", ", "[", "]"),
    "mistral": CallWriter(_object, ", ", "[TOOL_CALLS] [", "]"),
    "mistral_args": CallWriter(lambda name, values: f"[TOOL_CALLS]{name}[ARGS]{_json(values)}", ""),
    "llama3": CallWriter(
        lambda name, values: _object(name, values, "parameters"), "; ", "<|python_tag|>", "<|eom_id|>"
    ),
    "llama3_function": CallWriter(lambda name, values: f"<function={name}>{_json(values)}</function>"),
    "react": CallWriter(lambda name, values: f"Action: {name}\nAction Input: {_json(values)}"),
    "harmony": CallWriter(
        lambda name, values: f"<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>{_json(values)}",
        "<|call|><|start|>assistant",
        after="<|call|>",
    ),
    "kimi": CallWriter(
        lambda name, values: (
            f"<|tool_call_begin|>functions.{name}:0<|tool_call_argument_begin|>{_json(values)}<|tool_call_end|>"
        ),
        "",
        "<|tool_calls_section_begin|>",
        "<|tool_calls_section_end|>",
    ),
    "deepseek": CallWriter(
        lambda name, values: (
            f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n```json\n{_json(values)}\n```<｜tool▁call▁end｜>"
        ),
        "\n",
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁calls▁end｜>",
    ),
    "deepseek_dsml": CallWriter(
        lambda name, values: f'<｜DSML｜invoke name="{name}">\n{_elements(_DSML, values)}</｜DSML｜invoke>',
        before="<｜DSML｜function_calls>\n",
        after="\n</｜DSML｜function_calls>",
        escapes=False,
    ),
    "gemma": CallWriter(lambda name, values: f"<|tool_call>call:{name}{_gemma(values)}<tool_call|>", "", escapes=False),
    "qwen": CallWriter(
        lambda name, values: f"<tool_call>\n<function={name}>\n{_elements(_QWEN, values)}</function>\n</tool_call>",
        escapes=False,
    ),
    "glm": CallWriter(lambda name, values: f"<tool_call>{name}\n{_elements(_GLM, values)}</tool_call>", escapes=False),
    "invoke": CallWriter(
        lambda name, values: f'<invoke name="{name}">\n{_elements(_INVOKE, values)}</invoke>',
        before="<function_calls>\n",
        after="\n</function_calls>",
        escapes=False,
    ),
    "hunyuan": CallWriter(
        lambda name, values: f"<tool_call:hy>{name}<tool_sep:hy>\n{_elements(_HUNYUAN, values)}</tool_call:hy>",
        before="<tool_calls:hy>\n",
        after="\n</tool_calls:hy>",
        escapes=False,
    ),
    "minimax": CallWriter(
        lambda name, values: (
            f'{_MINIMAX}<invoke name="{name}">{_elements(_MINIMAX_ELEMENT, values)}{_MINIMAX}</invoke>'
        ),
        before=f"{_MINIMAX}<tool_call>\n",
        after=f"\n{_MINIMAX}</tool_call>",
        escapes=False,
    ),
    "kimi_k3": CallWriter(
        lambda name, values: f'<|open|>call tool="{name}"<|sep|>{_elements(_KIMI_K3, values)}<|close|>call<|sep|>',
        "",
        "<|open|>tools<|sep|>",
        "<|close|>tools<|sep|><|close|>message<|sep|>",
        escapes=False,
    ),
    "solar": CallWriter(
        lambda name, values: (
            f"<|tool_call:begin|>a1<|tool_call:name|>{name}<|tool_call:args|>{_json(values)}<|tool_call:end|>"
        ),
        "",
        "<|tool_calls|>",
        "<|calls|>",
    ),
    "plamo": CallWriter(
        lambda name, values: (
            f"<|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>{name}<|plamo:end_tool_name:plamo|>"
            f"<|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>{_json(values)}"
            "<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|>"
        ),
        "",
        "<|plamo:begin_tool_requests:plamo|>",
        "<|plamo:end_tool_requests:plamo|>",
    ),
    "functionary": CallWriter(lambda name, values: f">>>{name}\n{_json(values)}", ""),
}
