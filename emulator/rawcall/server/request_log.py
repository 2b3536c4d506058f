"""One log line a request, and its count among the metrics."""

import json
import logging
import re
import time
from collections.abc import Container
from dataclasses import dataclass
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rawcall.reply import Trace
from rawcall.server.metrics import Metrics

_NOTES = "rawcall.notes"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

logger = logging.getLogger(__name__)


def note(scope: Scope, **facts: object) -> None:
    """Add facts to this request's line."""
    scope[_NOTES].update(facts)


def log_trace(trace: Trace) -> None:
    """Show the prompt and all that the model wrote, indented so that neither can pass for a log line."""
    sections = [("prompt", trace.prompt), *(("raw output", output) for output in trace.outputs)]
    sections += [(f"decision to {decision.action}", decision.reason) for decision in trace.decisions]
    sections += [("note", text) for text in trace.notes]
    for title, text in sections:
        printable = _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)
        logger.info("%s:\n    %s", title, printable.replace("\n", "\n    "))


@dataclass(frozen=True)
class RequestLog:
    app: ASGIApp
    metrics: Metrics
    routes: Container[str]  # any other path is counted as one, or clients could add labels without end

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        status = 500  # what the client gets if the application sends nothing
        notes: dict[str, object] = {}
        scope[_NOTES] = notes

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_noting_status)
        finally:
            seconds = time.perf_counter() - started
            route = scope["path"] if scope["path"] in self.routes else "other"
            self.metrics.count_request(route, status, seconds, notes.get("error"))
            # Quoting keeps a client's line breaks and terminal escapes out of the log.
            facts = "".join(f" {name}={json.dumps(value)}" for name, value in notes.items())
            logger.info("%s %s %d %.0fms%s", scope["method"], quote(scope["path"]), status, seconds * 1000, facts)
