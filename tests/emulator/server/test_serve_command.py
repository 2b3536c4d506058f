"""`rawcall serve` itself."""

import json
import socket
import subprocess
import sys

import pytest


def test_real_weights_call_a_tool_whole_and_streamed(start_command, instruct_model_path, weather):
    server = start_command(instruct_model_path)
    request = {
        "model": "any",
        "messages": [{"role": "user", "content": "What is the weather in Paris?"}],
        "tools": [{"type": "function", "function": weather}],
        "tool_choice": "required",
        "parallel_tool_calls": False,
    }
    whole = server.openai.chat.completions.create(**request).choices[0]
    with server.openai.chat.completions.stream(**request) as stream:
        streamed = stream.get_final_completion().choices[0]
    for choice in (whole, streamed):
        [call] = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_weather")
        assert "Paris" in json.loads(call.function.arguments)["city"]
    server.process.terminate()
    assert server.process.wait(60) == 0


def test_flags_and_the_environment_reach_the_server(start_command, noise_model_path, monkeypatch, weather, clock):
    monkeypatch.setenv("RAWCALL_API_KEY", "sesame")
    server = start_command(noise_model_path, "--max-tools", "1", "--context-size", "256", "--allow-host", "a.example")

    def error_code(headers, text="Hello", **fields):
        body = {"messages": [{"role": "user", "content": text}], **fields}
        return server.http.post("/v1/chat/completions", json=body, headers=headers).json()["error"]["code"]

    admitted = {"x-api-key": "sesame", "Host": "a.example"}
    assert error_code({}) == "invalid_api_key"
    assert error_code(admitted, functions=[weather, clock]) == "too_many_tools"
    assert error_code(admitted, text="word " * 300) == "context_length_exceeded"


def test_a_port_in_use_is_one_line(noise_model_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sys.executable, "-m", "rawcall", "serve", noise_model_path, "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"rawcall: cannot listen on 127.0.0.1 port {port}: ")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("absent", "statement", "expected"),
    [
        ("llama_cpp", "import rawcall.server.process", ""),
        ("uvicorn", "from rawcall.cli import main; main()", "rawcall: the server needs uvicorn"),
    ],
)
def test_only_the_server_extra_is_needed(absent, statement, expected):
    program = f"import sys; sys.modules[{absent!r}] = None; {statement}"
    done = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True, timeout=60)
    assert done.stderr.startswith(expected)
    assert done.returncode == (1 if expected else 0)
