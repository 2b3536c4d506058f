"""Puts the user's own example exchanges into a conversation, where they read as its latest turns."""

from collections.abc import Sequence

from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.call_ids import pair_results
from rawcall_templates.messages import Message
from rawcall_templates.prompt_writer import ToolPlaces


def with_demonstrations(
    messages: Sequence[Message], tools: ToolPlaces, demonstrations: Sequence[Message]
) -> tuple[Sequence[Message], ToolPlaces]:
    """They stand directly before the last request, and the tools of that request stand before them."""
    if not demonstrations:
        return messages, tools
    start, end = _last_request(messages)
    places: dict[int, list[ToolSpec]] = {}
    for index in sorted(tools):
        moved = min(index, start) if index <= end else index + len(demonstrations)
        places.setdefault(moved, []).extend(tools[index])
    # Pairing again keeps the ids apart, since the two lists were numbered separately.
    return pair_results([*messages[:start], *demonstrations, *messages[start:]]), places


def _last_request(messages: Sequence[Message]) -> tuple[int, int]:
    """The first and the last index of the last run of user messages; without one, where the dialogue opens."""
    roles = [message.role for message in messages]
    opening = next((index for index, role in enumerate(roles) if role != "system"), len(roles))
    start = end = max((index for index, role in enumerate(roles) if role == "user"), default=opening)
    while start > 0 and roles[start - 1] == "user":
        start -= 1
    return start, end
