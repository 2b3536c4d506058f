"""The default number of threads, on made-up machines."""

import subprocess

import pytest

from rawcall.backends.local.cores import usable_cores

PAIRED = {cpu: f"{cpu % 8},{cpu % 8 + 8}" for cpu in range(16)}
HYBRID = {cpu: f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}" if cpu < 12 else f"{cpu}" for cpu in range(20)}


@pytest.mark.parametrize(
    ("siblings", "performance", "allowed", "quota", "cores"),
    [
        (PAIRED, None, range(16), None, 8),
        (PAIRED, None, [0, 8, 9], None, 2),
        (PAIRED, None, range(16), 3, 3),
        (PAIRED, None, range(16), 12, 8),
        (HYBRID, "0-11", range(20), None, 6),
        (HYBRID, "0-11", range(12, 16), None, 4),
        ({0: ""}, "", range(6), None, 6),
    ],
)
def test_linux_gets_its_fast_physical_cores(tmp_path, monkeypatch, siblings, performance, allowed, quota, cores):
    files = {f"system/cpu/cpu{cpu}/topology/thread_siblings_list": text for cpu, text in siblings.items()}
    files |= {"cpu_core/cpus": performance, "cpu.max": quota and f"{quota}00000 100000"}
    for name, text in files.items():
        if text is not None:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: allowed, raising=False)
    assert usable_cores(tmp_path, tmp_path) == cores


@pytest.mark.parametrize(
    ("platform", "known", "cores"),
    [
        ("darwin", {"hw.perflevel0.physicalcpu": b"4\n", "hw.physicalcpu": b"10\n"}, 4),
        ("darwin", {"hw.physicalcpu": b"10\n"}, 10),
        ("darwin", {}, 6),
        ("win32", {}, 6),
    ],
)
def test_other_systems_are_asked_or_guessed(tmp_path, monkeypatch, platform, known, cores):
    def sysctl(command, **_):
        if command[-1] not in known:
            raise subprocess.CalledProcessError(1, command)
        return known[command[-1]]

    monkeypatch.delattr("os.sched_getaffinity", raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 12)
    monkeypatch.setattr("sys.platform", platform)
    monkeypatch.setattr("subprocess.check_output", sysctl)
    assert usable_cores(tmp_path) == cores
