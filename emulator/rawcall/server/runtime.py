"""Settings of the interpreter and the allocator for a process that serves for weeks."""

import ctypes
import gc
import platform
import sys

_SWITCH_SECONDS = 0.001
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # glibc's malloc.h
_MEBIBYTE = 1024 * 1024


def tune_runtime() -> None:
    # After each system call the event loop waits this long for each busy thread. Python's default is 5 ms.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A full collection stops every thread, and need not look at the modules and the model again.
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        # By default, each of many heaps keeps the room of the largest body that one of its threads has handled.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 2)
        mallopt(_M_MMAP_THRESHOLD, _MEBIBYTE)
        mallopt(_M_TRIM_THRESHOLD, 8 * _MEBIBYTE)
