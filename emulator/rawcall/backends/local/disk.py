"""The states of long prompts, kept in files so that they are not read again after a restart.

It is only a cache: whatever goes wrong with it is a miss, and never fails a turn.
"""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO, TypeVar

from rawcall.backends.local.free_memory import free_ram
from rawcall.backends.local.prefixes import WORTH_SAVING, Outline, Snapshot, TokenArray
from rawcall.backends.local.state_files import read_outline, read_snapshot, write_snapshot
from rawcall.models.cache import make_private_folder

T = TypeVar("T")

_WORTH_A_FILE = 64  # tokens that it must save, to be written or read
_LOADED_PER_TOKEN_SAVED = 32  # at most; loading a token's state is far quicker than reading the token
_ALWAYS_WORTH_WRITING = 1024  # new tokens, unless they are under a quarter of the old ones
_MOST_FILES = 256
_MOST_WAITING = 2**28  # bytes of snapshots that are queued behind a slow disk
_LEFT_FREE = 2**30  # on the disk
_WHOLE, _PARTIAL = ".state", ".partial"
_log = logging.getLogger("rawcall.prompt_cache")


class DiskCache:
    """One folder serves every model and process. `capacity` bounds it all; the least recently used files go first."""

    def __init__(self, folder: Path, key: str, capacity: int, context_size: int) -> None:
        self._folder = folder
        self._key = sha256(os.fsencode(key)).hexdigest()[:24]
        self._capacity = capacity
        self._context_size = context_size
        self._outlines: dict[str, Outline] = {}  # by file name
        self._writers: dict[threading.Thread, tuple[Outline, int]] = {}
        self._usable = self._writable = True
        try:
            make_private_folder(self._folder)
            self._make_room(0)
        except OSError as error:
            self._usable = False
            self._stop_writing(error)

    def outlines(self) -> dict[str, Outline]:
        """Listed anew each time, since other processes add and remove files."""
        try:
            names = os.listdir(self._folder) if self._usable else []
        except OSError:
            names = []
        ours = (name for name in names if name.startswith(self._key) and name.endswith(_WHOLE))
        found = {name: self._outlines.get(name) or self._read(name, read_outline) for name in ours}
        self._outlines = {name: outline for name, outline in found.items() if outline}
        return self._outlines

    def load(self, prompt: TokenArray, known: int) -> Snapshot | None:
        """The snapshot that saves most of the prompt, if that is well above the `known` tokens."""
        if len(prompt) - known <= _WORTH_A_FILE:
            return None
        gains = {name: gain for name, it in self.outlines().items() if (gain := self._gain(it, prompt, known))}
        for name in sorted(gains, key=gains.__getitem__, reverse=True):
            with suppress(OSError):
                if (self._folder / name).stat().st_size < free_ram() and (snapshot := self._read(name, read_snapshot)):
                    os.utime(self._folder / name)
                    return snapshot
        return None

    def remove(self, snapshot: Snapshot) -> None:
        with suppress(OSError):
            self._path_of(snapshot).unlink()

    def wants(self, prompt: TokenArray) -> bool:
        """Whether enough of it is in no file. The more there is, the more it takes, so few turns write one."""
        if not self._writable or len(prompt) <= _WORTH_A_FILE:
            return False
        coming = [outline for outline, _ in self._waiting()]
        kept = max((self._gain(outline, prompt, 0) for outline in (*coming, *self.outlines().values())), default=0)
        return len(prompt) - kept >= max(_WORTH_A_FILE, min(kept, _ALWAYS_WORTH_WRITING), kept // 4)

    def holds(self, tokens: TokenArray) -> bool:
        """All but a few of them, as far as the latest listing shows."""
        gains = (self._gain(outline, tokens, 0) for outline in self._outlines.values())
        return any(gain and len(tokens) - gain < _WORTH_A_FILE for gain in gains)

    def has_room_for(self, size: int) -> bool:
        waiting = sum(size for _, size in self._waiting())
        return size < min(self._capacity, free_ram() // 2) and waiting < _MOST_WAITING

    def save(self, snapshot: Snapshot) -> None:
        """Returns at once. The writer is no daemon, so a program that ends waits for it."""
        outdated = [
            name
            for name, outline in self._outlines.items()
            if len(outline.tokens) - snapshot.outline.saves(outline.tokens) < WORTH_SAVING
        ]
        before = [*self._writers][-1:]
        writer = threading.Thread(target=self._write, args=(snapshot, outdated, before), daemon=False)
        with suppress(RuntimeError):  # no thread can be started, as when the interpreter is shutting down
            writer.start()
            self._writers[writer] = (snapshot.outline, snapshot.bytes)

    def wait(self) -> None:
        for writer in [*self._writers]:
            writer.join()

    def _gain(self, outline: Outline, prompt: TokenArray, known: int) -> int:
        """The tokens that loading it would save, or 0 where it cannot be loaded or is not worth it."""
        gain = outline.saves(prompt) - known
        worth = gain >= _WORTH_A_FILE and len(outline.tokens) <= min(self._context_size, gain * _LOADED_PER_TOKEN_SAVED)
        return gain if worth else 0

    def _waiting(self) -> list[tuple[Outline, int]]:
        self._writers = {writer: work for writer, work in self._writers.items() if writer.is_alive()}
        return list(self._writers.values())

    def _read(self, name: str, read: Callable[[BinaryIO, str], T]) -> T | None:
        path = self._folder / name
        with suppress(OSError):
            try:
                with path.open("rb") as file:
                    return read(file, self._key)
            except ValueError as error:
                _log.info("%s is removed: %.200s", path, error)
                self._outlines.pop(name, None)
                path.unlink()
        return None

    def _write(self, snapshot: Snapshot, outdated: list[str], before: list[threading.Thread]) -> None:
        for writer in before:
            writer.join()
        try:
            make_private_folder(self._folder)  # the user may have deleted it
            if shutil.disk_usage(self._folder).free < snapshot.bytes + _LEFT_FREE:
                raise OSError("the disk is nearly full")
            self._make_room(snapshot.bytes, outdated)
            handle, partial = tempfile.mkstemp(_PARTIAL, dir=self._folder)  # with mode 600
            try:
                with open(handle, "wb") as file:
                    write_snapshot(file, self._key, snapshot)
                with suppress(FileNotFoundError):  # another process needed the room
                    os.replace(partial, self._path_of(snapshot))
            finally:
                Path(partial).unlink(missing_ok=True)
            self._make_room(0)  # for the header, and for what others wrote meanwhile
        except OSError as error:
            self._stop_writing(error)

    def _path_of(self, snapshot: Snapshot) -> Path:
        return self._folder / f"{self._key}-{sha256(snapshot.outline.tokens.tobytes()).hexdigest()[:24]}{_WHOLE}"

    def _make_room(self, size: int, outdated: Sequence[str] = ()) -> None:
        """Partial files count too, so that those of a killed process go in their turn."""
        files = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if path.name in outdated:
                    path.unlink()
                elif path.suffix in (_WHOLE, _PARTIAL):
                    files.append((path.stat(), path))
        for count, (status, path) in enumerate(sorted(files, key=lambda file: -file[0].st_mtime_ns)):
            size += status.st_size
            if size > self._capacity or count >= _MOST_FILES:
                path.unlink(missing_ok=True)

    def _stop_writing(self, error: OSError) -> None:
        if self._writable:
            _log.warning("Prompts are not being cached in %s: %s", self._folder, error.strerror or error)
        self._writable = False
