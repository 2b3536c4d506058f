"""How many threads are worth running: one for each fast physical core that this process may use."""

import os
import subprocess
import sys
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_DEVICES = Path("/sys/devices")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # cgroup v2, then v1
_APPLE_COUNTS = ("hw.perflevel0.physicalcpu", "hw.physicalcpu")  # the performance cores, then all
_FEW_CPUS = 4


def usable_cores(cgroup: Path = _CGROUP, devices: Path = _DEVICES) -> int:
    """Threads wait for each other at every layer, so one that is throttled or on a slow core holds up the rest."""
    cores = _fast_cores(devices)
    for names in _QUOTA_FILES:
        try:
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
        except (OSError, ValueError):  # no such file, or "max"
            continue
        if quota > 0:
            cores = min(cores, max(1, quota // period))
    return cores


def _fast_cores(devices: Path) -> int:
    if hasattr(os, "sched_getaffinity"):
        return _linux_cores(set(os.sched_getaffinity(0)), devices)
    if sys.platform == "darwin" and (cores := _apple_cores()):
        return cores
    cpus = os.cpu_count() or 1
    return cpus if cpus <= _FEW_CPUS else cpus // 2  # a guess: most larger chips run two threads on a core


def _linux_cores(allowed: set[int], devices: Path) -> int:
    fast = (allowed & _cpu_list(devices / "cpu_core/cpus")) or allowed  # only Intel's hybrid chips have this file
    siblings = (_cpu_list(devices / f"system/cpu/cpu{cpu}/topology/thread_siblings_list") or {cpu} for cpu in fast)
    return len(set(map(min, siblings)))


def _cpu_list(path: Path) -> set[int]:
    """Linux writes such a list as `0-3,8`."""
    try:
        spans = [[int(end) for end in span.split("-")] for span in path.read_text().split(",")]
    except (OSError, ValueError):
        return set()
    return {cpu for span in spans for cpu in range(span[0], span[-1] + 1)}


def _apple_cores() -> int:
    for name in _APPLE_COUNTS:
        try:
            return int(subprocess.check_output(["/usr/sbin/sysctl", "-n", name], stderr=subprocess.DEVNULL))
        except (OSError, ValueError, subprocess.CalledProcessError):
            continue
    return 0
