"""The routes, and the guards in front of them."""

import time
from functools import cache, partial

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from rawcall.emulator import Emulator
from rawcall.server.endpoint import CountEndpoint, TurnEndpoint
from rawcall.server.failures import ANTHROPIC_PATH, Failure, failure_response
from rawcall.server.guards import BrowserGuard, KeyGuard
from rawcall.server.metrics import Metrics
from rawcall.server.openapi import describe_api
from rawcall.server.request_log import RequestLog
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import TurnQueue
from rawcall.server.wire.anthropic import CountRequest, MessagesRequest
from rawcall.server.wire.chat import ChatRequest
from rawcall.server.wire.completions import CompletionRequest
from rawcall.server.wire.reading import TurnRequest
from rawcall.server.wire.responses import ResponsesRequest

_WIRE_FORMATS: dict[str, type[TurnRequest]] = {
    "/v1/chat/completions": ChatRequest,
    "/v1/responses": ResponsesRequest,
    "/v1/completions": CompletionRequest,
    ANTHROPIC_PATH: MessagesRequest,
    f"{ANTHROPIC_PATH}/count_tokens": CountRequest,
}


def create_app(emulator: Emulator, queue: TurnQueue, metrics: Metrics, settings: ServerSettings) -> ASGIApp:
    app: ASGIApp = _routes(emulator, queue, metrics, settings)
    if settings.api_key:
        app = KeyGuard(app, settings.api_key)
    if settings.cors_origins:  # outside the key's guard, because a browser's preflight carries no key
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )
    return RequestLog(BrowserGuard(app, settings), metrics, {*_WIRE_FORMATS, "/v1/models", "/health", "/metrics"})


def _routes(emulator: Emulator, queue: TurnQueue, metrics: Metrics, settings: ServerSettings) -> FastAPI:
    model = {"id": emulator.name, "object": "model", "created": int(time.time()), "owned_by": "rawcall"}
    model["context_length"] = emulator.backend.context_size

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok", **queue.load()})

    async def report_metrics(_: Request) -> Response:
        return metrics.page()

    async def list_models(_: Request) -> Response:
        return JSONResponse({"object": "list", "data": [model]})

    async def get_model(_: Request) -> Response:
        return JSONResponse(model)

    app = FastAPI(title="rawcall", redoc_url=None, redirect_slashes=False)
    for path, request_type in _WIRE_FORMATS.items():
        endpoint_type = CountEndpoint if request_type is CountRequest else TurnEndpoint
        endpoint = endpoint_type(request_type, emulator, queue, metrics, settings)
        app.router.routes.append(Route(path, endpoint, methods=["POST"]))
    app.router.routes += [
        Route("/v1/models", list_models),
        Route("/v1/models/{model:path}", get_model),
        Route("/health", health),
        Route("/metrics", report_metrics),
    ]
    app.exception_handler(HTTPException)(_no_such_route)
    app.openapi = cache(partial(describe_api, _WIRE_FORMATS, keyed=bool(settings.api_key)))  # type: ignore[method-assign]
    return app


async def _no_such_route(request: Request, error: HTTPException) -> Response:
    asked = f"{request.method} {request.scope['path']}"
    message = f"{asked} is not served here; POST to one of {', '.join(_WIRE_FORMATS)}"
    return failure_response(request.scope, Failure(error.status_code, "unknown_url", message, headers=error.headers))
