"""From the name of a model to a GGUF file on disk."""

from rawcall.models.resolve import DEFAULT_MODEL, resolve_model

__all__ = ["DEFAULT_MODEL", "resolve_model"]
