"""What `rawcall chat` shows and asks. The model's prose goes to standard output, and all else to standard error."""

import json
import sys
import textwrap
from collections.abc import Iterable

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
    def __init__(self, trusted: Iterable[str] = ()) -> None:
        self.always_asked: set[str] = set()  # the tools that are marked as needing approval
        self.trusted = set(trusted)
        self._in_line = False

    def show(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._write(text)
            case Message(tool_calls=calls):
                self._end_line()
                for call in calls:
                    self.note(f"→ {spell_call(call)}{_how_sure(call)}", "cyan")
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

    def warn(self, text: str) -> None:
        self.note(text, "yellow")

    def approve(self, call: ToolCall) -> bool:
        if call.name in self.trusted:
            return True
        is_marked = call.name in self.always_asked
        if not (sys.stdin.isatty() or sys.stderr.isatty()):
            remedy = f"--trust {call.name} runs it without asking"
            remedy += "" if is_marked else ", and --yes without --ask-below runs every unmarked tool"
            self.note(f"({call.name} was not run: there is no terminal to ask on; {remedy})")
            return False
        choices = "It always needs approval. [y/N]" if is_marked else "[y/N/always]"
        try:
            answer = line_editor().prompt(printable(f"Run {spell_call(call)}{_how_sure(call)}? {choices} "))
        except EOFError:
            return False
        answer = answer.strip().lower()
        if answer in ("a", "always") and not is_marked:
            self.trusted.add(call.name)
        return answer in ("y", "yes", "a", "always")

    def _write(self, text: str) -> None:
        if text := printable(text):
            typer.echo(text, nl=False)
            self._in_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._in_line:
            self._write("\n")


def _how_sure(call: ToolCall) -> str:
    return "" if call.confidence is None else f" (confidence {call.confidence:.2f})"


def spell_call(call: ToolCall) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    # Escaped rather than dropped: whoever approves a call has to see all of it.
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in f"{call.name}({arguments})")
