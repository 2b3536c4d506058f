"""Kept-alive HTTP connections on which a blocked request can be cancelled from another thread."""

import socket
import threading
import time
import urllib.request
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import httpx

_MOST_IDLE = 64
_IDLE_SECONDS = 4.0  # llama-server and uvicorn hang up after five
_CONNECT_SECONDS = 10.0
_WATCH_SECONDS = 0.05


class _Connection:
    """A transport of one connection. In a shared pool, a request's socket is unknown until the reply has begun."""

    def __init__(self, transport: httpx.HTTPTransport) -> None:
        self.transport = transport
        self._socket: socket.socket | None = None

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")

    def interrupt(self) -> None:
        """Wake the reader, and tell the engine that nobody is listening."""
        if self._socket is not None:
            with suppress(OSError):
                # A TLS socket's own shutdown would drop state that the reader is using.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class Connections:
    """There is no limit on their number: the engine does the queueing."""

    def __init__(self, url: str, timeout: float) -> None:
        target = httpx.URL(url)
        secure = target.scheme == "https"
        self._tls = httpx.create_ssl_context(verify=secure)  # loading certificates is slow, and plain HTTP needs none
        proxied = secure and not urllib.request.proxy_bypass(target.host)
        self._proxy = urllib.request.getproxies().get("https") if proxied else None
        self._timeouts = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)).as_dict()
        self._lock = threading.Lock()
        self._idle: deque[_Connection] = deque()
        self._busy: dict[_Connection, threading.Event] = {}
        self._watching = False
        self._closed = False

    @contextmanager
    def send(self, request: httpx.Request, cancel: threading.Event) -> Iterator[httpx.Response]:
        """Leaving before the response's end hangs up, which is what makes an engine stop."""
        connection = self._take(cancel)
        request.extensions = {"timeout": self._timeouts, "trace": connection.trace}
        try:
            with closing(connection.transport.handle_request(request)) as response:
                yield response
        finally:
            self._give_back(connection)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for connection in self._busy:
                connection.interrupt()
            while self._idle:
                self._idle.pop().transport.close()

    def _take(self, cancel: threading.Event) -> _Connection:
        with self._lock:
            connection = self._idle.pop() if self._idle else self._new()
            self._busy[connection] = cancel
            if not self._watching:
                threading.Thread(target=self._watch, name="rawcall-cancellations", daemon=True).start()
                self._watching = True
        return connection

    def _new(self) -> _Connection:
        limits = httpx.Limits(max_connections=1, keepalive_expiry=_IDLE_SECONDS)
        return _Connection(httpx.HTTPTransport(verify=self._tls, proxy=self._proxy, limits=limits))

    def _give_back(self, connection: _Connection) -> None:
        with self._lock:
            cancelled = self._busy.pop(connection).is_set()
            if cancelled or self._closed or len(self._idle) >= _MOST_IDLE:
                connection.transport.close()
            else:
                self._idle.append(connection)

    def _watch(self) -> None:
        """One thread looks after every open request, and ends when there is none."""
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                if not self._busy:
                    self._watching = False
                    return
                for connection, cancel in self._busy.items():
                    if cancel.is_set():
                        connection.interrupt()
