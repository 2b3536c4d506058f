import subprocess
import sys

import pytest

from rawcall.models.cache import build_once, cache_folder

BUILDER = """
import os, sys
from pathlib import Path
from rawcall.models.cache import build_once

def build(partial):
    partial.write_text("half")
    print("building", flush=True)
    if sys.stdin.readline() == "die\\n":
        os._exit(9)
    partial.write_text("whole")

print(build_once(Path(sys.argv[1]), build).read_text())
"""


def start_builder(target):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", BUILDER, str(target)], text=True, **pipes)


def test_the_environment_chooses_the_folder(cache):
    assert cache_folder() == cache


def test_an_interrupted_build_leaves_nothing_behind(cache):
    def interrupted(partial):
        partial.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_once(cache / "model", interrupted)
    assert {path.name for path in cache.iterdir()} <= {"model.lock"}


def test_a_killed_build_is_done_again(cache):
    start_builder(cache / "model").communicate("die\n", timeout=60)
    assert not (cache / "model").exists()
    assert build_once(cache / "model", lambda partial: partial.write_text("again")).read_text() == "again"
    assert not (cache / "model.partial").exists()


def test_a_second_process_waits_for_the_first_and_builds_nothing(cache):
    with start_builder(cache / "model") as first:
        assert first.stdout.readline() == "building\n"
        second = start_builder(cache / "model")
        assert second.stderr.readline().startswith("Waiting for another process")
        first.communicate("finish\n", timeout=60)
    assert second.communicate(timeout=60)[0] == "whole\n"
