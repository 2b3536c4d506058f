"""The OpenAPI description, made from the models that read requests and write errors."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from rawcall.server.failures import ANTHROPIC_PATH, AnthropicError, OpenAIError

_SCHEMAS = "#/components/schemas/{model}"
_GUARD_ERRORS = {
    "401": "The API key is missing or wrong.",
    "403": "The Host or Origin is not allowed.",
}
_TURN_ERRORS = {
    "400": "The request is invalid, asks for what the server cannot do, or does not fit the context.",
    "413": "The body is too large.",
    "429": "The queue is full. Retry-After says when to try again.",
    "502": "The engine is down or broke its protocol.",
    "503": "The server is shutting down.",
    "504": "The engine did not answer in time.",
}
_KEYS = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "x-api-key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
}
_JSON_OBJECT = {"application/json": {"schema": {"type": "object"}}}


def describe_api(wire_formats: Mapping[str, type[BaseModel]], *, keyed: bool) -> dict[str, Any]:
    models: list[type[BaseModel]] = [*wire_formats.values(), OpenAIError, AnthropicError]
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=_SCHEMAS)
    model_name = {"name": "model", "in": "path", "required": True, "schema": {"type": "string"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "rawcall", "version": version("rawcall")},
        "paths": {
            **{path: {"post": _turn(path, request_type)} for path, request_type in wire_formats.items()},
            "/v1/models": {"get": _lookup("A list of the one model that is served.")},
            "/v1/models/{model}": {"get": _lookup("That model, under any name.") | {"parameters": [model_name]}},
            "/health": {"get": _lookup("How many turns are running and waiting.") | {"security": []}},
            "/metrics": {"get": _lookup("Prometheus's metrics.", {"text/plain": {}})},
        },
        "components": {"schemas": schemas["$defs"], "securitySchemes": _KEYS},
        "security": [{name: []} for name in _KEYS if keyed],
    }


def _turn(path: str, request_type: type[BaseModel]) -> dict[str, Any]:
    reply = {
        "description": "The reply, or with `stream` its server-sent events.",
        "content": {**_JSON_OBJECT, "text/event-stream": {}},
    }
    error_type = AnthropicError if path.startswith(ANTHROPIC_PATH) else OpenAIError
    return {
        "summary": request_type.__doc__,
        "requestBody": {"required": True, "content": _json(request_type)},
        "responses": {"200": reply, **_errors(_GUARD_ERRORS | _TURN_ERRORS, error_type)},
    }


def _lookup(summary: str, content: Mapping[str, Any] = _JSON_OBJECT) -> dict[str, Any]:
    found = {"description": summary, "content": content}
    return {"summary": summary, "responses": {"200": found, **_errors(_GUARD_ERRORS, OpenAIError)}}


def _errors(meanings: Mapping[str, str], shape: type[BaseModel]) -> dict[str, Any]:
    return {status: {"description": meaning, "content": _json(shape)} for status, meaning in sorted(meanings.items())}


def _json(model: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS.format(model=model.__name__)}}}
