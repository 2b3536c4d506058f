"""Real server processes, and scripts for the model behind them."""

import json
import re
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import anthropic
import httpx
import openai
import pytest

PATIENCE = 60  # seconds; only a failing test waits this long


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return found


class Server:
    def __init__(self, process, log_path):
        self.process = process
        self.log_path = log_path
        self.url = f"http://127.0.0.1:{self.wait_for_log(r'serving .*:([0-9]+)/v1')[1]}"
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, limits=httpx.Limits(max_connections=None))
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key="unused", max_retries=0)
        self.anthropic = anthropic.Anthropic(base_url=self.url, api_key="unused", max_retries=0)

    @property
    def log(self):
        return self.log_path.read_text("utf-8")

    def wait_for_log(self, pattern):
        wait_for(lambda: re.search(pattern, self.log) or self.process.poll() is not None)
        found = re.search(pattern, self.log)
        assert found, self.log
        return found

    def wait_for_load(self, running, waiting=0):
        wait_for(lambda: self.http.get("/health").json() == {"status": "ok", "running": running, "waiting": waiting})

    def chat(self, script, headers=None, **fields):
        return self.http.post("/v1/chat/completions", json={"messages": script.messages, **fields}, headers=headers)

    def open_stream(self, script, path="/v1/chat/completions"):
        """A streamed reply, of which only the headers have been read."""
        body = {"input" if path == "/v1/responses" else "messages": script.messages, "stream": True}
        return self.http.send(self.http.build_request("POST", path, json=body), stream=True)


@dataclass(frozen=True)
class Script:
    """What the model writes for one conversation; see scripted_server.py."""

    path: Path
    mark: str = ""

    @property
    def question(self):
        return f"What is the weather in Paris and Berlin?{self.mark} script_{self.path.name}"

    @property
    def messages(self):
        return [{"role": "user", "content": self.question}]

    @property
    def started(self):
        return self.path.with_suffix(".prompt").exists()

    @property
    def prompt(self):
        return self.path.with_suffix(".prompt").read_text("utf-8")

    @property
    def sampling(self):
        return tuple(json.loads(self.path.with_suffix(".sampling").read_text()))

    def wait_until_count_is_cancelled(self):
        wait_for(self.path.with_suffix(".cancelled").exists)

    def resume(self):
        self.path.with_suffix(".go").touch()


@contextmanager
def running(folder, arguments):
    log_path = folder / f"{uuid.uuid4().hex}.log"
    with log_path.open("wb") as log, subprocess.Popen([sys.executable, *arguments], stderr=log) as process:
        try:
            server = Server(process, log_path)
            with server.http, server.openai, server.anthropic:
                yield server
        finally:
            process.kill()


def scripted(folder, **options):
    return running(folder, [Path(__file__).with_name("scripted_server.py"), folder, json.dumps(options)])


@pytest.fixture(scope="session")
def script_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scripts")


@pytest.fixture(scope="session")
def server(script_folder):
    """A shared server with the default settings."""
    with scripted(script_folder) as server:
        yield server


@pytest.fixture(scope="session")
def talkative_server(script_folder):
    """A shared server whose silent streams get their headers, and their signs of life, at once."""
    with scripted(script_folder, keep_alive=0.02) as server:
        yield server


@pytest.fixture
def start_server(script_folder):
    """Starts a server with other settings."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(scripted(script_folder, **options))


@pytest.fixture
def start_command(tmp_path):
    """Starts `rawcall serve` itself."""
    with ExitStack() as stack:
        command = ["-m", "rawcall", "serve", "--port", "0"]
        yield lambda *arguments: stack.enter_context(running(tmp_path, [*command, *arguments]))


@pytest.fixture
def script(script_folder):
    def write(*outputs, mark=""):
        path = script_folder / uuid.uuid4().hex
        path.with_suffix(".json").write_text(json.dumps(outputs))
        return Script(path, mark)

    return write


@pytest.fixture
def weather():
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    return {"name": "get_weather", "description": "Get the weather in a city.", "parameters": parameters}


@pytest.fixture
def clock():
    return {"name": "get_time", "description": "Get the time."}
