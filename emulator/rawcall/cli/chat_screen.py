"""What `rawcall chat` shows and asks. The model's prose goes to standard output, and all else to standard error."""

import json
import sys
import textwrap

import typer
from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.output import create_output

from rawcall.agent.events import Correction, Event, Result, ToolResult
from rawcall.cli.terminal import printable
from rawcall.reply import TextDelta
from rawcall_templates.messages import Message, ToolCall

_RESULT_CHARS = 400
_EARLY_ENDS = {
    "length": "the reply reached its token limit",
    "max_rounds": "the rounds of calls ran out",
    "repeat": "the model began to repeat its calls",
    "tool_error": "a call kept failing",
}


def line_editor() -> PromptSession[str]:
    """On the terminal, even where standard input or output is a pipe."""
    return PromptSession(input=create_input(always_prefer_tty=True), output=create_output(always_prefer_tty=True))


class Screen:
    def __init__(self) -> None:
        self._in_line = False
        self._trusted: set[str] = set()

    def show(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._write(text)
            case Message(tool_calls=calls):
                self._end_line()
                for call in calls:
                    self.note(f"→ {_spelled(call)}", "cyan")
            case ToolResult(text=text, status=status):
                shown = text if len(text) <= _RESULT_CHARS else text[:_RESULT_CHARS] + "…"
                self.note("← " + textwrap.indent(shown, "  ").lstrip(), "green" if status == "ok" else "red")
            case Correction(text):
                self.note(f"(corrected: {' '.join(text.split())})")
            case Result(stop_reason="tool", text=text):
                self._write(text)
                self._end_line()
            case Result(stop_reason=reason) if reason in _EARLY_ENDS:
                self.note(f"({_EARLY_ENDS[reason]})")

    def note(self, text: str, colour: str | None = None) -> None:
        self._end_line()
        typer.secho(printable(text), fg=colour, dim=colour is None, err=True)

    def approve(self, call: ToolCall) -> bool:
        if call.name in self._trusted:
            return True
        if not (sys.stdin.isatty() or sys.stderr.isatty()):
            self.note(f"({call.name} was not run: there is no terminal to ask on; --yes runs tools without asking)")
            return False
        try:
            answer = line_editor().prompt(printable(f"Run {_spelled(call)}? [y/N/always] ")).strip().lower()
        except EOFError:
            return False
        if answer in ("a", "always"):
            self._trusted.add(call.name)
        return answer in ("y", "yes", "a", "always")

    def _write(self, text: str) -> None:
        if text := printable(text):
            typer.echo(text, nl=False)
            self._in_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._in_line:
            self._write("\n")


def _spelled(call: ToolCall) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    # Escaped rather than dropped: whoever approves a call has to see all of it.
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in f"{call.name}({arguments})")
