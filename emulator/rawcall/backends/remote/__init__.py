"""Backends that leave inference to an engine behind a URL."""

from collections.abc import Callable

from rawcall.backends.protocol import Backend
from rawcall.backends.remote.address import read_address
from rawcall.backends.remote.chat import ChatBackend
from rawcall.backends.remote.client import Client
from rawcall.backends.remote.llama_server import LlamaServerBackend
from rawcall.backends.remote.ollama import OllamaBackend
from rawcall.backends.remote.vllm import VllmBackend
from rawcall.errors import ModelError

__all__ = ["open_engine"]

_ENGINES: dict[str, Callable[[Client, str | None, int | None], Backend]] = {
    "llama-server": LlamaServerBackend,
    "ollama": OllamaBackend,
    "vllm": VllmBackend,
    "chat": ChatBackend,
}


def open_engine(
    url: str,
    engine: str,
    *,
    model: str | None = None,
    key: str | None = None,
    timeout: float = 300.0,
    context_size: int | None = None,
) -> Backend:
    """Ask an engine what it serves and can do. `timeout` is the longest wait, in seconds, for its next token."""
    if engine not in _ENGINES:
        raise ModelError(f"unknown engine {engine!r}; choose one of {', '.join(_ENGINES)}")
    if not 0 < timeout < 1e9:
        raise ModelError(f"the engine's timeout must be a positive number of seconds, not {timeout}")
    client = Client(engine, read_address(url, key), timeout)
    try:
        return _ENGINES[engine](client, model, context_size)
    except BaseException:
        client.close()
        raise
