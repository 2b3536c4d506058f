"""The folder for what is slow to make, and how files get into it whole or not at all."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("RAWCALL_CACHE") or user_cache_path("rawcall")).expanduser().absolute()


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid") and folder.stat().st_uid != os.getuid():
        raise OSError(f"{folder} is another user's")
    folder.chmod(0o700)


def build_once(target: Path, build: Callable[[Path], object]) -> Path:
    """Have `build` write the file unless it exists. Of several processes one builds, and the others wait."""
    from filelock import FileLock, Timeout  # of the `local` extra, which cache_folder does without

    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{target}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        announce(f"Waiting for another process that is writing {target}")
        lock.acquire()
    # One fixed name, so that what a killed process left behind is overwritten.
    partial = Path(f"{target}.partial")
    try:
        if not target.exists():
            build(partial)
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
        lock.release()
    return target


def announce(step: str) -> None:
    print(step, file=sys.stderr, flush=True)
