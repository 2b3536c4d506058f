"""Our kernels give what llama.cpp's own give, but for rounding, and a model runs without them wherever it must."""

import os
import random
import threading
import time
from contextlib import ExitStack, closing

import llama_cpp
import numpy as np
import psutil
import pytest

from rawcall.backends.local import LocalBackend, kernels
from rawcall.backends.local.branches import Tree
from rawcall.backends.local.model import Model
from rawcall.backends.local.native import BATCH, BatchEntry, NativeContext
from rawcall.backends.protocol import Scoring

from .readings import read, text

TOKENS = random.Random(0).choices(range(4, 260), k=600)
ROUNDING = 0.1  # of the logits' spread. Either side alone is up to 0.045 from what exact sums give
SHAPES = {
    "heads that share keys": {"head": 64, "heads": 3, "key_heads": 1, "feed_forward": 96},
    "large heads": {"head": 128, "heads": 2, "key_heads": 2, "feed_forward": 416},
    "heads of no power of two": {"head": 192, "heads": 2, "key_heads": 1, "feed_forward": 64},
    "the largest heads": {"head": 256, "heads": 2, "key_heads": 1, "feed_forward": 64},
    "rows too long for a whole batch at a time": {"head": 64, "heads": 2, "key_heads": 2, "feed_forward": 4000},
    "heads that are left to llama.cpp": {"head": 32, "heads": 4, "key_heads": 2, "feed_forward": 64},
}
needs_kernels = pytest.mark.skipif(
    not kernels.usable_instruction_sets() or llama_cpp.llama_supports_gpu_offload(), reason="the kernels do not apply"
)


@pytest.fixture(scope="module")
def paths(write_tiny_quantized, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    return {name: write_tiny_quantized(folder / f"{name}.gguf", **shape) for name, shape in SHAPES.items()}


@pytest.fixture
def path(paths):
    return paths["heads that share keys"]


@pytest.fixture(params=kernels.INSTRUCTION_SETS)
def instruction_set(request, monkeypatch):
    if request.param not in kernels.usable_instruction_sets():
        pytest.skip(f"this CPU has no {request.param}")
    monkeypatch.setattr(kernels, "usable_instruction_sets", lambda: [request.param])


@pytest.fixture
def context_of():
    with ExitStack() as stack:

        def make(path, ours=True, threads=1, streams=1):
            model = Model(path, None, ours)
            stack.callback(llama_cpp.llama_model_free, model.handle)
            assert bool(model.kernels) == ours
            context = NativeContext(model, threads, streams)
            stack.callback(context.free)
            context.resize(1024)
            return context

        yield make


@pytest.fixture
def uncompiled(monkeypatch, tmp_path):
    monkeypatch.setenv("RAWCALL_CACHE", str(tmp_path / "cache"))
    kernels.compiled.cache_clear()
    yield tmp_path / "cache" / "kernels"
    kernels.compiled.cache_clear()


def logits_of(context, batches):
    rows = []
    for size in batches:
        context.decode(TOKENS[len(rows) :][:size], len(rows), first_row=0)
        rows += [context.logits(row) for row in range(size)]
    return np.array(rows)


def distance(logits, expected):
    """Of the row that differs most."""
    return ((logits - expected).std(axis=1) / expected.std(axis=1)).max()


@needs_kernels
@pytest.mark.parametrize("shape", SHAPES)
def test_batches_of_any_size_get_the_logits_that_llama_cpp_gives(instruction_set, context_of, paths, shape):
    batches = [*range(1, 14), BATCH, 133, 1]
    ours, theirs = (logits_of(context_of(paths[shape], it), batches) for it in (True, False))
    assert distance(ours, theirs) < ROUNDING


@needs_kernels
def test_the_kernels_do_run(instruction_set, context_of, path):
    ours, theirs = (logits_of(context_of(path, it), [20]) for it in (True, False))
    assert not np.array_equal(ours, theirs)


@needs_kernels
@pytest.mark.parametrize("threads", [2, 7])
def test_the_number_of_threads_changes_nothing(instruction_set, context_of, paths, threads):
    path, batches = paths["rows too long for a whole batch at a time"], [1, 100, 5]
    assert np.array_equal(logits_of(context_of(path, threads=threads), batches), logits_of(context_of(path), batches))


@needs_kernels
@pytest.mark.parametrize("branches", [[(7, 8, 9), (7, 20), (30, 31, 32, 33)], [(7, 8), (20, 21), (30, 31)]])
def test_alternatives_in_one_batch_do_not_see_each_other(instruction_set, context_of, path, branches):
    together, alone, tree, start = context_of(path), context_of(path, ours=False), Tree(), 3
    for branch in branches:
        tree.add(branch)
    for context in (together, alone):
        logits_of(context, [start])
    together.decode_tree([], tree, start, tree.nodes)
    expected = []
    for node in tree.nodes:
        alone.forget_from(start)
        alone.decode(node, start, first_row=len(node) - 1)
        expected.append(alone.logits(len(node) - 1))
    assert distance(np.array([together.logits(row) for row in range(len(expected))]), np.array(expected)) < ROUNDING


@needs_kernels
def test_each_lane_sees_its_own_tokens(instruction_set, context_of, path):
    def last_logits(context):
        lengths = {1: 5, 2: 90, 3: 40}
        for stream, length in lengths.items():
            context.decode_streams([BatchEntry(TOKENS[100 * stream + at], at, stream, False) for at in range(length)])
        context.decode_streams([BatchEntry(9, length, stream, True) for stream, length in lengths.items()])
        return np.array([context.logits(row) for row in range(len(lengths))])

    ours, theirs = (last_logits(context_of(path, it, streams=4)) for it in (True, False))
    assert distance(ours, theirs) < ROUNDING


@needs_kernels
def test_a_real_model_scores_as_it_does_without_them(instruction_set, instruct_model_path):
    question = Scoring("Rome is in Italy. " * 60 + "The capital of France is", [" Paris", " Rome", " a large city"])
    scores = []
    for ours in (True, False):
        with closing(LocalBackend(instruct_model_path, 1024, kernels=ours)) as backend:
            scores.append(np.exp(backend.score(question)))
    assert scores[0] == pytest.approx(scores[1], abs=0.03)


@needs_kernels
def test_a_prompt_on_disk_serves_only_the_kernels_that_read_it(tiny, path, tmp_path, monkeypatch):
    monkeypatch.setattr("rawcall.backends.local.context.cache_folder", lambda: tmp_path)
    evaluated = []
    for ours in (True, False, True):
        with closing(tiny(path, prompt_cache_gb=1, kernels=ours)) as backend:
            evaluated.append(read(backend, text(200, 0)).evaluated)
    assert evaluated == [200, 200, 1]


@needs_kernels
def test_they_are_compiled_once_into_a_private_folder(uncompiled, monkeypatch):
    assert kernels.kernel_callback()
    assert uncompiled.stat().st_mode & 0o777 == 0o700
    kernels.compiled.cache_clear()
    monkeypatch.setenv("CC", "no-such-compiler")
    assert kernels.kernel_callback()


@needs_kernels
@pytest.mark.parametrize(
    ("compiler", "cause"), [("no-such-compiler", "no-such-compiler"), ("cc -mno-such-flag", "-mno-such-flag")]
)
def test_without_a_compiler_the_model_runs_and_one_warning_says_why(
    uncompiled, tiny, path, monkeypatch, caplog, compiler, cause
):
    monkeypatch.setenv("CC", compiler)
    expected = read(tiny(path, kernels=False), "abc")
    assert [read(tiny(path), "abc") for _ in range(2)] == [expected] * 2
    (warning,) = caplog.messages
    assert cause in warning and "RAWCALL_KERNELS=0" in warning


@needs_kernels
def test_nothing_is_loaded_from_a_folder_of_another_user(uncompiled, monkeypatch, caplog):
    other = os.getuid() + 1
    monkeypatch.setattr("os.getuid", lambda: other)
    assert kernels.kernel_callback() is None
    assert "another user's" in caplog.text


@pytest.mark.parametrize(("name", "value"), [("RAWCALL_KERNELS", "0"), ("LLAMA_CPP_LIB_PATH", "another/build")])
def test_they_can_be_switched_off_and_stay_out_of_another_build(uncompiled, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert kernels.kernel_callback() is None
    assert not uncompiled.exists()


def test_a_thread_that_has_run_the_model_keeps_no_threads_of_its_own(context_of, path):
    context, process, counts = context_of(path, ours=False, threads=4), psutil.Process(), []

    def run():
        counts.append(process.num_threads())
        context.decode(TOKENS[:8], 0, first_row=7)
        for _ in range(100):  # the system may list a thread for a moment after it was joined
            if process.num_threads() > counts[0]:
                time.sleep(0.05)
        counts.append(process.num_threads())

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert counts[1] <= counts[0]
