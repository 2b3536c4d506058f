"""Reads what a model writes freely, and sorts it into prose, reasoning and calls as it comes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from rawcall.grammar.nodes import Node
from rawcall.turn.generation import Generation
from rawcall.turn.outbox import Outbox
from rawcall.turn.plan import Plan
from rawcall_parsers import Call, Event, Problem, Reasoning, StreamParser, Text, Toolset
from rawcall_templates.dialects import Dialect

_LONGEST_LINK = 24  # characters between two calls; more is the model inventing what they returned
_LONGEST_OPENER = 300


@dataclass
class Reading:
    calls: list[Call] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    held_text: str = ""  # the prose, where it was to be held back
    opened: bool = False  # a call began, and was left for the grammar to write
    cut: bool = False
    tokens: int = 0
    raw: str = ""  # up to the call that began, if one did

    @property
    def before_calls(self) -> str:
        return self.raw[: self.problems[0].start] if self.problems else self.raw


class Reader:
    """Reads one job. Under a grammar a call's opener ends it, and other formats count only as a whole reply."""

    def __init__(
        self, plan: Plan, generation: Generation, outbox: Outbox, *, calls: bool = True, hold: bool = False
    ) -> None:
        self._generation = generation
        self._outbox = outbox
        self._hold = hold
        self._stops = [stop.strip() for stop in (*plan.settings.stops, *plan.request.stop) if stop.strip()]
        self._own_stops = plan.settings.stops
        allowed, dialect = plan.request.allowed if calls else Toolset(()), plan.settings.dialect
        self._guided = generation.guided
        self._format = dialect.format
        self._opener = _opener(dialect, tuple(tool.name for tool in allowed)) if self._guided and allowed else None
        self._thinking = plan.prompt.reasoning_open and not generation.written
        self._parser = StreamParser(allowed, reasoning_open=self._thinking, formats=None if allowed else ())
        self._reading = Reading()
        self._raw = ""
        self._after_calls = ""
        self._spoke = False

    def read(self, prefill: str = "", grammar: Node | None = None, until: tuple[str, ...] = ()) -> Reading:
        reading = self._reading
        self._take(prefill)
        with self._generation.job(prefill=prefill, grammar=grammar) as (output, pieces):
            ended = not all(self._take(piece) and not self._raw[-32:].rstrip().endswith(until) for piece in pieces)
        if not ended:
            self._sort(self._parser.close())
        if not self._hold:
            self._outbox.flush()
        reading.cut, reading.tokens, reading.raw = output.cut, output.tokens, self._raw
        return reading

    def _take(self, piece: str) -> bool:
        self._raw += piece
        return self._sort(self._parser.feed(piece)) and not self._call_opens(len(piece))

    def _call_opens(self, fresh: int) -> bool:
        if self._opener is None or self._reading.calls or not self._parser.in_call:
            return False
        found = self._opener.search(self._raw, max(0, len(self._raw) - fresh - _LONGEST_OPENER))
        if found is None or found.end() <= len(self._raw) - fresh or self._thinking:
            return False
        self._raw = self._raw[: found.start()]
        self._reading.opened = True
        return True

    def _sort(self, events: Iterable[Event]) -> bool:
        """False once there is no point in reading on."""
        for event in events:
            self._thinking = isinstance(event, Reasoning)
            match event:
                case Reasoning(text):
                    self._outbox.send_reasoning(text)
                case Text(text) if self._reading.calls:
                    if not self._follow_calls(text):
                        return False
                case Text(text):
                    if not self._say(text):
                        return False
                case Call() if self._guided and self._spoke and event.format != self._format:
                    if not self._say(self._raw[event.start : event.end]):
                        return False
                case Call():
                    self._reading.calls.append(event)
                    self._after_calls = ""
                case Problem():
                    self._reading.problems.append(event)
        return True

    def _say(self, text: str) -> bool:
        self._spoke = self._spoke or bool(text.strip())
        if not self._hold:
            return self._outbox.write(text)
        reading = self._reading
        reading.held_text += text
        for stop in self._own_stops:
            at = reading.held_text.find(stop, max(0, len(reading.held_text) - len(text) - len(stop)))
            if at >= 0:
                reading.held_text = reading.held_text[:at]
                return False
        return not (self._opener and self._spoke)  # a guided turn holds prose only to see whether a call comes first

    def _follow_calls(self, text: str) -> bool:
        self._after_calls += text
        after, calls = self._after_calls.strip(), self._reading.calls
        if any(stop in after for stop in self._stops):
            return False
        if not after or any(stop.startswith(after) for stop in self._stops):
            return True
        if self._guided and calls[0].format != self._format:
            self._reading.calls = []
            return self._say(self._raw[calls[0].start : calls[-1].end] + self._after_calls)
        return len(after) <= _LONGEST_LINK


@lru_cache(maxsize=64)
def _opener(dialect: Dialect, names: tuple[str, ...]) -> re.Pattern[str]:
    if dialect.format != "python":
        return re.compile(re.escape(dialect.opener.removesuffix("[").strip()))
    # A bracket is common in prose, so only a reply that starts with one may get the name wrong.
    return re.compile(rf"\[\s?(?:{'|'.join(map(re.escape, names))})\(|\A\s*\[[\w.-]+\(")
