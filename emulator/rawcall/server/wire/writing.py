"""What the replies of all wire formats share."""

import json
from collections.abc import Mapping
from typing import Any, Protocol

from rawcall.reply import Event, Reply
from rawcall.server.failures import Failure

KEEP_ALIVE = ": keep-alive\n\n"


class Writer(Protocol):
    """Writes one turn, either whole or as server-sent events."""

    def whole(self, reply: Reply) -> dict[str, Any]: ...

    def opening(self) -> str: ...

    def frames(self, item: Event | Failure) -> str:
        """The events for one item. Those for a reply or a failure end the stream."""


def to_json(data: Mapping[str, Any]) -> str:
    # All ASCII, so that no client can take a character such as U+2028 for the end of an event's line.
    return json.dumps(data, separators=(",", ":"))


def data_frame(data: Mapping[str, Any]) -> str:
    return f"data: {to_json(data)}\n\n"


def named_frame(name: str, fields: Mapping[str, Any]) -> str:
    return f"event: {name}\n{data_frame({**fields, 'type': name})}"
