"""A GGUF model in this process, through llama.cpp."""

from rawcall.backends.local.backend import LocalBackend

__all__ = ["LocalBackend"]
