"""How alike texts are in meaning, by the one embedder that a process shares."""

import logging
import threading
from collections.abc import Mapping, Sequence
from functools import cache

from rawcall.errors import ModelError
from rawcall.models.embedder import Embedder, load_embedder
from rawcall_parsers.caching import bounded_cache

_LOADING = threading.Lock()


def likeness(text: str, others: Mapping[str, str]) -> dict[str, float]:
    """The cosine between a text and each of the others, by their keys. It is empty if there is no embedder."""
    with _LOADING:
        if _embedder() is None:
            return {}
    vector = _vector(text)
    return {key: sum(a * b for a, b in zip(vector, _vector(other), strict=True)) for key, other in others.items()}


@bounded_cache(megabytes=32)
def _vector(text: str) -> Sequence[float]:
    embedder = _embedder()
    assert embedder is not None
    return embedder.embed([text])[0]


@cache
def _embedder() -> Embedder | None:
    try:
        return load_embedder()
    except ModelError as error:
        logging.getLogger("rawcall").warning("Tools are matched by their words alone: %s", error)
        return None
