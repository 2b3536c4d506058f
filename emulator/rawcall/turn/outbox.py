"""What has been sent to the caller. Nothing that enters here is taken back."""

import secrets
import string
from collections.abc import Callable, Sequence

from rawcall.reply import Event, ReasoningDelta, TextDelta
from rawcall_parsers import Call
from rawcall_templates.messages import Message, Part, ReasoningPart, TextPart, ToolCall

_ID_CHARACTERS = string.digits + string.ascii_lowercase


class Outbox:
    def __init__(self, emit: Callable[[Event], None], own_stops: Sequence[str], callers_stops: Sequence[str]) -> None:
        self._emit = emit
        self._stops = (*callers_stops, *own_stops)
        self._callers_stops = callers_stops
        self._id_stem = secrets.choice(string.ascii_lowercase) + "".join(
            secrets.choice(_ID_CHARACTERS) for _ in range(5)
        )
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._held = ""
        self.calls: list[ToolCall] = []
        self.stop_sequence: str | None = None

    @property
    def has_answered(self) -> bool:
        return bool(self._text or self.calls or self.stop_sequence)

    @property
    def has_reasoned(self) -> bool:
        return bool(self._reasoning)

    def write(self, text: str) -> bool:
        """Send prose, but for what may yet prove to be a stop string or trailing space. False once a stop is met."""
        held = self._held + text if self._text or self._held else text.lstrip()
        if found := [(at, stop) for stop in self._stops if (at := held.find(stop)) >= 0]:
            at, stop = min(found)
            self._held = ""
            if stop in self._callers_stops:
                self.stop_sequence = stop
            self.send_text(held[:at] if self.stop_sequence else held[:at].rstrip())
            return False
        begun = max((_begun(stop, held) for stop in self._stops), default=0)
        ready = len(held[: len(held) - begun].rstrip())
        self._held = held[ready:]
        self.send_text(held[:ready])
        return True

    def flush(self) -> None:
        self.send_text(self._held.rstrip())
        self._held = self._held[len(self._held.rstrip()) :]

    def send_text(self, text: str) -> None:
        if text:
            self._text.append(text)
            self._emit(TextDelta(text))

    def send_reasoning(self, text: str) -> None:
        if text := text if self._reasoning else text.lstrip():
            self._reasoning.append(text)
            self._emit(ReasoningDelta(text))

    def send_call(self, call: Call) -> None:
        # Nine letters and digits, as Mistral demands; some clients order calls by sorting their ids.
        sent = ToolCall(f"{self._id_stem}{len(self.calls):03}", call.name, call.arguments)
        self.flush()
        self.calls.append(sent)
        self._emit(sent)

    def message(self) -> Message:
        text, reasoning = "".join(self._text), "".join(self._reasoning)
        parts: list[Part] = [ReasoningPart(reasoning), *([TextPart(text)] if text else [])]
        return Message("assistant", tuple(parts) if reasoning else text, tuple(self.calls))


def _begun(stop: str, text: str) -> int:
    """How much of the stop string the text ends with."""
    return next((size for size in range(min(len(stop) - 1, len(text)), 0, -1) if text.endswith(stop[:size])), 0)
