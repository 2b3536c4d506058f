"""Sends a reply's events to the caller, and collects them into its message. Nothing that is sent is taken back."""

import secrets
import string
from collections.abc import Callable, Sequence

from rawcall.reply import Event, ReasoningDelta, TextDelta
from rawcall.turn.stops import StopFilter
from rawcall_parsers import Call
from rawcall_templates.escaping import BREAK, unescape
from rawcall_templates.messages import Message, Part, ReasoningPart, TextPart, ToolCall

_ID_CHARACTERS = string.digits + string.ascii_lowercase


class _Unescaper:
    """A model copies markers from its prompt with the breaks that make them harmless. The caller wants them without."""

    def __init__(self) -> None:
        self._held = ""  # a break that may be the first of a pair

    def feed(self, text: str) -> str:
        text = self._held + text
        self._held = BREAK * ((len(text) - len(text.rstrip(BREAK))) % 2)
        return unescape(text.removesuffix(self._held))


class ReplyBuilder:
    def __init__(self, emit: Callable[[Event], None], stops: Sequence[str]) -> None:
        self._emit = emit
        self._stops = StopFilter(stops)
        self._id_stem = secrets.choice(string.ascii_lowercase) + "".join(
            secrets.choice(_ID_CHARACTERS) for _ in range(5)
        )
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_gap = ""
        self._begun = False
        self._prose_unescaper, self._reasoning_unescaper = _Unescaper(), _Unescaper()
        self._spaces: list[str] = []  # sent only if more prose follows them
        self.calls: list[ToolCall] = []

    @property
    def stop_sequence(self) -> str | None:
        return self._stops.met

    @property
    def has_answered(self) -> bool:
        return bool(self._text or self.calls or self.stop_sequence)

    def write(self, text: str) -> bool:
        """Send prose, but for what may yet prove to be a stop string or trailing space. False once a stop is met."""
        text = text if self._begun else text.lstrip()
        self._begun = self._begun or bool(text)
        ready = self._stops.feed(self._prose_unescaper.feed(text))
        self._send_up_to(len(ready if self.stop_sequence else ready.rstrip()), ready)
        return self.stop_sequence is None

    def write_heading(self, text: str) -> None:
        self.write(f"{text}: ")
        self._begun = False  # a model's first token may bring a space of its own

    def flush(self) -> None:
        rest = self._stops.flush()
        self._send_up_to(len(rest.rstrip()), rest)

    def start_afresh(self) -> None:
        """Set what a new attempt writes apart from what is already out."""
        self._spaces, self._begun = ["\n\n"] if self._text else [], False
        self._reasoning_gap = "\n" if self._reasoning else ""

    def _send_up_to(self, end: int, text: str) -> None:
        if end:
            self.send_text("".join(self._spaces) + text[:end])
            self._spaces.clear()
        self._spaces.append(text[end:])

    def send_text(self, text: str) -> None:
        if text:
            self._text.append(text)
            self._emit(TextDelta(text))

    def send_reasoning(self, text: str) -> None:
        if text := self._reasoning_unescaper.feed(text if self._reasoning else text.lstrip()):
            text, self._reasoning_gap = self._reasoning_gap + text, ""
            self._reasoning.append(text)
            self._emit(ReasoningDelta(text))

    def send_call(self, call: Call, confidence: float | None) -> None:
        # Nine letters and digits, as Mistral demands; some clients order calls by sorting their ids.
        sent = ToolCall(f"{self._id_stem}{len(self.calls):03}", call.name, call.arguments, confidence=confidence)
        self.calls.append(sent)
        self._emit(sent)

    def message(self) -> Message:
        text, reasoning = "".join(self._text), "".join(self._reasoning)
        parts: list[Part] = [ReasoningPart(reasoning), *([TextPart(text)] if text else [])]
        return Message("assistant", tuple(parts) if reasoning else text, tuple(self.calls))
