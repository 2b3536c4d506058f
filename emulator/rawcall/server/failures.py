"""Why a request gets no reply, and how OpenAI and Anthropic spell that."""

import json
import logging
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel
from starlette.responses import Response
from starlette.types import Scope

from rawcall.errors import ContextOverflowError, EngineError, EngineTimeoutError, RawcallError, RequestError
from rawcall.server.request_log import note

ANTHROPIC_PATH = "/v1/messages"
OVERFLOW = "context_length_exceeded"

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    504: "timeout_error",
}

logger = logging.getLogger(__name__)


class Failure(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.param = param
        self.headers = headers


def unsupported(param: str, message: str) -> Failure:
    return Failure(400, "unsupported_parameter", f"{param}: {message}", param=param)


def as_failure(error: Exception) -> Failure:
    failure = _classify(error)
    # A traceback's frames hold the request, often in a cycle that only a rare full collection would free.
    error.__traceback__ = error.__context__ = error.__cause__ = None
    return failure


def _classify(error: Exception) -> Failure:
    match error:
        case Failure():
            return error
        case ContextOverflowError():
            # Clients shorten their history only for wording that they know. Some look for the code in the message.
            return Failure(400, OVERFLOW, f"{OVERFLOW}: the prompt is too long and exceeds the context window; {error}")
        case RequestError():
            return Failure(400, "invalid_request", str(error))
        case EngineTimeoutError():
            return Failure(504, "engine_timeout", str(error))
        case EngineError():
            return Failure(502, "engine_error", str(error))
        case RawcallError():
            return Failure(500, "model_error", str(error))
    logger.error("a request failed unexpectedly", exc_info=error)
    return Failure(500, "internal_error", "the server failed unexpectedly; its log has the cause")


class OpenAIErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class OpenAIError(BaseModel):
    error: OpenAIErrorDetail


class AnthropicErrorDetail(BaseModel):
    type: str
    message: str
    details: dict[str, str] | None = None


class AnthropicError(BaseModel):
    type: Literal["error"]
    error: AnthropicErrorDetail


def openai_error(failure: Failure) -> dict[str, Any]:
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    if failure.status == 429:
        kind = "rate_limit_error"
    detail = OpenAIErrorDetail(message=failure.message, type=kind, param=failure.param, code=failure.code)
    return OpenAIError(error=detail).model_dump()


def anthropic_error(failure: Failure) -> dict[str, Any]:
    kind = _ANTHROPIC_TYPES.get(failure.status, "api_error" if failure.status >= 500 else "invalid_request_error")
    # The SDK's tool runner reads this one code, and then sends the whole conversation instead.
    details = {"error_code": failure.code} if failure.code == "thread_unsupported_request" else None
    message = f"Prompt is too long ({failure.message})" if failure.code == OVERFLOW else failure.message
    detail = AnthropicErrorDetail(type=kind, message=message, details=details)
    return AnthropicError(type="error", error=detail).model_dump(exclude_none=True)


def note_failure(scope: Scope, failure: Failure) -> None:
    note(scope, error=failure.code)
    if failure.status >= 500:  # the message of a 4xx may quote the conversation
        note(scope, cause=failure.message)


def failure_response(scope: Scope, failure: Failure) -> Response:
    """The error in the shape that callers of this path expect."""
    note_failure(scope, failure)
    shape = anthropic_error if scope["path"].startswith(ANTHROPIC_PATH) else openai_error
    return Response(json.dumps(shape(failure)), failure.status, failure.headers, "application/json")
