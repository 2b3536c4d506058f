"""Prompts are kept on disk across restarts, and whatever is wrong with a file only makes it a miss."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rawcall import Emulator, RequestError
from rawcall.backends.local import disk
from rawcall.backends.local.state_files import read_snapshot, write_snapshot
from rawcall.backends.protocol import Scoring

from .readings import read, text

SYSTEM = text(500, 0)
FIRST, SECOND = SYSTEM + "A" + text(30, 1), SYSTEM + "B" + text(30, 2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RAWCALL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(disk, "_LEFT_FREE", 0)
    return tmp_path / "cache" / "prompts"


@pytest.fixture
def run(tiny):
    """One life of a process: it loads the model, reads the prompts and ends. Gives the last reading."""

    def run(*prompts, kind="plain", **options):
        backend = tiny(kind, **{"prompt_cache_gb": 1} | options)
        readings = [read(backend, prompt) for prompt in prompts]
        backend.close()
        return readings[-1]

    return run


@pytest.mark.parametrize("kind", ["plain", "windowed", "hybrid", "recurrent"])
def test_a_prefix_is_not_read_again_after_a_restart(run, kind):
    run(FIRST, kind=kind)
    warm = run(SECOND, kind=kind, context_size=1024)
    assert warm.evaluated <= 48
    assert warm.agrees_with(run(SECOND, kind=kind, reuse=False))


def test_every_prefix_that_alternatives_were_scored_after_is_kept(tiny):
    def life(ending):
        backend = tiny("plain", prompt_cache_gb=1)
        before = backend.tokens_read
        scores = [backend.score(Scoring(text(200, seed) + ending, ["yes", "no"])) for seed in range(3)]
        backend.close()
        return backend.tokens_read - before, sum(scores, [])

    (cold, scores), (warm, again), (other, _) = life("A"), life("A"), life("B")
    assert (cold, warm, other) == (3 * (201 + 3), 3 * (1 + 3), 3 * (1 + 3))
    assert again == pytest.approx(scores, abs=0.01)


def test_a_hybrid_model_learns_where_its_prompts_part(run):
    for seed in (1, 2):
        run(SYSTEM[:200] + text(300, seed).upper(), kind="hybrid")
    assert run(SYSTEM[:200] + "?", kind="hybrid").evaluated == 1


def test_a_program_that_ends_without_closing_leaves_its_prompt(run, tiny_paths):
    program = "import sys, rawcall; list(rawcall.Emulator(sys.argv[1]).continue_text(sys.argv[2], max_tokens=1))"
    environment = {name: value for name, value in os.environ.items() if name != "RAWCALL_PROMPT_CACHE_GB"}
    subprocess.run([sys.executable, "-c", program, tiny_paths["plain"], FIRST], env=environment, check=True)
    assert run("<s>" + SECOND).evaluated == 31


DAMAGE = {
    "empty": lambda data: b"",
    "cut in the header": lambda data: data[:100],
    "cut in the state": lambda data: data[:-1000],
    "longer": lambda data: data + b"\0",
    "one bit of the state": lambda data: data[:-1000] + bytes([data[-1000] ^ 1]) + data[-999:],
    "the header": lambda data: data.replace(b'"earliest":0', b'"earliest":1'),
    "the header's length": lambda data: data[:16] + b"\xff" * 4 + data[20:],
    "a later version": lambda data: data.replace(b"state 1", b"state 2"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_a_miss_and_is_written_again(run, folder, damage):
    cold = run(FIRST)
    (path,) = folder.iterdir()
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert run(FIRST) == cold
    assert run(FIRST).evaluated == 1


def test_a_state_that_llama_cpp_refuses_is_a_miss(run, folder):
    cold = run(FIRST)
    (path,) = folder.iterdir()
    key = path.name.partition("-")[0]
    with path.open("r+b") as file:
        snapshot = read_snapshot(file, key)
        snapshot.state[:4] = 0
        file.seek(0)
        write_snapshot(file, key, snapshot)
    assert run(FIRST) == cold
    assert run(FIRST).evaluated == 1


def test_other_weights_settings_or_library_are_a_miss(run, write_tiny, tmp_path, monkeypatch):
    path = write_tiny(tmp_path / "model.gguf", "long_rope")
    run(FIRST, kind=path)
    assert run(FIRST, kind=path).evaluated == 1
    assert run(FIRST, kind=path, context_size=1024).evaluated == len(FIRST)  # its positions are encoded differently
    assert run(FIRST, kind=path, gpu_layers=0).evaluated == len(FIRST)
    write_tiny(path, "long_rope", seed=1)
    assert run(FIRST, kind=path).evaluated == len(FIRST)
    monkeypatch.setattr("llama_cpp.__version__", "9.9")
    assert run(FIRST, kind=path).evaluated == len(FIRST)


def test_a_state_that_is_longer_than_the_context_is_passed_over(run):
    run(FIRST)
    assert [run(SYSTEM[:200], context_size=256).evaluated for _ in range(2)] == [200, 1]


def test_the_folder_is_bounded_and_the_least_recently_used_goes(run, folder):
    prompts, room = [text(500, seed) for seed in range(3)], {"prompt_cache_gb": 300_000 / 10**9}  # for two
    for prompt in (prompts[0], prompts[1], prompts[0], prompts[2], text(1500, 3)):
        run(prompt, **room)
        assert 0 < sum(path.stat().st_size for path in folder.iterdir()) <= 300_000
    assert [run(prompts[at], **room).evaluated for at in (0, 2, 1)] == [1, 1, 500]


def test_what_a_killed_process_left_goes_in_its_turn_and_other_files_stay(run, folder):
    folder.mkdir(parents=True)
    for name in ("left.partial", "notes.txt"):
        (folder / name).write_bytes(bytes(250_000))
    run(FIRST, prompt_cache_gb=300_000 / 10**9)
    assert sorted(path.suffix for path in folder.iterdir()) == [".state", ".txt"]


def test_few_turns_write_and_none_waits_for_the_disk(tiny, folder, monkeypatch):
    lengths, disk_is_ready = [], threading.Event()

    def slow_write(file, key, snapshot):
        assert disk_is_ready.wait(30)
        lengths.append(len(snapshot.outline.tokens))
        write_snapshot(file, key, snapshot)

    monkeypatch.setattr(disk, "write_snapshot", slow_write)
    backend, prompt = tiny("plain", prompt_cache_gb=1), SYSTEM
    for turn in range(20):
        prompt += read(backend, prompt).reply + text(46, turn)
    disk_is_ready.set()
    backend.close()
    assert lengths == [500, 1000]


def test_a_longer_state_replaces_the_one_that_it_extends(run, folder):
    run(SYSTEM)
    run(SYSTEM * 3)
    assert len(list(folder.iterdir())) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes")
def test_only_the_user_can_read_it(run, folder):
    folder.mkdir(mode=0o755, parents=True)
    run(FIRST)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("fault", ["a file in its place", "another user's", "a full disk"])
def test_a_folder_that_cannot_be_used_is_one_warning(run, folder, monkeypatch, caplog, fault):
    folder.parent.mkdir()
    if fault == "a file in its place":
        folder.touch()
    elif fault == "another user's":
        monkeypatch.setattr("os.getuid", lambda: -2, raising=False)
    else:
        monkeypatch.setattr(disk, "_LEFT_FREE", 2**62)
    assert run(text(200, 5), FIRST).agrees_with(run(FIRST, reuse=False))
    assert [record.levelname for record in caplog.records] == ["WARNING"] and str(folder) in caplog.text
    assert not list(folder.parent.glob("*/*"))


def test_the_folder_may_be_deleted_at_any_time(tiny, run, folder):
    backend = tiny("plain", prompt_cache_gb=1)
    shutil.rmtree(folder)
    read(backend, FIRST)
    backend.close()
    assert run(FIRST).evaluated == 1


@pytest.mark.parametrize(("argument", "variable", "kept"), [(0, "", False), (None, "0", False), (1, "0", True)])
def test_it_can_be_switched_off(tiny_paths, folder, monkeypatch, argument, variable, kept):
    monkeypatch.setenv("RAWCALL_PROMPT_CACHE_GB", variable)
    with Emulator(tiny_paths["plain"], prompt_cache_gb=argument) as emulator:
        emulator.complete(SYSTEM, max_tokens=1)
    assert folder.exists() == kept


@pytest.mark.parametrize("size", [-1, "4", True, float("nan"), float("inf")])
def test_a_wrong_size_is_refused(tiny_paths, size):
    with pytest.raises(RequestError, match="prompt_cache_gb must be a number"):
        Emulator(tiny_paths["plain"], prompt_cache_gb=size)


def test_a_wrong_variable_is_named(tiny_paths, monkeypatch):
    monkeypatch.setenv("RAWCALL_PROMPT_CACHE_GB", "lots")
    with pytest.raises(RequestError, match="RAWCALL_PROMPT_CACHE_GB must be a number.*'lots'"):
        Emulator(tiny_paths["plain"])


def test_a_file_of_version_1_is_read():
    with Path(__file__).with_name("snapshot_v1.state").open("rb") as file:
        snapshot = read_snapshot(file, "key")
    assert (snapshot.outline.tokens.tolist(), snapshot.outline.earliest) == ([5, 6, 7], 3)
    assert (snapshot.state.tobytes(), snapshot.checkpoints[2].tobytes()) == (b"state", b"checkpoint")
