"""The conversation behind `rawcall chat`."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rawcall.agent.agent import Agent
from rawcall.agent.events import ToolResult
from rawcall.cli.chat_corrections import Corrections
from rawcall.cli.chat_file import ChatFile
from rawcall.cli.chat_screen import Screen, line_editor
from rawcall.errors import RawcallError
from rawcall.tools import Tool

_HELP = (
    "/tools lists the tools, /correct CALL teaches the right call, /save FILE saves, /exit or Ctrl-D leaves."
    " Ctrl-C stops a reply."
)


@dataclass
class ChatSession:
    agent: Agent
    tools: Sequence[Tool]
    screen: Screen
    file: ChatFile
    examples: Path | None

    def answer(self, question: str) -> None:
        before = self.agent.history
        try:
            with closing(self.agent.stream(question)) as events:
                for event in events:
                    if isinstance(event, ToolResult):  # what a tool has done must outlast even a kill
                        self.file.save(self.agent.history)
                    self.screen.show(event)
        finally:
            if self.agent.history != before:
                self.file.save(self.agent.history)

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
                self.obey(line)
            except KeyboardInterrupt:
                self.screen.note("(stopped)")
            except RawcallError as error:
                self.screen.note(f"rawcall: {error}", "red")

    def obey(self, line: str) -> None:
        match line.split(maxsplit=1):
            case []:
                pass
            case ["/tools"]:
                self.screen.note("\n".join(f"{tool.name}: {tool.description}" for tool in self.tools) or "No tools.")
            case ["/save", name]:
                self.file.choose(Path(os.path.expanduser(name)))
                self.file.save(self.agent.history, even_if_empty=True)
                self.screen.note(f"Saved to {name}, and again after every reply.")
            case ["/correct", *written]:
                if self.examples is None:
                    raise RawcallError("corrections are kept in a file: start chat with --examples FILE")
                request = Corrections(self.examples, self.tools).add(self.agent, "".join(written))
                self.screen.note(f'Added to {self.examples}, for "{request[:200]}". Nothing was run or undone.')
            case [word] if word.startswith("/") and word[1:].isalpha():
                self.screen.note(_HELP)
            case _:
                self.answer(line)


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Make SIGTERM and a closed terminal unwind the program, so that it saves and ends its MCP servers."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, leave))
        yield
