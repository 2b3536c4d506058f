"""How the server listens, whom it admits and what it logs."""

import ipaddress
from dataclasses import dataclass, field

from rawcall.errors import RequestError


@dataclass(frozen=True)
class ServerSettings:
    host: str = "127.0.0.1"
    port: int = 8080  # 0 takes any free port
    api_key: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    cors_origins: tuple[str, ...] = ()
    max_running: int = 256  # a backend may allow fewer, as a local model does
    max_waiting: int = 64
    max_body_bytes: int = 4 * 1024 * 1024
    max_tools: int = 1024
    keep_alive: float = 3.0  # seconds of silence on a stream before a sign of life
    shutdown_grace: float = 8.0  # under the ten seconds that container runtimes allow
    log_messages: bool = False
    debug: bool = False

    def __post_init__(self) -> None:
        if self.api_key is not None and not self.api_key.strip():
            raise RequestError("the API key is empty: give a key, or leave the option out to serve without one")
        if not self.shutdown_grace >= 0:
            raise RequestError(f"the shutdown grace must be 0 or more seconds, or inf, not {self.shutdown_grace}")

    @property
    def loopback_only(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
