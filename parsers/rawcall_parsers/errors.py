"""A caller's mistakes. A model's mistakes are values: see `Problem`."""


class RawcallError(Exception):
    """The root of every error that rawcall raises. The message is one line that names the cause."""


class RequestError(RawcallError, ValueError):
    """Messages, tools or options that cannot be used as given."""


class ToolDefinitionError(RequestError):
    """A tool without a usable name or schema, or two tools with one name."""
