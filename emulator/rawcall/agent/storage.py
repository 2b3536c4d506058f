"""Save a conversation to a file, and load it back."""

import json
import logging
import os
import stat
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, Literal

from rawcall.errors import RequestError
from rawcall.saving import update_file, write_new
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message

_VERSION = 1

_log = logging.getLogger(__name__)


class SaveConflictError(RequestError):
    """Saving would lose what another program has written to the file."""


class ConversationFile:
    """It remembers what it last read or wrote, and so notices when another program has added to the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.setup: Any = None  # what `rawcall chat` notes of its model and tools
        self._seen: bytes | None = None

    def load(self) -> tuple[Message, ...]:
        try:
            data = self.path.read_bytes()
        except OSError as error:
            raise RequestError(f"cannot read {self.path}: {error.strerror}") from None
        messages, self.setup = self._read(data)
        self._seen = data
        return messages

    def save(self, messages: Sequence[Message], theirs: Literal["refuse", "keep", "overwrite"] = "refuse") -> None:
        """`theirs` says what becomes of another program's work in the file. It is kept in a copy beside it."""
        setup = {} if self.setup is None else {"setup": self.setup}
        document = {"version": _VERSION, **setup, "messages": [message.to_openai() for message in messages]}
        # Python's escape for a lone surrogate is also JSON's.
        data = json.dumps(document, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"

        def change(found: bytes | None) -> bytes:
            if found and theirs != "overwrite" and found != self._seen and not self._is_start_of(found, messages):
                if theirs == "refuse":
                    raise SaveConflictError(f"another program has written to {self.path}")
                write_new(copy := self.free_name_beside(), found, stat.S_IMODE(self.path.stat().st_mode))
                _log.warning("another program had written to %s; its version is now in %s", self.path, copy)
            return data

        try:
            update_file(self.path, change)
        except OSError as error:
            raise RequestError(f"cannot save the conversation to {self.path}: {error.strerror or error}") from error
        self._seen = data

    def free_name_beside(self) -> Path:
        names = (self.path.with_stem(f"{self.path.stem}-{number}") for number in count(2))
        return next(name for name in names if not os.path.lexists(name))

    def _is_start_of(self, data: bytes, messages: Sequence[Message]) -> bool:
        try:
            found, _ = self._read(data)
        except RequestError:
            return False
        return [each.to_openai() for each in found] == [each.to_openai() for each in messages[: len(found)]]

    def _read(self, data: bytes) -> tuple[tuple[Message, ...], Any]:
        path, setup = self.path, None
        try:
            document = json.loads(data)
        except (RecursionError, ValueError) as error:
            raise RequestError(f"{path} is not JSON: {error}") from None
        if isinstance(document, dict):
            if (version := document.get("version", _VERSION)) != _VERSION:
                raise RequestError(f"{path} has format version {version!r:.20}; this rawcall reads version {_VERSION}")
            setup = document.get("setup")
            document = document.get("messages")
        if not isinstance(document, list):
            raise RequestError(f"{path} is neither a saved conversation nor a list of OpenAI messages")
        try:
            return (read_messages(document) if document else ()), setup
        except RequestError as error:
            raise RequestError(f"{path}: {error}") from None
