"""Backends that leave inference to an engine behind a URL."""

import math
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

_FOR_EVER = 1e9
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
    timeout: float | None = 300.0,
    context_size: int | None = None,
) -> Backend:
    """Ask an engine what it serves and can do. `timeout` is the longest wait for its next token, or None for any."""
    if not isinstance(engine, str) or engine not in _ENGINES:
        raise ModelError(f"unknown engine {engine!r}; choose one of {', '.join(_ENGINES)}")
    for name, value in (("model", model), ("key", key)):
        if not isinstance(value, str | None):
            raise ModelError(f"the engine's {name} must be a string, not {type(value).__name__}")
    client = Client(engine, read_address(url, key), _seconds(timeout))
    try:
        return _ENGINES[engine](client, model, context_size)
    except BaseException:
        client.close()
        raise


def _seconds(timeout: object) -> float:
    if timeout is None:
        return math.inf
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise ModelError(f"the engine's timeout must be a positive number of seconds, not {timeout!r}")
    return timeout if timeout < _FOR_EVER else math.inf
