import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rawcall import Emulator
from rawcall.cli import app
from rawcall.errors import RawcallError, RequestError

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


WITH_TOKENS = "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{{ eos_token }}{% endfor %}<|go|>"
HI = '{"messages": "Hi <|secret|>"}'


@pytest.mark.parametrize(
    ("config", "options", "expected"),
    [
        (None, [], "<s><|user|>Hi <|secret|></s><|go|>"),
        (None, ["--bos", "<B>", "--eos", "<E>"], "<B><|user|>Hi <|secret|><E><|go|>"),
        (
            {
                "bos_token": None,
                "eos_token": {"content": "<E>"},
                "added_tokens_decoder": {7: {"content": "<|secret|>"}},
            },
            [],
            "<|user|>Hi <\u2060|secret|><E><|go|>",
        ),
    ],
)
def test_a_template_file_gets_its_models_tokens_or_says_that_it_guessed(tmp_path, config, options, expected):
    (tmp_path / "chat_template.jinja").write_text(WITH_TOKENS)
    if config:
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(config), "utf-8-sig")
    done = CliRunner().invoke(app, ["render", "-", "--template", str(tmp_path / "chat_template.jinja"), *options], HI)
    assert done.stdout == expected
    assert ("--bos" in done.stderr) == (not config and not options)


def test_with_a_model_it_prints_the_prompt_of_a_real_turn(tmp_path, noise_model_path):
    path = tmp_path / "own.jinja"
    path.write_text(WITH_TOKENS)
    with Emulator(noise_model_path, template=path, threads=1) as emulator:
        real = emulator.complete("Hi <|secret|>", max_tokens=1).trace.prompt
    assert render(HI, "--template", str(path), "--model", str(noise_model_path)) == real


def test_thinking_can_be_switched(tmp_path):
    path = tmp_path / "own.jinja"
    path.write_text(WITH_TOKENS + "{{ '<think>' if enable_thinking }}")
    on, off = (render(HI, "--template", str(path), "--thinking", word) for word in ("on", "off"))
    assert on == off + "<think>"


@pytest.mark.parametrize("place", ["name", "description", "parameters", "response_format", "tool_choice"])
def test_a_lone_surrogate_gives_a_prompt_or_names_the_cause(place):
    schema = {"type": "object", "properties": {"\ud83d": {"enum": ["\ud83d"], "description": "\ud83d"}}}
    function = {"name": "f", place: schema if place == "parameters" else "\ud83d"}
    others = {
        "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}},
        "tool_choice": {"type": "function", "function": {"name": "\ud83d"}},
    }
    body = {"messages": MESSAGES, "tools": [{"type": "function", "function": function}], place: others.get(place)}
    done = CliRunner().invoke(app, ["render", "-"], json.dumps(body))
    assert "Łódź" in done.stdout or isinstance(done.exception, RawcallError)
