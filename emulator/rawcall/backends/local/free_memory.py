"""How many bytes this process can still take, of the machine's memory and of its graphics cards'."""

import ctypes
import importlib
from pathlib import Path, PurePosixPath

import psutil  # type: ignore[import-untyped]

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# By the controller's name, which is empty in cgroup v2: the limit's file, and the line for what cannot be reclaimed.
_LIMITS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}
_GPU_KINDS = (1, 2)  # GGML_BACKEND_DEVICE_TYPE_GPU and _IGPU


def free_ram(cgroup: Path = _CGROUP, membership: Path = _MEMBERSHIP) -> int:
    """Within the limits of the process's control group and of those above it. Cached files count as free."""
    free = int(psutil.virtual_memory().available)
    try:
        lines = membership.read_text().splitlines()
    except OSError:  # not Linux
        return free
    for _, controller, group in (line.split(":", 2) for line in lines):
        if controller not in _LIMITS:
            continue
        limit_file, used_line = _LIMITS[controller]
        own = PurePosixPath(group.lstrip("/"))
        for folder in (cgroup / controller / part for part in (own, *own.parents)):
            try:
                limit = int((folder / limit_file).read_text())
                used = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                free = min(free, limit - int(used.get(used_line, 0)))
            except (OSError, ValueError):  # no such group in this container, or "max"
                continue
    return max(free, 0)


def free_on_devices(kinds: tuple[int, ...] = _GPU_KINDS) -> int | None:
    """None where there is no such device, or the library does not tell."""
    try:
        ggml = importlib.import_module("llama_cpp._ggml").libggml
        ggml.ggml_backend_dev_count.restype, ggml.ggml_backend_dev_get.restype = ctypes.c_size_t, ctypes.c_void_p
        amounts = []
        for index in range(ggml.ggml_backend_dev_count()):
            device = ctypes.c_void_p(ggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
            if ggml.ggml_backend_dev_type(device) in kinds:
                free, total = ctypes.c_size_t(), ctypes.c_size_t()
                ggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
                amounts.append(free.value)
    except (ImportError, AttributeError):
        return None
    return sum(amounts) if amounts else None
