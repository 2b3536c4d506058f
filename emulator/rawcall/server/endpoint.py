"""One request to the model, from its body to its last byte, in any wire format."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from rawcall.emulator import Emulator
from rawcall.reply import Event, Reply
from rawcall.server.failures import Failure, as_failure, failure_response, note_failure
from rawcall.server.metrics import Metrics
from rawcall.server.request_log import log_trace, note
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import Ticket, TurnQueue
from rawcall.server.wire.reading import TurnInput, TurnRequest
from rawcall.server.wire.writing import Writer, to_json
from rawcall.stream import Stream

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # or nginx holds the events back
]
_SMALL_BODY_BYTES = 16 * 1024  # read in a millisecond or two, so not worth a wait behind a large one
_MOST_TYPES_LOGGED = 10


@dataclass(frozen=True)
class Endpoint(ABC):
    request_type: type[TurnRequest]
    emulator: Emulator
    queue: TurnQueue
    metrics: Metrics
    settings: ServerSettings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(scope, receive, send)
        except Exception as error:
            failure = _disconnected() if isinstance(error, ClientDisconnect) else as_failure(error)
            response = failure_response(scope, failure)
        if response is not None:
            await response(scope, receive, send)

    @abstractmethod
    async def _answer(self, turn: TurnInput, ticket: Ticket, scope: Scope, send: Send) -> Response | None:
        """None where the answer has been sent as a stream."""

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> Response | None:
        body = await self._receive_body(Request(scope, receive))
        with self.queue.admit() as ticket:
            ticket.start(_end_on_disconnect(receive, ticket))
            turn = await self._read(body, ticket)
            del body  # a request may wait for minutes, and need not be held twice
            if turn.left_out:
                note(scope, left_out=turn.left_out[:_MOST_TYPES_LOGGED])
            if self.settings.log_messages:
                note(scope, messages=turn.prompt)
            return await self._answer(turn, ticket, scope, send)

    async def _receive_body(self, request: Request) -> bytes:
        limit = self.settings.max_body_bytes
        if int(request.headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise _too_large(limit)
        return bytes(body)

    async def _read(self, body: bytes, ticket: Ticket) -> TurnInput:
        await self.queue.pace()
        read = partial(self.request_type.read, body, self.emulator.name, self.settings.max_tools)
        return read() if len(body) <= _SMALL_BODY_BYTES else await ticket.wait_for(self.queue.readers.run(read))


class CountEndpoint(Endpoint):
    """Counts a prompt's tokens without waiting for the model."""

    async def _answer(self, turn: TurnInput, ticket: Ticket, scope: Scope, send: Send) -> Response:
        count = partial(self.emulator.count_tokens, turn.prompt, **turn.options)
        return _json_response({"input_tokens": await ticket.wait_for(self.queue.planners.run(count))})


class TurnEndpoint(Endpoint):
    async def _answer(self, turn: TurnInput, ticket: Ticket, scope: Scope, send: Send) -> Response | None:
        ticket.start(self.queue.run_turn(ticket, partial(self._plan, turn)))
        end = await (self._stream(ticket, turn.writer, send) if turn.stream else _collect(ticket))
        if isinstance(end, Failure):
            note_failure(scope, end)
            return None
        self._note_reply(scope, end)
        return None if turn.stream else _json_response(turn.writer.whole(end))

    def _plan(self, turn: TurnInput) -> Stream:
        if isinstance(turn.prompt, str):
            return self.emulator.continue_text(turn.prompt, **turn.options)
        stream = self.emulator.stream(turn.prompt, **turn.options)
        if turn.stream:
            turn.writer.prepare(stream)
        return stream

    async def _stream(self, ticket: Ticket, writer: Writer, send: Send) -> Reply | Failure:
        # The headers wait for the first event, since only then does a remote engine show an overflow or its own death.
        item = await _next_within(ticket, self.settings.keep_alive)
        if isinstance(item, Failure) and not writer.belongs_in_stream(item):
            raise item
        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        text, opened = "", False
        while True:
            if not opened and (opening := writer.opening()):
                text, opened = text + opening, True
            text += writer.life_sign() if item is None else writer.frames(item)
            if isinstance(item, Reply | Failure):
                await send({"type": "http.response.body", "body": text.encode()})
                return item
            if ticket.events.empty():
                await send({"type": "http.response.body", "body": text.encode(), "more_body": True})
                text = ""
            item = await _next_within(ticket, self.settings.keep_alive)

    def _note_reply(self, scope: Scope, reply: Reply) -> None:
        self.metrics.count_reply(reply)
        note(scope, prompt_tokens=reply.usage.prompt_tokens, completion_tokens=reply.usage.completion_tokens)
        note(scope, calls=len(reply.tool_calls), finish=reply.finish_reason)
        if reply.trace.dropped_messages:
            note(scope, dropped_messages=reply.trace.dropped_messages)
        if self.settings.log_messages:
            note(scope, reply=reply.message.to_openai())
        if self.settings.debug:
            log_trace(reply.trace)


async def _collect(ticket: Ticket) -> Reply:
    while not isinstance(item := await ticket.events.get(), Reply):
        if isinstance(item, Failure):
            raise item
    return item


async def _next_within(ticket: Ticket, seconds: float) -> Event | Failure | None:
    try:
        async with asyncio.timeout(seconds):
            return await ticket.events.get()
    except TimeoutError:
        return None


async def _end_on_disconnect(receive: Receive, ticket: Ticket) -> None:
    await receive()  # the body has been read, so nothing else can arrive
    ticket.end(_disconnected())


def _json_response(data: dict[str, Any]) -> Response:
    return Response(to_json(data), media_type="application/json")


def _too_large(limit: int) -> Failure:
    return Failure(413, "request_too_large", f"the request body is larger than the limit of {limit} bytes")


def _disconnected() -> Failure:
    return Failure(499, "client_disconnected", "the client went away")
