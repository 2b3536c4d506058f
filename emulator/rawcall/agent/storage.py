"""Save a conversation to a file, and load it back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rawcall.errors import RequestError
from rawcall.saving import update_file
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message

_VERSION = 1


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

    def save(self, messages: Sequence[Message], *, overwrite: bool = False) -> None:
        setup = {} if self.setup is None else {"setup": self.setup}
        document = {"version": _VERSION, **setup, "messages": [message.to_openai() for message in messages]}
        # Python's escape for a lone surrogate is also JSON's.
        data = json.dumps(document, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"

        def change(found: bytes | None) -> bytes:
            if found and not overwrite and found != self._seen and not self._is_start_of(found, messages):
                raise SaveConflictError(f"another program has written to {self.path}; saving there would lose its work")
            return data

        try:
            update_file(self.path, change)
        except OSError as error:
            raise RequestError(f"cannot save the conversation to {self.path}: {error.strerror or error}") from error
        self._seen = data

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
