"""Where an engine is, with its credentials kept apart so that they are never shown."""

import base64
import re
from dataclasses import dataclass, field

import httpx

from rawcall.errors import ModelError

_ENDPOINT = re.compile(r"/(chat/completions|completions)$")
_NATIVE_ENDPOINT = re.compile(r"(/v1|/completion|/api|/api/generate)$")
_VERSION = re.compile(r"/v\d")


@dataclass(frozen=True)
class Address:
    root: str  # where an engine's own routes start
    api: str  # where its OpenAI routes start
    query: str = field(repr=False)
    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    def redact(self, text: str) -> str:
        """An engine's message may quote the request's credentials."""
        for secret in self.secrets:
            text = text.replace(secret, "[hidden]")
        return text


def read_address(url: str, key: str | None) -> Address:
    """The URL may be the server's root, its `/v1`, or the endpoint itself."""
    try:
        parts = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host or (parts.port or 0) > 65535:
        # The URL is not quoted, because it may hold a password.
        raise ModelError("an engine needs a URL such as http://127.0.0.1:8080")

    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ModelError("the engine's key holds characters that an HTTP header cannot carry")
    basic = base64.b64encode(f"{parts.username}:{parts.password}".encode()).decode() if parts.userinfo else ""
    authorization = f"Bearer {key}" if key else f"Basic {basic}" if basic else None
    secrets = {key, basic, parts.password or parts.username, parts.userinfo.decode(), parts.query.decode()}
    secrets |= {value for name, value in parts.params.multi_items() if re.search("(?i)key|token|sig|secret", name)}

    origin = f"{parts.scheme}://{parts.netloc.decode()}"
    path, named = _ENDPOINT.subn("", parts.raw_path.decode().partition("?")[0].rstrip("/"))
    root = _NATIVE_ENDPOINT.sub("", path)
    return Address(
        root=origin + root,
        api=origin + (path if named or _VERSION.search(path) else path + "/v1"),
        query=parts.query.decode(),
        authorization=authorization,
        secrets=tuple(sorted(filter(None, secrets), key=len, reverse=True)),
    )
