"""Requests to an engine, with timeouts, retries and cancellation."""

import json
import logging
import random
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from rawcall.backends.cancelling import current_cancel
from rawcall.backends.protocol import Finish, Job, Piece
from rawcall.backends.remote.address import Address
from rawcall.backends.remote.connections import Connections, Wait
from rawcall.backends.remote.failures import Refused, Unavailable, content_failure, quote, status_failure
from rawcall.errors import Cancelled, EngineError, EngineTimeoutError

Body = Mapping[str, Any]
Output = Generator[Piece | Finish, None, None]
Shape = TypeVar("Shape", bound=BaseModel)

_BACKOFF_SECONDS = (0.2, 0.5, 1.0)
_LONGEST_RETRY_AFTER = 60.0
_LARGEST_REPLY = 64 * 2**20  # a vocabulary takes up to 15 MB
_LARGEST_EVENT = 2**20
_NOT_EVENTS = (b":", b"event:", b"id:", b"retry:", b"[DONE]")
_log = logging.getLogger("rawcall.engine")


class Client:
    def __init__(self, engine: str, address: Address, timeout: float) -> None:
        self.address = address
        self.name = f"the {engine} engine at {address.root}"
        self._timeout = timeout
        self._connections = Connections(address.root, timeout)
        self._closed = False
        self._targets: dict[str, httpx.URL] = {}
        self._headers = httpx.Headers({"Content-Type": "application/json", "User-Agent": "rawcall"})
        if address.authorization:
            self._headers["Authorization"] = address.authorization

    def close(self) -> None:
        self._closed = True
        self._connections.close()

    def fetch(self, url: str, shape: type[Shape], body: Body | None = None) -> Shape:
        """GET, or POST where there is a body. The timeout covers the whole reply, and `cancelled_by` ends the wait."""
        cancel = current_cancel()
        delays = iter(_BACKOFF_SECONDS)
        while True:
            wait = Wait(self._timeout, cancel)
            try:
                with self._response(url, body, wait) as response:
                    return self._parsed(self._whole(response, wait), shape)
            except Unavailable as failure:
                self._back_off(failure, next(delays, None), cancel)

    def fetch_if_offered(self, url: str, shape: type[Shape], body: Body | None = None) -> Shape | None:
        """For a route that the engine may not have."""
        try:
            return self.fetch(url, shape, body)
        except (Unavailable, EngineTimeoutError):
            raise
        except EngineError:  # a gateway may answer an unknown route with any status, or with a web page
            return None

    def generate(
        self,
        url: str,
        bodies: Iterable[Body],
        shape: type[Shape],
        read: Callable[[Iterator[Shape]], Iterator[Piece | Finish]],
        job: Job,
        constraint: str,
    ) -> Generator[Piece | Finish, None, Body]:
        """Stream the first of `bodies` that the engine accepts, and return that body.

        `constraint` is the field in which this engine takes a grammar or a schema.
        """
        refusals: list[tuple[Body, Refused]] = []
        constrained = job.grammar is not None
        for body in bodies:
            constrained = constrained or constraint in body
            if all(body != refused for refused, _ in refusals):
                try:
                    finish = yield from self._stream(url, body, shape, read, job.cancel)
                except Refused as refusal:
                    _log.info("%s", refusal)
                    refusals.append((body, refusal))
                else:
                    yield replace(finish, grammar_dropped=constrained and constraint not in body)
                    return body
        raise refusals[-1][1]

    def _stream(
        self,
        url: str,
        body: Body,
        shape: type[Shape],
        read: Callable[[Iterator[Shape]], Iterator[Piece | Finish]],
        cancel: threading.Event,
    ) -> Generator[Piece, None, Finish]:
        delays = iter(_BACKOFF_SECONDS)
        while True:
            begun, finish, wait = False, None, Wait(self._timeout, cancel)
            try:
                with self._response(url, body, wait) as response, closing(self._events(response, wait)) as events:
                    for item in read(self._parsed(event, shape) for event in events):
                        self._check(cancel)
                        if isinstance(item, Finish):
                            finish = item
                        elif item.text or item.logprob is not None or item.alternatives:
                            begun = True
                            # Only text is progress, because keep-alives and empty events can go on for ever.
                            with wait.paused(renew=bool(item.text)):
                                yield item
                if finish is None:
                    raise Unavailable(f"{self.name} ended its reply without finishing it")
            except Unavailable as failure:
                # What has been handed on cannot be taken back, so from then on a failure is final.
                self._back_off(failure, None if begun else next(delays, None), cancel)
            else:
                return finish  # only now, with the response read to its end, can the connection be used again

    @contextmanager
    def _response(self, url: str, body: Body | None, wait: Wait) -> Iterator[httpx.Response]:
        self._check(wait.cancel)
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        request = httpx.Request(method, self._target(url), headers=self._headers, content=content)
        try:
            with self._connections.send(request, wait) as response:
                if not response.is_success:
                    retry_after = response.headers.get("Retry-After", "")
                    raise status_failure(
                        self.name, self.address, response.status_code, self._whole(response, wait), retry_after
                    )
                yield response
        # The causes are left out of tracebacks, because they may quote the request or the reply unredacted.
        except httpx.ConnectTimeout:
            raise EngineTimeoutError(f"{self.name} did not accept a connection in time") from None
        except httpx.RequestError as error:
            self._check_wait(wait)
            what = "cannot be reached" if isinstance(error, httpx.ConnectError) else "broke off"
            raise Unavailable(f"{self.name} {what}: {quote(self.address, str(error).encode())}") from None

    def _target(self, url: str) -> httpx.URL:
        """An engine has only a few routes, so each is parsed once."""
        if url not in self._targets:
            query = self.address.query and ("&" if "?" in url else "?") + self.address.query
            self._targets[url] = httpx.URL(url + query)
        return self._targets[url]

    def _whole(self, response: httpx.Response, wait: Wait) -> bytes:
        content = bytearray()
        for chunk in self._chunks(response, wait):
            content += chunk
            self._keep_within(len(content), _LARGEST_REPLY)
        return bytes(content)

    def _events(self, response: httpx.Response, wait: Wait) -> Generator[bytes, None, None]:
        """The JSON texts of server-sent events or of JSON lines."""
        unfinished = b""
        for chunk in self._chunks(response, wait):
            # Split as bytes: text would also be split at separators that JSON allows inside a string.
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            yield from filter(None, map(_payload, lines))
            self._keep_within(len(unfinished), _LARGEST_EVENT)
        if event := _payload(unfinished):
            yield event

    def _chunks(self, response: httpx.Response, wait: Wait) -> Iterator[bytes]:
        for chunk in response.iter_bytes():
            self._check_wait(wait)
            yield chunk
        self._check_wait(wait)  # a reply of no stated length seems to end when its connection is cut

    def _keep_within(self, size: int, limit: int) -> None:
        if size > limit:
            raise EngineError(f"{self.name} sent more than {limit >> 20} MB in one piece")

    def _check_wait(self, wait: Wait) -> None:
        self._check(wait.cancel)
        if wait.expired:
            raise EngineTimeoutError(f"{self.name} timed out: no answer for {self._timeout:g} s") from None

    def _parsed(self, content: bytes, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate_json(content)
        except ValidationError:
            raise content_failure(self.name, self.address, content) from None

    def _back_off(self, failure: Unavailable, delay: float | None, cancel: threading.Event) -> None:
        self._check(cancel)
        if delay is None:
            raise failure
        if failure.retry_after > min(self._timeout, _LONGEST_RETRY_AFTER):
            raise EngineError(f"{failure} (it asks for a wait of {failure.retry_after:.0f} s)") from None
        delay = max(failure.retry_after, delay) + random.uniform(0, delay / 2)  # or replicas would retry in step
        _log.info("%s; trying again in %.1f s", failure, delay)
        cancel.wait(delay)

    def _check(self, cancel: threading.Event) -> None:
        if cancel.is_set():
            raise Cancelled("the turn was cancelled") from None
        if self._closed:
            raise EngineError(f"the connection to {self.name} has been closed") from None


def _payload(line: bytes) -> bytes:
    payload = line.removeprefix(b"data:").removeprefix(b"error:").strip()
    return b"" if payload.startswith(_NOT_EVENTS) else payload
