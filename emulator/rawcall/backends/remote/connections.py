"""Kept-alive HTTP connections on which a blocked request can be cancelled from another thread."""

import math
import os
import socket
import threading
import time
import urllib.request
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import httpx

_MOST_IDLE = 64
_IDLE_SECONDS = 4.0  # llama-server and uvicorn hang up after five
_CONNECT_SECONDS = 10.0
_WATCH_SECONDS = 0.05


class Wait:
    """The time that one request has left until its next token, and the event that ends it sooner."""

    def __init__(self, seconds: float, cancel: threading.Event) -> None:
        self.cancel = cancel
        self._seconds = seconds
        self._expired = False
        self._deadline = time.monotonic() + seconds

    @property
    def expired(self) -> bool:
        """Once true it stays so, because the connection may have been cut by then."""
        if time.monotonic() > self._deadline:
            self._expired = True
        return self._expired

    @contextmanager
    def paused(self, renew: bool) -> Iterator[None]:
        """The time within the block is not the engine's. After it, the engine has what was left, or all again."""
        left = self._seconds if renew else self._deadline - time.monotonic()
        self._deadline = math.inf
        yield
        self._deadline = time.monotonic() + left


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

    def disown(self) -> None:
        """Close this process's copy of the socket. Nothing is sent, and no lock is taken."""
        if self._socket is not None:
            with suppress(OSError):
                self._socket.close()


class Connections:
    """There is no limit on their number: the engine does the queueing."""

    def __init__(self, url: str, timeout: float) -> None:
        target = httpx.URL(url)
        secure = target.scheme == "https"
        self._tls = httpx.create_ssl_context(verify=secure)  # loading certificates is slow, and plain HTTP needs none
        proxied = secure and not urllib.request.proxy_bypass(target.host)
        self._proxy = urllib.request.getproxies().get("https") if proxied else None
        # Once there is a socket, the watcher keeps the time: a trickle of bytes would put off a socket's own timeout.
        self._timeouts = httpx.Timeout(None, connect=min(timeout, _CONNECT_SECONDS)).as_dict()
        self._closed = False
        self._idle: deque[_Connection] = deque()
        self._busy: dict[_Connection, Wait] = {}
        self._start_afresh()
        _everyone.add(self)

    def _start_afresh(self) -> None:
        """A forked process that used its parent's connections would read the parent's replies."""
        for connection in (*self._idle, *self._busy):
            connection.disown()
        self._idle, self._busy = deque(), {}
        self._lock = threading.Lock()
        self._watching = False
        self._process = os.getpid()

    def _notice_fork(self) -> None:
        if self._process != os.getpid():
            self._start_afresh()

    @contextmanager
    def send(self, request: httpx.Request, wait: Wait) -> Iterator[httpx.Response]:
        """Leaving before the response's end hangs up, which is what makes an engine stop."""
        connection = self._take(wait)
        request.extensions = {"timeout": self._timeouts, "trace": connection.trace}
        try:
            with closing(connection.transport.handle_request(request)) as response:
                yield response
        finally:
            self._give_back(connection)

    def close(self) -> None:
        self._notice_fork()
        with self._lock:
            self._closed = True
            for connection in self._busy:
                connection.interrupt()
            while self._idle:
                self._idle.pop().transport.close()

    def _take(self, wait: Wait) -> _Connection:
        self._notice_fork()  # a server written in C may fork without running Python's hooks
        with self._lock:
            connection = self._idle.pop() if self._idle else self._new()
            self._busy[connection] = wait
            if not self._watching:
                threading.Thread(target=self._watch, name="rawcall-cancellations", daemon=True).start()
                self._watching = True
        return connection

    def _new(self) -> _Connection:
        limits = httpx.Limits(max_connections=1, keepalive_expiry=_IDLE_SECONDS)
        return _Connection(httpx.HTTPTransport(verify=self._tls, proxy=self._proxy, limits=limits))

    def _give_back(self, connection: _Connection) -> None:
        with self._lock:
            wait = self._busy.pop(connection, None)
            if wait is None:  # taken before a fork
                return
            if wait.cancel.is_set() or wait.expired or self._closed or len(self._idle) >= _MOST_IDLE:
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
                for connection, wait in self._busy.items():
                    if wait.cancel.is_set() or wait.expired or self._closed:
                        connection.interrupt()


def _after_fork() -> None:
    """At once, and not at the next request: the engine sees no hang-up while a child holds a copy of the socket."""
    for connections in _everyone:
        connections._notice_fork()


_everyone: weakref.WeakSet[Connections] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
