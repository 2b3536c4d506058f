"""Save a conversation to a file, and load it back."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rawcall.errors import RequestError
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message

_VERSION = 1


def save_conversation(messages: Sequence[Message], path: Path) -> None:
    """Whatever happens, the file holds either all of the old conversation or all of the new."""
    document = {"version": _VERSION, "messages": [message.to_openai() for message in messages]}
    # Python's escape for a lone surrogate is also JSON's.
    data = json.dumps(document, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".rawcall-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise RequestError(f"cannot save the conversation to {path}: {error.strerror or error}") from error


def load_conversation(path: Path) -> tuple[Message, ...]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    except (RecursionError, ValueError) as error:
        raise RequestError(f"{path} is not JSON: {error}") from None
    if isinstance(document, dict):
        if (version := document.get("version", _VERSION)) != _VERSION:
            raise RequestError(f"{path} has format version {version!r:.20}; this rawcall reads version {_VERSION}")
        document = document.get("messages")
    if not isinstance(document, list):
        raise RequestError(f"{path} is neither a saved conversation nor a list of OpenAI messages")
    try:
        return read_messages(document) if document else ()
    except RequestError as error:
        raise RequestError(f"{path}: {error}") from None
