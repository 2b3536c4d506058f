"""`rawcall demo`: a greeting, calls and an answer from their results, as the model really writes them."""

import time
from typing import TYPE_CHECKING, Any

import typer

from rawcall.cli.options import ModelOptions, with_model_options
from rawcall.cli.terminal import printable
from rawcall.reply import Reply, TextDelta
from rawcall_templates.messages import ToolCall

if TYPE_CHECKING:
    from rawcall import Emulator

_GREETING = "Hello! How are you?"
_QUESTION = "What is the weather in Paris and Berlin?"
_WEATHER = {"paris": "sunny, 21 °C", "berlin": "rainy, 14 °C"}
_MAX_TOKENS = 160
_MAX_CALL_ROUNDS = 3


def get_weather(city: str) -> str:
    """Get the current weather in a city.

    Args:
        city: The name of the city.
    """
    return f"{city}: {_WEATHER.get(city.split(',')[0].strip().lower(), 'no weather station there')}"


@with_model_options
def demo(model: ModelOptions) -> None:
    """Show a model answering a greeting, calling a tool, and answering from the results."""
    with model.open() as emulator:
        _show_demo(emulator)


def _show_demo(emulator: "Emulator") -> None:
    _line("model", emulator.name)
    _line("tool", "get_weather(city), which gives made-up weather")

    _heading("1. A greeting, with the tool on offer")
    _line("user", _GREETING)
    _turn(emulator, [{"role": "user", "content": _GREETING}], "auto")

    _heading("2. A question that needs the tool")
    _line("user", _QUESTION)
    messages: list[dict[str, Any]] = [{"role": "user", "content": _QUESTION}]
    reply = _turn(emulator, messages, "auto")
    if not reply.tool_calls:
        _line("", 'The model made no call by itself. Asking again with tool_choice="required".')
        reply = _turn(emulator, messages, "required")
    if not reply.tool_calls:
        _line("", "The model finished no call, so there are no results to answer from.")
        return

    _heading("3. The answer, from the results")
    for rounds in range(1, _MAX_CALL_ROUNDS + 1):
        messages.append(reply.message.to_openai())
        for call in reply.tool_calls:
            result = get_weather(call.arguments["city"])
            _line("result", result)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        reply = _turn(emulator, messages, "auto" if rounds < _MAX_CALL_ROUNDS else "none")
        if not reply.tool_calls:
            break


def _turn(emulator: "Emulator", messages: list[dict[str, Any]], tool_choice: str) -> Reply:
    start, in_prose = time.perf_counter(), False
    for event in emulator.stream(messages, tools=[get_weather], tool_choice=tool_choice, max_tokens=_MAX_TOKENS):
        if isinstance(event, TextDelta):
            typer.echo(("" if in_prose else _label("assistant")) + _indented(event.text), nl=False)
            in_prose = True
            continue
        if in_prose:
            typer.echo()
            in_prose = False
        if isinstance(event, ToolCall):
            _line("call", f"{event.name}({event.arguments_json})")
        elif isinstance(event, Reply):
            reply = event
    ending = ", cut off" if reply.finish_reason == "length" else ""
    seconds = time.perf_counter() - start
    typer.secho(f"{_label('')}({reply.usage.completion_tokens} tokens in {seconds:.1f} s{ending})", dim=True)
    return reply


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)


def _line(speaker: str, text: str) -> None:
    typer.echo(_label(speaker) + _indented(text))


def _label(speaker: str) -> str:
    return typer.style(f"{speaker:>9}  ", fg="cyan", reset=True) if speaker else " " * 11


def _indented(text: str) -> str:
    return printable(text).replace("\n", "\n" + _label(""))
