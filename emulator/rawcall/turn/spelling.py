"""Calls and texts on their way back into a prompt, and out of one. Text stays text, whoever copied it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from rawcall.aids.slots import slots_of
from rawcall.aids.words import clipped
from rawcall.turn.plan import Plan
from rawcall.turn.runner import Runner
from rawcall_parsers import Call, Toolset
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import DIALECTS, CallLike
from rawcall_templates.escaping import MarkerEscaper, unescape

_LONGEST_CALL, _LONGEST_SIGNATURE = 400, 240  # characters
_MOST_PARAMETERS, _MOST_CHOICES = 6, 5
_escaper_for = lru_cache(maxsize=32)(lambda layout: MarkerEscaper(layout.markers))


def escaped(plan: Plan, value: Any) -> Any:
    return _with_texts(value, _escaper_for(plan.settings.layout))


def one_line(plan: Plan, text: str) -> str:
    return str(escaped(plan, " ".join(text.split())))


def as_python(call: CallLike) -> str:
    """For a prompt of our own, whatever the dialect. It is not yet escaped."""
    return clipped(DIALECTS["python"].spell_call(call.name, call.arguments), _LONGEST_CALL)


def signature_of(plan: Plan, tool: ToolSpec) -> str:
    """With its first parameters, and their first choices."""
    slots = slots_of(tool)[:_MOST_PARAMETERS]
    listed = (it.key + (": " + "|".join(map(str, it.choices[:_MOST_CHOICES]))) * bool(it.choices) for it in slots)
    return one_line(plan, clipped(f"{tool.name}({', '.join(listed)})", _LONGEST_SIGNATURE))


def unescaped(call: Call, tools: Toolset) -> Call:
    """A value copied from the prompt has its markers broken there, and the caller wants the original."""
    arguments = _with_texts(call.arguments, unescape)
    fits = arguments == call.arguments or isinstance(tools.check(call.name, arguments), Call)
    return replace(call, arguments=arguments) if fits else call


def call_prefix(runner: Runner) -> str:
    """What stands between the reply so far and its first call."""
    settings, written = runner.plan.settings, runner.written
    return ("" if written else settings.layout.reply_prefix) + settings.dialect.call_prefix(written)


def spell_reply(runner: Runner, calls: Sequence[CallLike]) -> str:
    """The calls as the model would have written them, up to where it closes the reply or goes on."""
    plan, dialect = runner.plan, runner.plan.settings.dialect
    spelled = (Call(call.name, escaped(plan, dict(call.arguments))) for call in calls)
    return call_prefix(runner) + dialect.spell_calls(spelled).removesuffix(dialect.closer)


def _with_texts(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {change(key): _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
