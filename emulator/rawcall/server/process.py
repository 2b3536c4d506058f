"""The server as a process: its socket, its log and its signals."""

import asyncio
import logging
import socket
from types import FrameType

import uvicorn

from rawcall.emulator import Emulator
from rawcall.errors import RawcallError
from rawcall.server.app import create_app
from rawcall.server.settings import ServerSettings
from rawcall.server.turn_queue import TurnQueue

_BACKLOG = 2048
_IDLE_CONNECTION_SECONDS = 75  # longer than clients and proxies keep theirs, so that they never reuse one as it closes

logger = logging.getLogger("rawcall.server")


def serve(emulator: Emulator, settings: ServerSettings) -> None:
    """Answer requests until SIGTERM or SIGINT. The first log line gives the URL."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    with _listen(settings) as listener:
        host, port = listener.getsockname()[:2]
        logger.info("serving %s at http://%s:%d/v1", emulator.name, f"[{host}]" if ":" in host else host, port)
        if not settings.loopback_only and not settings.api_key:
            logger.warning("warning: without --api-key, anyone who can reach this port can use the model")
        _Server(emulator, settings).run([listener])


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
        self._queue = TurnQueue(emulator, settings)
        self._grace = settings.shutdown_grace
        config = uvicorn.Config(
            create_app(emulator, self._queue, settings),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
            timeout_graceful_shutdown=int(self._grace) + 2,  # for clients that neither read nor hang up
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Turns that outlast the grace period, or a second signal, end with an error that clients can read."""
        asyncio.get_running_loop().call_soon_threadsafe(self._shut_down, 0 if self.should_exit else self._grace)
        self.should_exit = True

    def _shut_down(self, grace: float) -> None:
        logger.info("shutting down; requests have %g s to finish", grace)
        asyncio.get_running_loop().call_later(grace, self._queue.end_all)
