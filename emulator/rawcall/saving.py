"""Write a file so that it holds either all of its old content or all of its new, whatever happens meanwhile."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from rawcall.errors import RequestError

_LOCK_SECONDS = 5


def replace_file(path: Path, data: bytes) -> None:
    """Raises `OSError`. A link stays a link, and the file keeps its permissions."""
    if path.exists() and not path.is_file():  # a device or a pipe, which cannot be replaced
        path.write_bytes(data)
    else:
        update_file(path, lambda _: data)


def update_file(path: Path, change: Callable[[bytes | None], bytes]) -> None:
    """Replace the content, which is None for a new file, with `change(content)`. No other update comes between."""
    target = Path(os.path.realpath(path))
    # Always the same name, so that the next save removes a draft that a killed process has left.
    draft = target.with_name(f".rawcall-{sha256(os.fsencode(target.name)).hexdigest()[:16]}")
    with _locked(target.parent):
        exists = target.exists()
        if exists and not target.is_file():
            raise OSError("it is not a regular file")
        data = change(target.read_bytes() if exists else None)
        try:
            draft.unlink(missing_ok=True)
            write_new(draft, data, target.stat().st_mode & 0o777 if exists else 0o666)
            if exists:
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Refuse a name that cannot be written, before the work whose result would go there."""
    try:
        if path.is_dir():
            raise RequestError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise RequestError(f"cannot write {path}: there is no folder {path.parent}")
    except OSError as error:
        raise RequestError(f"cannot write {path}: {error.strerror}") from None


def write_new(path: Path, data: bytes, mode: int) -> None:
    """Raises `OSError`, also if the name is taken."""
    if sys.platform == "linux":
        # The file gets its name only when it is whole, so a kill while it is written leaves nothing behind.
        # Not every file system can do that, and any other fault comes up again below.
        with suppress(OSError), open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, mode), "wb") as file:
            _write_through(file, data)
            # Only with a `src_dir_fd` does Python follow the link. An absolute path ignores its value.
            os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
            return
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        _write_through(file, data)


def _write_through(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Locks the folder itself, which leaves no lock file. Windows and some network drives go without."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                handle = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, handle)
                deadline = time.monotonic() + _LOCK_SECONDS  # a longer hold is another program's
                while time.monotonic() < deadline:
                    with suppress(BlockingIOError):
                        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.005)
        yield
