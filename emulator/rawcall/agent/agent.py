"""The agent's public face: one conversation, and blocking and async ways to add to it."""

import os
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

from rawcall.agent.events import Event, Result, format_event
from rawcall.agent.judge import Judge
from rawcall.agent.mcp_tools import with_distinct_names
from rawcall.agent.readers import Reader
from rawcall.agent.round import Round
from rawcall.agent.settings import AgentSettings, Approve, OnError, OnResult
from rawcall.agent.storage import ConversationFile
from rawcall.agent.threads import Relay, in_place, iterate
from rawcall.agent.transcript import Transcript
from rawcall.emulator import Emulator
from rawcall.errors import Cancelled, RequestError, ToolDefinitionError
from rawcall.output import OutputType
from rawcall.tools import Tool
from rawcall_parsers import Toolset
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message

Formatter = Callable[[Event], str | None]
Messages = Sequence[Message | Mapping[str, Any]]


class Agent:
    """Runs a model's calls until it has an answer, and keeps the conversation. docs/agent.md explains each option."""

    def __init__(
        self,
        emulator: Emulator,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        instructions: str | None = None,
        history: Messages = (),
        output: Any = None,
        judge: Judge | Emulator | None = None,
        tool_choice: str = "auto",
        parallel_tool_calls: bool = True,
        max_rounds: int = 10,
        max_retries: int = 2,
        repeat_limit: int = 2,
        tool_timeout: float | None = 60.0,
        max_result_chars: int | None = None,
        approve: Approve | None = None,
        ask_below: float | None = None,
        on_result: OnResult | None = None,
        on_error: OnError | None = None,
        temperature: float = 0.0,
        top_p: float = 1.0,
        seed: int | None = None,
        max_tokens: int | None = None,
    ) -> None:
        runnable = _runnable(tools)
        self._settings = AgentSettings(
            emulator=emulator,
            tools={tool.name: tool for tool in runnable},
            toolset=Toolset([tool.definition for tool in runnable]) if runnable else None,
            output=None if output is None else OutputType(output),
            judge=judge if judge is None or isinstance(judge, Judge) else Judge(judge),
            tool_choice=tool_choice,
            max_rounds=max_rounds,
            max_retries=max_retries,
            repeat_limit=repeat_limit,
            tool_timeout=tool_timeout,
            max_result_chars=max_result_chars,
            approve=approve,
            ask_below=ask_below,
            on_result=on_result,
            on_error=on_error,
            generation={
                "parallel_tool_calls": parallel_tool_calls,
                "temperature": temperature,
                "top_p": top_p,
                "seed": seed,
                "max_tokens": max_tokens,
            },
        )
        self._instructions = instructions
        self._lock = threading.Lock()
        self._reader: Reader | None = None  # of the latest round
        self._files: dict[str, ConversationFile] = {}
        self.history = history

    @property
    def emulator(self) -> Emulator:
        """Assign another to go on with the same conversation on it."""
        return self._settings.emulator

    @emulator.setter
    def emulator(self, emulator: Emulator) -> None:
        self._settings = replace(self._settings, emulator=emulator)

    @property
    def history(self) -> tuple[Message, ...]:
        """The conversation so far. Assign messages to replace it; `instructions` stay as its system message."""
        return self._transcript.history

    @history.setter
    def history(self, messages: Messages) -> None:
        read = read_messages(messages) if messages else ()
        if self._instructions:
            read = (Message("system", self._instructions), *(read[1:] if read and read[0].role == "system" else read))
        self._transcript = Transcript(read, None)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """What others have added since this agent last used the file is kept beside it, unless `overwrite` is set."""
        known = self._files.get(os.path.realpath(path))
        file = known or ConversationFile(Path(path).absolute())
        file.save(self.history, "keep" if known and not overwrite else "overwrite")
        self._files[os.path.realpath(path)] = file

    def load(self, path: str | PathLike[str]) -> None:
        """Replace the conversation with a saved one, or with a JSON list of OpenAI messages."""
        file = ConversationFile(Path(path).absolute())
        self.history = file.load()
        self._files[os.path.realpath(path)] = file

    def run(self, prompt: str | None = None) -> Result:
        """Answer `prompt`. Without one, go on from where the history ends."""
        return cast(Result, deque(self.stream(prompt), maxlen=1)[0])

    async def arun(self, prompt: str | None = None) -> Result:
        return cast(Result, [event async for event in self.astream(prompt)][-1])

    def stream(self, prompt: str | None = None) -> Generator[Event, None, None]:
        """Everything that happens in the round, and last its `Result`."""
        return iterate(partial(self._events, prompt, Reader()))

    def astream(self, prompt: str | None = None) -> AsyncGenerator[Event, None]:
        reader = Reader()
        return reader.holding(self._events(prompt, reader, in_place))

    def stream_text(self, prompt: str | None = None, formatter: Formatter = format_event) -> Generator[str, None, None]:
        """The round as text: what `formatter` makes of each event, unless that is None or empty."""
        with closing(self.stream(prompt)) as events:
            yield from filter(None, map(formatter, events))

    def astream_text(self, prompt: str | None = None, formatter: Formatter = format_event) -> AsyncGenerator[str, None]:
        async def texts() -> AsyncGenerator[str, None]:
            async with aclosing(self._events(prompt, reader, in_place)) as events:
                async for event in events:
                    if text := formatter(event):
                        yield text

        reader = Reader()
        return reader.holding(texts())

    async def _events(self, prompt: str | None, reader: Reader, relay: Relay) -> AsyncGenerator[Event, None]:
        if not isinstance(prompt, str | None):
            raise RequestError(f"a prompt is a string, not a {type(prompt).__name__}; messages go in agent.history")
        await relay(reader.arrive)
        with self._lock:
            if self._reader and not self._reader.gives_way_to(reader):
                raise RequestError("this agent is already answering; make one Agent for each conversation")
            self._reader = reader
            transcript = self._transcript = Transcript(self.history, prompt)
        try:
            async with aclosing(Round(self._settings, transcript, relay).events()) as events:
                while True:
                    with self._lock:
                        if self._transcript is not transcript:
                            raise Cancelled("the conversation has moved on since this stream was last read")
                        reader.is_waiting = True
                    event = await anext(events)
                    if isinstance(event, Result):
                        break
                    reader.is_waiting = False
                    yield event
        finally:
            reader.has_left = True
        yield event


def _runnable(tools: Iterable[Tool | Callable[..., Any]]) -> list[Tool]:
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise ToolDefinitionError(f"tools must be a list of functions, not {tools!r:.80}")
    given = list(tools)
    if any(isinstance(tool, Mapping) for tool in given):
        raise ToolDefinitionError("an agent cannot run a tool dict: give a function, or Tool(function, parameters=...)")
    return with_distinct_names(tool if isinstance(tool, Tool) else Tool(tool) for tool in given)
