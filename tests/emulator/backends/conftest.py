"""Engines on loopback: mocks of each protocol, and the real programs where they are on PATH."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import pytest

from rawcall.backends.remote import open_engine

from .mock_engines import MOCKS

STARTUP_SECONDS = 120


@pytest.fixture
def start_mock():
    with ExitStack() as stack:

        def start(name_or_class):
            mock = MOCKS.get(name_or_class, name_or_class)()
            stack.callback(mock.stop)
            return mock

        yield start


@pytest.fixture
def connect():
    """Opens a backend on a mock, and forgets the requests that this took."""
    with ExitStack() as stack:

        def connect(mock, url=None, **options):
            backend = stack.enter_context(closing(open_engine(url or mock.url, mock.kind, **options)))
            mock.bodies.clear()
            return backend

        yield connect


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """Runs `command(port)` for as long as the block, which is given its URL once `route` answers."""

    @contextmanager
    def serving(command, route, environment=lambda port: {}):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("process") / "log"
        arguments = [str(argument) for argument in command(port)]
        with log.open("wb") as output:
            process = subprocess.Popen(arguments, env=os.environ | environment(port), stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not answers(url + route):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
                time.sleep(0.1)
            yield url
        finally:
            process.terminate()
            process.wait()

    return serving


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=False).is_success


@pytest.fixture(scope="session")
def engine_threads():
    """Both engines count the machine's cores, and crawl when they are allowed fewer."""
    from rawcall.backends.local.cores import usable_cores

    return usable_cores()


@pytest.fixture(scope="session")
def llama_server_url(serving, instruct_model_path, engine_threads):
    if not shutil.which("llama-server"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not on PATH")
    # By default four slots share one context, and all of them fail when it is full.
    options = ["--model", instruct_model_path, "--ctx-size", 4096, "--parallel", 2, "--threads", engine_threads]
    options += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]  # faster without AVX2
    with serving(lambda port: ["llama-server", "--host", "127.0.0.1", "--port", port, *options], "/health") as url:
        yield url


@pytest.fixture(scope="session")
def ollama_url(serving, instruct_model_path, engine_threads, tmp_path_factory):
    if not shutil.which("ollama"):
        pytest.skip("ollama is not on PATH")
    home = tmp_path_factory.mktemp("ollama")
    modelfile = home / "Modelfile"
    modelfile.write_text(f"FROM {instruct_model_path}\nPARAMETER num_thread {engine_threads}\nPARAMETER num_ctx 2048\n")
    private = {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_NO_CLOUD": "1"}
    with serving(
        lambda port: ["ollama", "serve"], "/api/version", lambda port: private | {"OLLAMA_HOST": f"127.0.0.1:{port}"}
    ) as url:
        environment = os.environ | private | {"OLLAMA_HOST": url}
        subprocess.run(["ollama", "create", "smollm2", "-f", modelfile], env=environment, check=True)
        yield url
