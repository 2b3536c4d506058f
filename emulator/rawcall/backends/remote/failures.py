"""What an engine's failure means: try again, ask for less, or give up."""

import json
import re
import time
from email.utils import mktime_tz, parsedate_tz

from rawcall.backends.remote.address import Address
from rawcall.errors import ContextOverflowError, EngineError, RawcallError

_LONGEST_QUOTE = 300
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504, 529}
_REFUSING_STATUSES = {400, 404, 405, 415, 422, 501}
_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum (context|model) length|prompt is too long"
    r"|exceeds? [\w' ]{0,40}context (length|size|window)|greater than the context length",
    re.IGNORECASE,
)
# Ollama and llama-server blame themselves for a constraint or a role that they cannot use.
_REFUSAL_AS_FAULT = re.compile(r"schema|grammar|system role|roles must", re.IGNORECASE)


class Unavailable(EngineError):
    """The same request may succeed later."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(EngineError):
    """The engine lacks the route, or does not accept something in the request."""


def status_failure(name: str, address: Address, status: int, body: bytes, retry_after: str) -> RawcallError:
    text = body.decode(errors="replace")
    message = f"{name} answered {status}: {quote(address, body)}"
    if status in (400, 413, 422, 500) and _OVERFLOW.search(text):
        return _overflow(address, body)
    if status in _REFUSING_STATUSES or (status == 500 and _REFUSAL_AS_FAULT.search(text)):
        return Refused(message)
    if status in _PASSING_STATUSES:
        return Unavailable(message, _seconds(retry_after))
    return EngineError(message + (" (check the engine's key)" if status in (401, 403) else ""))


def content_failure(name: str, address: Address, content: bytes) -> RawcallError:
    """For what came with status 200 and is not what the protocol promises."""
    if _reported(content) is None:
        return EngineError(f"{name} sent something outside its protocol: {quote(address, content)}")
    if _OVERFLOW.search(content.decode(errors="replace")):
        return _overflow(address, content)
    return Unavailable(f"{name} failed: {quote(address, content)}")


def quote(address: Address, content: bytes) -> str:
    """One short line of an engine's words that is safe to log and to print."""
    text = address.redact(_reported(content) or content.decode(errors="replace"))
    words = "".join(character if character.isprintable() else " " for character in text[:_LONGEST_QUOTE]).split()
    return " ".join(words) or "no reason given"


def _overflow(address: Address, content: bytes) -> ContextOverflowError:
    return ContextOverflowError(f"the prompt does not fit the engine's context: {quote(address, content)}")


def _reported(content: bytes) -> str | None:
    """The message of an error object, in any engine's shape."""
    try:
        report = json.loads(content)
    except (ValueError, RecursionError):
        return None
    for key in ("error", "message", "detail"):
        if isinstance(report, dict):
            report = report.get(key) or report
    return report if isinstance(report, str) else None


def _seconds(retry_after: str) -> float:
    """`Retry-After` is a delay or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date and date[0] < 10_000 else 0.0
