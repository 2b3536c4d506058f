"""Who may use the server. Both guards run before any of the body is read."""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from rawcall.server.failures import Failure, failure_response
from rawcall.server.settings import ServerSettings

# No site can own these. The second is how a Docker container reaches the machine that it runs on.
_LOCAL_NAMES = ("localhost", "host.docker.internal")


class BrowserGuard:
    """Keeps web pages out: other sites by their Origin, and names rebound to this machine by their Host."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._origins = settings.cors_origins
        self._names = {name.lower() for name in (*_LOCAL_NAMES, settings.host, *settings.allowed_hosts)}
        if not settings.loopback_only:
            self._names.add(socket.gethostname().lower())
            if settings.api_key:  # a shared server goes by names that it cannot know, and a page lacks the key
                self._names.add("*")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        app = self._app
        if not self._allows_host(host):
            message = f"the Host {host!r} is not a name of this server; start it with --allow-host to add one"
            app = failure_response(scope, Failure(403, "host_not_allowed", message))
        elif origin is not None and not self._allows_origin(origin, host):
            message = f"pages from {origin!r} may not use this server; start it with --cors-origin to allow them"
            app = failure_response(scope, Failure(403, "origin_not_allowed", message))
        await app(scope, receive, send)

    def _allows_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if self._names.isdisjoint((name, "*")):
                ipaddress.ip_address(name)  # only a name can be rebound, so any address will do
        except ValueError:
            return False
        return True

    def _allows_origin(self, origin: str, host: str) -> bool:
        return "*" in self._origins or origin in (f"http://{host}", f"https://{host}", *self._origins)


class KeyGuard:
    """Asks for the key everywhere but /health, in OpenAI's header or in Anthropic's."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key.strip().encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["path"] != "/health" and not self._has_key(Headers(scope=scope)):
            message = "the API key is missing or wrong; send it as 'Authorization: Bearer KEY' or 'x-api-key: KEY'"
            failure = Failure(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})
            app = failure_response(scope, failure)
        await app(scope, receive, send)

    def _has_key(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        return any(hmac.compare_digest(key.encode("latin-1"), self._key) for key in offered)
