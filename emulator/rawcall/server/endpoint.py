"""One request for a turn, from its body to its last byte, in any wire format."""

import asyncio
from dataclasses import dataclass
from functools import partial

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from rawcall.emulator import Emulator
from rawcall.reply import Event, Reply
from rawcall.server.failures import Failure, as_failure, failure_response, note_failure
from rawcall.server.request_log import log_trace, note
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import Outbox, TurnQueue
from rawcall.server.wire.reading import TurnRequest
from rawcall.server.wire.writing import KEEP_ALIVE, Writer, to_json

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # or nginx holds the events back
]


@dataclass(frozen=True)
class TurnEndpoint:
    request_type: type[TurnRequest]
    emulator: Emulator
    queue: TurnQueue
    settings: ServerSettings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._answer(scope, receive, send)
        except Exception as error:
            failure = _disconnected() if isinstance(error, ClientDisconnect) else as_failure(error)
            await failure_response(scope, failure)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await self._read_body(Request(scope, receive))
        request = self.request_type.from_json(body, self.settings.max_tools)
        messages, options = request.conversation(), request.options()
        if self.settings.log_messages:
            note(scope, messages=messages)
        writer = request.writer(self.emulator.name)
        async with self.queue.admit(partial(self.emulator.stream, messages, **options)) as outbox:
            watcher = asyncio.create_task(_report_disconnect(receive, outbox))
            try:
                end = await (self._stream(outbox, writer, send) if request.stream else _collect(outbox))
            finally:
                watcher.cancel()
        if isinstance(end, Failure):
            note_failure(scope, end)
            return
        self._note_reply(scope, end)
        if not request.stream:
            await Response(to_json(writer.whole(end)), media_type="application/json")(scope, receive, send)

    async def _read_body(self, request: Request) -> bytes:
        limit = self.settings.max_body_bytes
        too_large = Failure(413, "request_too_large", f"the request body is larger than the limit of {limit} bytes")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return bytes(body)

    async def _stream(self, outbox: Outbox, writer: Writer, send: Send) -> Reply | Failure:
        # The headers wait for the first event, since only then does a remote engine show an overflow or its own death.
        item = await _next_within(outbox, self.settings.keep_alive)
        if isinstance(item, Failure):
            raise item
        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        text = writer.opening()
        while True:
            text += KEEP_ALIVE if item is None else writer.frames(item)
            if isinstance(item, Reply | Failure):
                await send({"type": "http.response.body", "body": text.encode()})
                return item
            if outbox.empty():
                await send({"type": "http.response.body", "body": text.encode(), "more_body": True})
                text = ""
            item = await _next_within(outbox, self.settings.keep_alive)

    def _note_reply(self, scope: Scope, reply: Reply) -> None:
        note(scope, prompt_tokens=reply.usage.prompt_tokens, completion_tokens=reply.usage.completion_tokens)
        note(scope, calls=len(reply.tool_calls), finish=reply.finish_reason)
        if reply.trace.dropped_messages:
            note(scope, dropped_messages=reply.trace.dropped_messages)
        if self.settings.log_messages:
            note(scope, reply=reply.message.to_openai())
        if self.settings.debug:
            log_trace(reply.trace)


async def _collect(outbox: Outbox) -> Reply:
    while not isinstance(item := await outbox.get(), Reply):
        if isinstance(item, Failure):
            raise item
    return item


async def _next_within(outbox: Outbox, seconds: float) -> Event | Failure | None:
    try:
        async with asyncio.timeout(seconds):
            return await outbox.get()
    except TimeoutError:
        return None


async def _report_disconnect(receive: Receive, outbox: Outbox) -> None:
    await receive()  # the body has been read, so nothing else can arrive
    outbox.put_nowait(_disconnected())


def _disconnected() -> Failure:
    return Failure(499, "client_disconnected", "the client went away")
