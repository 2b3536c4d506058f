"""From what a caller names as the model to a backend."""

import os
from contextlib import suppress
from pathlib import Path

from rawcall.backends.protocol import Backend
from rawcall.errors import ModelError, RequestError

_PROMPT_CACHE_VARIABLE, _PROMPT_CACHE_GB = "RAWCALL_PROMPT_CACHE_GB", 4


def open_backend(
    model: str | Path | Backend | None,
    engine: str | None,
    context_size: int | None,
    threads: int | None,
    gpu_layers: int | None,
    engine_model: str | None,
    engine_key: str | None,
    engine_timeout: float | None,
    prompt_cache_gb: float | None,
) -> Backend:
    for name, value in (("context_size", context_size), ("threads", threads)):
        if value is not None and not _is_whole(value, least=1):
            raise RequestError(f"{name} must be a positive whole number, not {value!r}")
    if gpu_layers is not None and not _is_whole(gpu_layers, least=-(2**31)):
        raise RequestError(f"gpu_layers must be a whole number, not {gpu_layers!r}")
    gigabytes = _prompt_cache_gb(prompt_cache_gb)
    if isinstance(model, Backend):
        return model
    if model is not None and not isinstance(model, str | Path):
        raise RequestError(f"the model must be a path, a name, a URL or a backend, not {type(model).__name__}")
    if engine is not None:
        from rawcall.backends.remote import open_engine

        if model is None:
            raise RequestError(f"give the URL of the {engine} engine as the model")
        return open_engine(
            str(model), engine, model=engine_model, key=engine_key, timeout=engine_timeout, context_size=context_size
        )
    if str(model).startswith(("http://", "https://")):
        raise RequestError("a URL needs an engine: llama-server, ollama, vllm or chat")

    from rawcall.models import resolve_model

    try:
        from rawcall.backends.local import LocalBackend
    except ImportError as error:
        raise ModelError(f"running a GGUF model needs rawcall's `local` extra, and {error.name} is missing") from None
    return LocalBackend(resolve_model(model), context_size, threads, gpu_layers, prompt_cache_gb=gigabytes)


def _prompt_cache_gb(given: object) -> float:
    name = "prompt_cache_gb"
    if given is None:
        name, given = _PROMPT_CACHE_VARIABLE, os.environ.get(_PROMPT_CACHE_VARIABLE) or _PROMPT_CACHE_GB
        with suppress(ValueError):
            given = float(given)
    if given is True or not isinstance(given, int | float) or not 0 <= given < 10**9:
        raise RequestError(f"{name} must be a number of gigabytes, or 0 for no cache, not {given!r:.40}")
    return given


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and least <= value < 2**31
