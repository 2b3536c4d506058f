"""Starts llama.cpp with its log kept off stderr, and turns its failures into errors."""

import ctypes
import logging
from collections import deque

import llama_cpp

from rawcall.errors import ModelError

_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR
_SOFT_PAUSE = 1  # omp_pause_soft
LOADED_LIBRARY = llama_cpp.llama_cpp._lib  # but for Windows, it also finds the functions of what it is linked to
_log = logging.getLogger("rawcall.llama_cpp")
_recent_errors: deque[str] = deque(maxlen=8)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _on_log(level: int, text: bytes, _: object) -> None:
    line = text.decode(errors="replace").strip()
    _log.debug("%s", line)
    if level == _ERROR_LEVEL:
        _recent_errors.append(line)


def start_library() -> None:
    """Call this before each piece of work that may end in `native_error`."""
    llama_cpp.llama_log_set(_on_log, ctypes.c_void_p(0))
    llama_cpp.llama_backend_init()
    _recent_errors.clear()


def dismiss_threads() -> None:
    """Call this after each batch, in the thread that ran it.

    OpenMP keeps a team of threads for each caller. Once it has more threads than there are CPUs, idle or not, they go
    to sleep at every layer, and a turn in another thread takes twice as long.
    """
    if pause := getattr(LOADED_LIBRARY, "omp_pause_resource_all", None):  # not every build uses OpenMP
        pause(_SOFT_PAUSE)


def native_error(what: str) -> ModelError:
    """An error with the first cause that llama.cpp has logged."""
    cause = " ".join(_recent_errors[0].split(": ", 1)[-1].split()) if _recent_errors else "llama.cpp gave no reason"
    _recent_errors.clear()
    return ModelError(f"{what}: {cause}")
