import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rawcall.cli import app
from rawcall.errors import RequestError

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Will it snow in Łódź?"}]
LLAMA2 = "<s>[INST] <<SYS>>\nBe brief.\n<</SYS>>\n\nWill it snow in Łódź? [/INST]"
TOOL = {"type": "function", "function": {"name": "snow_depth", "description": "How deep the snow lies."}}


def render(body, *options):
    return CliRunner().invoke(app, ["render", "-", *options], input=body, catch_exceptions=False).stdout


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_it_prints_the_exact_prompt_however_the_file_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "request.json"
    path.write_text(json.dumps({"messages": MESSAGES}, indent=2, ensure_ascii=False), encoding, newline=newline)
    assert CliRunner().invoke(app, ["render", str(path), "--template", "llama2"]).stdout_bytes == LLAMA2.encode()


def test_tools_are_described_in_the_chosen_dialect():
    body = json.dumps({"model": "any", "messages": MESSAGES, "tools": [TOOL]})
    python, tagged = (render(body, "--template", "llama2", "--dialect", name) for name in ("python", "json"))
    assert "How deep the snow lies." in python and "How deep the snow lies." in tagged
    assert "<tool_call>" in tagged and "<tool_call>" not in python


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        ('{"messages": [', [], "not valid JSON"),
        (b"\xff\xff\xff\xff", [], "not valid JSON"),
        ("[]", [], "JSON object"),
        ('{"messages": []}', [], "empty"),
        ('{"messages": "Hi"}', ["--template", "lama2"], "llama2"),
        ('{"messages": "Hi"}', ["--dialect", "yaml"], "yaml"),
    ],
)
def test_bad_input_names_the_cause(body, options, cause):
    with pytest.raises(RequestError, match=cause):
        render(body, *options)


def test_no_model_library_is_loaded():
    command = [sys.executable, "-X", "importtime", "-m", "rawcall", "render", "-", "--template", "llama2"]
    done = subprocess.run(command, input=json.dumps({"messages": MESSAGES}).encode(), capture_output=True, check=True)
    assert done.stdout == LLAMA2.encode()
    assert b"llama_cpp" not in done.stderr
