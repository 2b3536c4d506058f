"""Turns texts in any of some fifty languages into vectors, which lie close together where the meanings do."""

import math
import os
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

from rawcall.errors import ModelError
from rawcall.models.resolve import explaining

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_MOST_TOKENS = 128  # the model was trained on no more
_MOST_CHARACTERS = 16 * _MOST_TOKENS  # no token is longer than 16


def load_embedder(threads: int | None = None) -> "Embedder":
    """Fetches and converts the model on first use. Loading takes about a second, so keep the result."""
    with explaining(EMBEDDER):
        import llama_cpp  # noqa: F401  # so that its absence is known before the download

        from rawcall.models.hub import fetch_embedder

        return Embedder(fetch_embedder(EMBEDDER), threads)


class Embedder:
    """Any number of threads may share one. Its memory is freed when nothing refers to it."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        import llama_cpp

        from rawcall.backends.local.cores import usable_cores
        from rawcall.models.library import native_error, start_library

        start_library()
        model_settings = llama_cpp.llama_model_default_params()
        model_settings.n_gpu_layers = 0  # the GPU's memory is the language model's
        model = llama_cpp.llama_model_load_from_file(os.fsencode(path), model_settings)
        if not model:
            raise native_error(f"cannot load {path}")
        settings = llama_cpp.llama_context_default_params()
        settings.embeddings = True
        settings.n_ctx = settings.n_batch = settings.n_ubatch = _MOST_TOKENS
        settings.n_threads = settings.n_threads_batch = threads or usable_cores()
        context = llama_cpp.llama_init_from_model(model, settings)
        if not context:
            llama_cpp.llama_model_free(model)
            raise native_error(f"cannot run {path}")

        def free() -> None:
            llama_cpp.llama_free(context)
            llama_cpp.llama_model_free(model)

        weakref.finalize(self, free).atexit = False  # at exit, another thread may still be at work
        vocabulary = llama_cpp.llama_model_get_vocab(model)
        assert vocabulary is not None
        self._vocabulary, self._context = vocabulary, context
        self._width = llama_cpp.llama_model_n_embd(model)
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Vectors of unit length, so that a dot product is a cosine. Only a text's first 128 tokens count.

        Each text is read by itself, so its vector does not depend on the others, and can be cached.
        """
        return [self._vector(self._tokens(text)) for text in texts]

    def _tokens(self, text: str) -> list[int]:
        import llama_cpp

        words = text.split(maxsplit=_MOST_TOKENS)[:_MOST_TOKENS]
        data = " ".join(words)[:_MOST_CHARACTERS].encode(errors="replace")
        room = -llama_cpp.llama_tokenize(
            self._vocabulary, data, len(data), (llama_cpp.llama_token * 0)(), 0, True, False
        )
        tokens = (llama_cpp.llama_token * room)()
        llama_cpp.llama_tokenize(self._vocabulary, data, len(data), tokens, room, True, False)
        return [*tokens[: min(room, _MOST_TOKENS) - 1], tokens[-1]]  # the closing token stays

    def _vector(self, tokens: list[int]) -> list[float]:
        import llama_cpp

        from rawcall.models.library import dismiss_threads

        row = (llama_cpp.llama_token * len(tokens))(*tokens)
        with self._lock:
            failed = llama_cpp.llama_encode(self._context, llama_cpp.llama_batch_get_one(row, len(tokens)))
            dismiss_threads()
            values = None if failed else llama_cpp.llama_get_embeddings_seq(self._context, 0)
            if not values:
                raise ModelError("llama.cpp could not embed a text")
            vector = values[: self._width]
        length = math.hypot(*vector) or 1.0
        return [value / length for value in vector]
