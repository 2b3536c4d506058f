"""The file in which `rawcall chat` keeps its conversation, with a note of the model and tools that it had."""

import os
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rawcall.agent.mcp import without_secrets
from rawcall.agent.storage import ConversationFile, SaveConflictError
from rawcall.cli.options import ModelOptions
from rawcall.errors import RawcallError
from rawcall.saving import check_writable
from rawcall_templates.messages import Message


class Setup(BaseModel):
    """Anyone may have written the file, so nothing in it is run, downloaded or connected to."""

    model: str | None = None  # None is the default model
    template: str | None = None
    dialect: str | None = None
    tools: dict[str, list[str]] = {}  # their names, by the option that gave them

    @classmethod
    def of(cls, options: ModelOptions, tools: dict[str, list[str]]) -> "Setup":
        return cls(
            model=_lasting(options.model), template=_lasting(options.template), dialect=options.dialect, tools=tools
        )


def tool_option(flag: str, value: str | Path) -> str:
    return shlex.join([flag, os.path.abspath(value) if isinstance(value, Path) else value])


def _lasting(name: str | None) -> str | None:
    """A name that means the same from any folder, and holds no key."""
    return name and (os.path.abspath(name) if os.path.exists(name) else without_secrets(name))


class ChatFile:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._file: ConversationFile | None = None
        self._earlier: Setup | None = None
        self._setup = Setup()

    def resume(self, path: Path) -> tuple[Message, ...]:
        self._file = ConversationFile(path)
        history = self._file.load()
        try:
            self._earlier = Setup.model_validate(self._file.setup)
        except ValidationError:
            self._warn(f"{path} does not say which model it was written with.")
        return history

    def choose(self, path: Path) -> None:
        """Save to `path` from now on. A conversation may be written over its own file, and over no other."""
        check_writable(path)
        if self._file and os.path.realpath(path) == os.path.realpath(self._file.path):
            return
        if path.exists():
            raise RawcallError(f"{path} already exists: choose another name, or go on from it with --resume")
        self._file = ConversationFile(path)

    def restore_model(self, options: ModelOptions) -> ModelOptions:
        """The saved model, where none is given and it is a file here. Any other difference gets a warning."""
        earlier = self._earlier
        if earlier is None:
            return options
        if options.model is None and not options.engine and earlier.model and os.path.exists(earlier.model):
            self._warn(f"Going on with the conversation's model, {earlier.model}.")
            options = replace(options, model=earlier.model)
        if _lasting(options.model) != earlier.model:
            before, now = (name or "the default model" for name in (earlier.model, _lasting(options.model)))
            self._warn(f"This conversation was held with {before}, and goes on with {now}.")
            return options
        return replace(
            options, template=options.template or earlier.template, dialect=options.dialect or earlier.dialect
        )

    def describe(self, setup: Setup, history: Sequence[Message], offered: Collection[str]) -> None:
        """Note the present set-up, and warn of the tools that the conversation has lost."""
        lost = {
            option: missing
            for option, names in (self._earlier.tools if self._earlier else {}).items()
            if (missing := [name for name in names if name not in offered])
        }
        for option, names in lost.items():
            self._warn(
                f"This conversation had tools that are not offered now: {', '.join(names)}. They came from {option}"
            )
        explained = {*offered, *(name for names in lost.values() for name in names)}
        if called := sorted({call.name for message in history for call in message.tool_calls} - explained):
            self._warn(f"This conversation called tools that are not offered now: {', '.join(called)}.")
        self._setup = setup.model_copy(update={"tools": lost | setup.tools})

    def save(self, history: Sequence[Message], *, even_if_empty: bool = False) -> None:
        """Where another chat has saved to the file meanwhile, this one moves to a file beside it."""
        if self._file is None or not (even_if_empty or any(message.role != "system" for message in history)):
            return
        first = self._file
        while True:
            self._file.setup = self._setup.model_dump()
            try:
                self._file.save(history)
                break
            except SaveConflictError:
                self._file = ConversationFile(first.free_name_beside())
        if self._file is not first:
            self._warn(f"Another program has written to {first.path}, so this chat is now in {self._file.path}.")
