"""What can go wrong around a model. A model's own mistakes are never exceptions."""

from rawcall_parsers.errors import RawcallError, RequestError, ToolDefinitionError

__all__ = [
    "Cancelled",
    "ContextOverflowError",
    "EngineError",
    "EngineTimeoutError",
    "ModelError",
    "RawcallError",
    "RequestError",
    "ToolDefinitionError",
]


class ContextOverflowError(RequestError):
    """The prompt does not fit the model's context."""


class ModelError(RawcallError):
    """A model cannot be found, fetched, converted, loaded or run."""


class EngineError(RawcallError):
    """A remote engine is down, refused the request or broke its protocol."""


class EngineTimeoutError(EngineError):
    """A remote engine did not answer in time."""


class Cancelled(RawcallError):
    """The turn was cancelled before it had a reply."""
