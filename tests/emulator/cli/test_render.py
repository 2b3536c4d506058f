import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rawcall import Emulator, ScriptedBackend
from rawcall.cli import app
from rawcall.errors import RequestError
from rawcall.server.wire.chat import ChatRequest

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
        ('{"messages": "Hi"}', ["--context-size", "99"], "need --model"),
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


@pytest.mark.parametrize(
    ("fields", "thinks"),
    [
        ({}, False),
        ({"reasoning_effort": "low"}, True),
        ({"reasoning_effort": "none"}, False),
        ({"chat_template_kwargs": {"enable_thinking": True}, "reasoning_effort": "none"}, True),
        ({"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "high"}, False),
    ],
)
def test_a_request_switches_thinking_as_it_does_on_the_server(tmp_path, fields, thinks):
    path = tmp_path / "own.jinja"
    path.write_text(WITH_TOKENS + "{{ '<think>' if enable_thinking }}")
    body = json.dumps({"messages": MESSAGES, **fields})
    served = ChatRequest.read(body.encode(), "any", max_tools=1)
    real = Emulator(ScriptedBackend("</think>No."), template=path).complete(served.prompt, **served.options)
    prompt = render(body, "--template", str(path), "--bos", "", "--eos", "")
    assert prompt == real.trace.prompt and prompt.endswith("<think>") == thinks


def test_it_shows_the_examples_of_a_file(tmp_path):
    path = tmp_path / "examples.jsonl"
    path.write_text(
        json.dumps({"messages": [{"role": "user", "content": "Is Oslo white?"}], "expected": [{"snow_depth": {}}]})
    )
    assert "Is Oslo white?" in render(json.dumps({"messages": MESSAGES, "tools": [TOOL]}), "--examples", str(path))


def test_assist_gives_the_prompt_of_a_model_that_is_led():
    others = [{"name": f"paint_wall_{number}", "description": "Paint a wall."} for number in range(20)]
    body = json.dumps({"messages": MESSAGES, "tools": [*others, TOOL]})
    every, led = (render(body, "--assist", mode) for mode in ("auto", "on"))
    assert every.count("Paint a wall.") == 20 > led.count("Paint a wall.") and "snow_depth" in led


HALF = "\ud83d"
WITH_HALF = {"type": "object", "properties": {HALF: {"enum": [HALF], "description": HALF}}}
PAST_CALL = {"id": "a", "function": {"name": "f", "arguments": {"a": HALF}}}


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"messages": [{"role": "user", "content": HALF}]}, []),
        ({"messages": [*MESSAGES, {"role": "assistant", "tool_calls": [PAST_CALL]}]}, []),
        ({"tools": [{"name": "f", "description": HALF}]}, []),
        ({"tools": [{"name": "f", "parameters": WITH_HALF}]}, []),
        ({"tools": [{"name": HALF}]}, []),
        ({"tools": [TOOL], "tool_choice": {"type": "function", "function": {"name": HALF}}}, []),
        ({"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": WITH_HALF}}}, []),
        ({}, ["--bos", "\udcff"]),
    ],
)
def test_a_lone_surrogate_is_refused_with_the_character_named(fields, options):
    with pytest.raises(RequestError, match=r"surrogate|\\ud83d"):
        render(json.dumps({"messages": MESSAGES, **fields}), *options)
