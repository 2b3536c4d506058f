"""The conversation behind `rawcall chat`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rawcall.agent.agent import Agent
from rawcall.cli.chat_screen import Screen, line_editor
from rawcall.errors import RawcallError
from rawcall.tools import Tool

_HELP = "/tools lists the tools, /save FILE saves, /exit or Ctrl-D leaves. Ctrl-C stops a reply."


@dataclass
class ChatSession:
    agent: Agent
    tools: Sequence[Tool]
    screen: Screen
    file: Path | None  # written after every reply

    def answer(self, question: str) -> None:
        try:
            with closing(self.agent.stream(question)) as events:
                for event in events:
                    self.screen.show(event)
        finally:
            if self.file:
                self.agent.save(self.file)

    def converse(self) -> None:
        editor = line_editor()
        asked = [message.text for message in self.agent.history if message.role == "user"]
        for question in asked:
            editor.history.append_string(question)
        if asked:
            self.screen.note(f"Resumed after: {asked[-1][:200]}")
        self.screen.note(_HELP)
        while True:
            try:
                line = editor.prompt("> ").strip()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if line in ("/exit", "/quit"):
                return
            try:
                self._obey(line)
            except KeyboardInterrupt:
                self.screen.note("(stopped)")
            except RawcallError as error:
                self.screen.note(f"rawcall: {error}", "red")

    def _obey(self, line: str) -> None:
        match line.split(maxsplit=1):
            case []:
                pass
            case ["/tools"]:
                self.screen.note("\n".join(f"{tool.name}: {tool.description}" for tool in self.tools) or "No tools.")
            case ["/save", name]:
                file = Path(name).expanduser()
                check_free(file, self.file)
                self.agent.save(file)
                self.file = file
                self.screen.note(f"Saved to {file}, and again after every reply.")
            case [word] if word.startswith("/") and word[1:].isalpha():
                self.screen.note(_HELP)
            case _:
                self.answer(line)


def check_free(file: Path, own: Path | None) -> None:
    """A conversation may be written over its own file, and over no other."""
    if file.exists() and not (own and file.resolve() == own.resolve()):
        raise RawcallError(f"{file} already exists: choose another name, or go on from it with --resume")
    if not file.parent.is_dir():
        raise RawcallError(f"cannot save to {file}: there is no folder {file.parent}")
