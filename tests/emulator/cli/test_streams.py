"""`main` with standard streams and file names that go wrong."""

import io
import json
import logging
import os
import sys

import pytest

from rawcall import ScriptedBackend
from rawcall.cli import main

LONG = "a" * 300


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(*arguments, reply="Hello.", **streams):
        errors = io.StringIO()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.chdir(tmp_path)
            patch.setenv("RAWCALL_CACHE", str(tmp_path))
            patch.setattr(logging, "lastResort", logging.lastResort)
            patch.setattr("rawcall.emulator.open_backend", lambda *_, **__: ScriptedBackend(lambda job: reply))
            patch.setattr(sys, "argv", ["rawcall", *arguments])
            for name, stream in ({"stdin": io.StringIO(), "stdout": io.StringIO(), "stderr": errors} | streams).items():
                patch.setattr(sys, name, stream)
            main()
        return ended.value.code, errors.getvalue()

    return run


def test_a_character_that_the_output_cannot_encode_is_escaped_as_in_json(run):
    output = io.TextIOWrapper(io.BytesIO(), "cp1252")
    assert run("chat", "Hi", reply="é 東京 🙂", stdout=output) == (0, "")
    assert json.loads(f'"{output.buffer.getvalue().decode("cp1252").strip()}"') == "é 東京 🙂"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["chat", "Hi"], ["demo"], ["--help"]])
def test_a_full_output_is_one_line(run, arguments):
    full = open("/dev/full", "w")  # noqa: SIM115
    assert run(*arguments, stdout=full) == (1, "rawcall: cannot write to standard output: No space left on device\n")
    with pytest.raises(OSError):
        full.close()


def test_a_closed_output_is_one_line(run):
    assert run("chat", "Hi", stdout=None) == (1, "rawcall: cannot write to standard output: it is closed\n")


@pytest.mark.parametrize("arguments", [["chat"], ["render", "-"]])
def test_a_closed_input_is_an_empty_one(run, arguments):
    status, errors = run(*arguments, stdin=None)
    assert status == 1 and errors.startswith("rawcall: ") and errors.count("\n") == 1


@pytest.mark.parametrize(
    "option",
    ["chat --save", "chat --resume", "chat --functions", "chat --mcp-config", "eval --cases", "eval --json"],
)
def test_too_long_a_file_name_is_one_line(run, option):
    status, errors = run(*option.split(), LONG, "Hi")
    assert status == 1 and LONG in errors and errors.count("\n") == 1
