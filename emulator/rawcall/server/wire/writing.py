"""What the replies of all wire formats share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from rawcall.reply import Event, Reply
from rawcall.server.failures import Failure
from rawcall.stream import Stream
from rawcall_templates.messages import ToolCall

END_OF_CHUNKS = "data: [DONE]\n\n"


class Writer(ABC):
    """Writes one turn, either whole or as server-sent events."""

    @abstractmethod
    def whole(self, reply: Reply) -> dict[str, Any]: ...

    @abstractmethod
    def frames(self, item: Event | Failure) -> str:
        """The events for one item. Those for a reply or a failure end the stream."""

    def prepare(self, stream: Stream) -> None:  # noqa: B027
        """Learn what the opening needs from a turn that has not begun. It runs in a thread, and may block."""

    def opening(self) -> str:
        """The first events. While this is empty, it is asked for again before each write."""
        return ""

    def life_sign(self) -> str:
        """What a silent stream sends, so that the client keeps waiting."""
        return ": keep-alive\n\n"

    def belongs_in_stream(self, failure: Failure) -> bool:
        """Whether clients look for this failure among the events, even where it could still set the status."""
        return False


def confidence_field(call: ToolCall) -> dict[str, float]:
    return {} if call.confidence is None else {"confidence": call.confidence}


def to_json(data: Mapping[str, Any]) -> str:
    # All ASCII, so that no client can take a character such as U+2028 for the end of an event's line.
    return json.dumps(data, separators=(",", ":"))


def data_frame(data: Mapping[str, Any]) -> str:
    return f"data: {to_json(data)}\n\n"


def named_frame(name: str, fields: Mapping[str, Any]) -> str:
    return f"event: {name}\n{data_frame({**fields, 'type': name})}"
