"""Reads what a model writes freely, and sorts it into prose, reasoning and calls as it comes."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field

from rawcall.grammar.nodes import Node
from rawcall.turn.reply_builder import ReplyBuilder
from rawcall.turn.runner import Runner
from rawcall.turn.stops import StopFilter
from rawcall_parsers import Call, Event, Problem, Reasoning, Text, Toolset

_LONGEST_LINK = 24  # characters between two calls; more is the model inventing what they returned
_LONGEST_OPENER = 300


@dataclass(frozen=True)
class Reading:
    calls: list[Call] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    held_text: str = ""  # the prose, where it was to be held back
    opened: bool = False  # a call began, and was left for the grammar to write
    cut: bool = False
    tokens: int = 0
    raw: str = ""  # up to the call that began, or the turn that the model began to invent

    @property
    def before_calls(self) -> str:
        starts = [*(call.start for call in self.calls), *(problem.start for problem in self.problems)]
        return self.raw[: min(starts, default=None)]

    def thought(self, closers: Iterable[str]) -> str:
        """The raw text up to the end of its reasoning."""
        return max(("".join(self.raw.rpartition(closer)[:2]) for closer in closers), key=len)


class JobReader:
    """Reads one job, and sends its prose unless told to `hold` it.

    With `hands_over`, a call's opener ends the job so that a grammar can take over, and calls in other formats count
    only as a whole reply.
    """

    def __init__(
        self, runner: Runner, builder: ReplyBuilder, *, calls: bool = True, hold: bool = False, hands_over: bool = False
    ) -> None:
        plan = runner.plan
        self._hands_over = hands_over
        self._runner = runner
        self._builder = builder
        self._hold = hold
        self._invention = StopFilter(plan.settings.stops)
        self._callers_stops = plan.request.stop
        self._stops = [stop.strip() for stop in (*plan.settings.stops, *plan.request.stop) if stop.strip()]
        allowed, dialect = plan.request.allowed if calls else Toolset(()), plan.settings.dialect
        self._format = dialect.format
        self._opener = dialect.opening([tool.name for tool in allowed]) if hands_over and allowed else None
        self._thinking = plan.prompt.reasoning_open and not runner.written
        self._parser = dialect.parser(allowed, self._thinking)
        self._closers = plan.settings.reasoning.closers
        self._raw = io.StringIO(newline="")  # a str would be copied whole for every piece
        self._calls: list[Call] = []
        self._problems: list[Problem] = []
        self._held: list[str] = []
        self._opened_at: int | None = None
        self._quoted_to: int | None = None
        self._after_calls = ""
        self._spoke = False

    def read(
        self, prefill: str = "", grammar: Node | None = None, until: tuple[str, ...] = (), limit: int | None = None
    ) -> Reading:
        self._take(prefill)
        with self._runner.job(prefill=prefill, grammar=grammar, limit=limit) as (output, pieces):
            whole = all(self._take(piece) and not (until and self._reaches(until, len(piece))) for piece in pieces)
        if whole:
            self._sort(self._parser.close())
        self._pass_on(self._invention.flush())
        raw = self._raw.getvalue()[: self._opened_at]
        if (stop := self._invention.met) is not None:
            raw = raw.rpartition(stop)[0]
            if stop in self._callers_stops:
                self._pass_on("" if self._hold else stop)  # so that the caller learns which of its stops it was
        self._builder.flush()
        opened = self._opened_at is not None
        return Reading(self._calls, self._problems, "".join(self._held), opened, output.cut, output.tokens, raw)

    def _take(self, piece: str) -> bool:
        """False once there is no point in reading on."""
        self._raw.write(piece)
        return self._sort(self._parser.feed(piece)) and not self._call_opens(len(piece))

    def _since(self, start: int) -> str:
        self._raw.seek(max(start, 0))
        return self._raw.read()

    def _between(self, start: int, end: int) -> str:
        return self._since(start)[: end - start]

    def _has_stop(self, text: str) -> bool:
        return any(stop in text for stop in self._stops)

    def _reaches(self, endings: tuple[str, ...], fresh: int) -> bool:
        """Whatever follows an ending in its piece is left for the next job to write again."""
        tail = self._since(self._raw.tell() - fresh - _LONGEST_OPENER)
        ends = [tail.index(ending) + len(ending) for ending in endings if ending in tail]
        if ends and tail[min(ends) :].strip():
            self._raw.truncate(self._raw.tell() - len(tail) + min(ends))
        return bool(ends)

    def _call_opens(self, fresh: int) -> bool:
        if self._opener is None or self._calls or not self._parser.in_call:
            return False
        start = max(0, self._raw.tell() - fresh - _LONGEST_OPENER)
        tail = self._since(start)
        # Only at the reply's real start may the pattern's \A match.
        openers = self._opener.finditer(tail, 1 if start else 0)
        found = next((match for match in openers if match.end() > len(tail) - fresh), None)
        if found is None or (self._thinking and not tail[: found.start()].rstrip().endswith(self._closers)):
            return False
        self._opened_at = start + found.start()
        return True

    def _sort(self, events: Iterable[Event]) -> bool:
        return all(map(self._sort_one, events))

    def _sort_one(self, event: Event) -> bool:
        self._thinking = isinstance(event, Reasoning)
        match event:
            case Reasoning(text):
                self._builder.send_reasoning(text)
            case Text(text):
                return self._follow_calls(text) if self._calls else self._say(text)
            case Call() | Problem() if self._spoke and self._is_foreign(event):
                return self._quote(event.start, event.end)
            case Call() | Problem() if self._calls and self._has_stop(self._between(self._calls[-1].end, event.start)):
                return False  # the parser drops control tokens between calls, so they never arrive as text
            case Call():
                self._calls.append(event)
                self._after_calls = ""
            case Problem():
                self._problems.append(event)
        return True

    def _is_foreign(self, attempt: Call | Problem) -> bool:
        return self._hands_over and attempt.format != self._format

    def _quote(self, start: int, end: int) -> bool:
        """Treat as prose what the parser took for calls."""
        goes_on = self._say(self._between(start, end))
        self._quoted_to = end
        return goes_on

    def _say(self, text: str) -> bool:
        if self._quoted_to is not None:  # the parser drops the white space after a call
            rest, self._quoted_to = self._since(self._quoted_to), None
            text = rest.removesuffix(rest.lstrip()) + text.lstrip()
        self._spoke = self._spoke or bool(text.strip())
        if not self._pass_on(self._invention.feed(text)) or self._invention.met is not None:
            return False
        # Before a grammar takes over, prose is held only to see whether a call comes first.
        return not (self._hold and self._opener and self._spoke)

    def _pass_on(self, text: str) -> bool:
        if not self._hold:
            return self._builder.write(text)
        self._held.append(text)
        return True

    def _follow_calls(self, text: str) -> bool:
        self._after_calls += text
        after, calls = self._after_calls.strip(), self._calls
        if self._has_stop(after):
            return False
        if not after or any(stop.startswith(after) for stop in self._stops):
            return True
        if self._is_foreign(calls[0]):
            self._calls = []
            return self._quote(calls[0].start, calls[-1].end) and self._say(self._after_calls)
        return len(after) <= _LONGEST_LINK
