"""The server as a process: its socket, its log and its signals."""

import asyncio
import logging
import math
import socket
from types import FrameType

import uvicorn

from rawcall.emulator import Emulator
from rawcall.errors import RawcallError
from rawcall.server.app import create_app
from rawcall.server.metrics import Metrics
from rawcall.server.runtime import tune_runtime
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import TurnQueue

_BACKLOG = 2048
_IDLE_CONNECTION_SECONDS = 75  # longer than clients and proxies keep theirs, so that they never reuse one as it closes
_LAST_WORDS_SECONDS = 2  # after the grace period, for clients to read their errors

logger = logging.getLogger("rawcall.server")


def serve(emulator: Emulator, settings: ServerSettings) -> None:
    """Answer requests until SIGTERM or SIGINT. The first log line gives the URL and the context size."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    with _listen(settings) as listener:
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}/v1" if ":" in host else f"http://{host}:{port}/v1"
        logger.info("serving %s at %s with %s", emulator.name, url, _describe_context(emulator.backend.context_size))
        if not settings.loopback_only and not settings.api_key:
            logger.warning("warning: without --api-key, anyone who can reach this port can use the model")
        server = _Server(emulator, settings)
        tune_runtime()
        server.run([listener])


def _describe_context(tokens: int | None) -> str:
    return (
        f"a context of {tokens} tokens" if tokens else "a context that the engine does not state (see --context-size)"
    )


def _listen(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise RawcallError(f"cannot listen on {settings.host} port {settings.port}: {error.strerror}") from None
    # Connections inherit this. Without it each small write can wait 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    def __init__(self, emulator: Emulator, settings: ServerSettings) -> None:
        metrics = Metrics()
        self._queue = TurnQueue(emulator, settings, metrics)
        self._grace = settings.shutdown_grace
        config = uvicorn.Config(
            create_app(emulator, self._queue, metrics, settings),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Turns that outlast the grace period, or a second signal, end with an error that clients can read."""
        asyncio.get_running_loop().call_soon_threadsafe(self._shut_down, 0 if self.should_exit else self._grace)
        self.should_exit = True

    def _shut_down(self, grace: float) -> None:
        logger.info("shutting down; requests have %g s to finish", grace)
        if math.isfinite(grace):
            loop = asyncio.get_running_loop()
            loop.call_later(grace, self._queue.close)
            loop.call_later(grace + _LAST_WORDS_SECONDS, self._hang_up)

    def _hang_up(self) -> None:
        """For clients that neither finish their request, read their reply nor leave."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
