"""One pass over a text: finds each opener, lets its format read on, and sorts what comes of it into events."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rawcall_parsers.attempts import CallAttempt, judge
from rawcall_parsers.events import Call, Event, Problem, Reasoning, Text
from rawcall_parsers.markers import Markers
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.toolset import Toolset

_CONTEXT = 80

Reader: TypeAlias = Callable[["Scan", str], Reading[list[CallAttempt]]]


class Claim(NamedTuple):
    """A format's claim on an opener."""

    follower: re.Pattern[str]
    name: str
    read: Reader


@dataclass(frozen=True)
class Repertoire:
    """The markers of several formats, to be looked for together, and their readers."""

    claims: Mapping[str, list[Claim]]
    enabled: Collection[str]  # The formats whose calls count.
    openers: Markers
    marked_openers: Markers  # Those that announce a call.
    closers: Markers
    call_ends: Markers  # The closers, without the ticks of a fence.
    boundaries: Markers  # Where a broken call is taken to end.
    leftovers: Markers  # What is dropped after a call.

    def format_at(self, opener: str, source: Source) -> Claim:
        """The format of an opener that has just been passed. Two that share one differ in what follows it."""
        claims = self.claims[opener]
        if len(claims) > 1:
            claims = [claim for claim in claims if claim.follower.match(source.window, source.at)]
        return claims[0]


class Scan:
    """The state that readers share. White space that only separates calls and reasoning is not prose."""

    start = 0  # Where the outermost opener being read begins.
    depth = 0  # How many markers enclose the position.
    has_prose = False
    in_call = False
    mentions_reasoning = False
    is_framed = False  # The text has shown tokens that frame its messages.
    allows_bare_words = False  # In the format being read, a string may lack its quotes.
    _unsent = 0  # Text before this has been given out or dropped.
    _blank = 0  # Between `_unsent` and this there is only white space, and tentative calls.
    _prose_start = 0
    _reasoning_end = 0
    _kept = (0, 0)  # How much content and how many outcomes came before the end of the last reasoning.

    def __init__(self, tools: Toolset | None, repertoire: Repertoire, reasoning_open: bool | None) -> None:
        self.source = Source()
        self.tools = tools
        self.repertoire = repertoire
        self.reasoning_open = reasoning_open
        self.events: list[Event] = []  # Since the caller last took them.
        self.content: list[str] = []
        self.reasoning: list[str] = []
        self.outcomes: list[Call | Problem] = []
        self._tentative: list[Call | Problem] = []

    def run(self) -> Reading[None]:
        source, repertoire = self.source, self.repertoire
        if self.reasoning_open:
            yield from repertoire.format_at("<think>", source).read(self, "")
        while not source.exhausted:
            if not self.has_prose and (yield from self._read_leading_word()):
                continue
            opener = yield from self.pass_prose(repertoire.openers)
            if not opener:
                break
            self.start, self.in_call = source.position, True
            source.skip(opener)
            format = repertoire.format_at(opener, source)
            if (attempts := (yield from format.read(self, opener))) and format.name in repertoire.enabled:
                self._report(attempts, format.name)
                if not source.exhausted:
                    yield from self._drop_leftovers()
            else:
                self._release()
        self._finish()

    def pass_prose(self, stops: Markers) -> Reading[str]:
        """Gives out text as prose as it arrives, up to the first of `stops`."""
        was_in_call, self.in_call = self.in_call, False
        while True:
            stop = self.source.search(stops)
            self._release()
            if stop is not None:
                self.in_call = was_in_call
                return stop
            yield

    def pass_reasoning(self, stops: Markers, ends_at: Callable[[str], Reading[bool]] | None = None) -> Reading[str]:
        """Gives out text as reasoning as it arrives, up to the first of `stops`, without white space at its ends.

        `ends_at` may turn a stop down, and must then move past it.
        """
        source, self.in_call = self.source, True
        yield from source.run(SPACE)
        sent = seen = source.position
        separator = "\n" if self.reasoning else ""
        while True:
            stop = source.search(stops)
            if fresh := source.text(seen, source.position).rstrip():
                piece = separator + source.text(sent, seen) + fresh
                self.reasoning.append(piece)
                self.events.append(Reasoning(piece))
                sent, separator = seen + len(fresh), ""
            seen = source.position
            if stop is None:
                yield
            elif not stop or ends_at is None or (yield from ends_at(stop)):
                self.drop()
                return stop

    def drop(self) -> None:
        """Leaves out of the prose all that has been read since the last of it. Tentative calls in it now count."""
        self.outcomes += self._tentative
        if self.reasoning_open is not None:
            self.events += self._tentative
        self._tentative = []
        self._unsent = self._blank = self._prose_start = self.source.position

    def reread_as_reasoning(self, end: int) -> None:
        """All since the last reasoning was reasoning too: the prompt had opened it."""
        if text := self.source.text(self._reasoning_end, end).strip():
            self.reasoning.append("\n" * bool(self.reasoning) + text)
        del self.content[self._kept[0] :], self.outcomes[self._kept[1] :]
        self._tentative.clear()
        self.has_prose = bool(self.content)

    def end_reasoning(self) -> None:
        self.drop()
        self._reasoning_end, self._kept = self.source.position, (len(self.content), len(self.outcomes))

    @property
    def has_reasoned(self) -> bool:
        return self._reasoning_end > 0

    def prose_before(self) -> str:
        """The end of the prose that leads up to the opener."""
        return self.source.text(max(self._prose_start, self.start - _CONTEXT), self.start) if self.has_prose else ""

    def line_before(self) -> str:
        """The end of the prose on the opener's line."""
        return self.prose_before().rpartition("\n")[2].strip() if self.has_prose else ""

    def _read_leading_word(self) -> Reading[bool]:
        """Some calls start with an ordinary word and no marker. They are looked for only before any prose."""
        source, self.in_call = self.source, False
        character = yield from source.run(SPACE)
        if not (character.isalnum() or character == "_" or (character and self.tools and self.tools.odd_names)):
            return False
        start = source.position
        for claim in self.repertoire.claims.get("", ()):
            self.start, self.in_call = start, False
            if (attempts := (yield from claim.read(self, ""))) and claim.name in self.repertoire.enabled:
                self._report(attempts, claim.name)
                yield from self._drop_leftovers()
                return True
            if self._prose_start > start:  # It has dropped a header.
                self._release()
                return True
            source.seek(start)
        return False

    def _release(self) -> None:
        source = self.source
        position = source.base + source.at
        if position <= self._blank:
            return
        text = source.text(self._blank, position)
        follows_prose = self.has_prose and self._unsent > self._prose_start
        if follows_prose or not text.isspace():
            if self._unsent < self._blank:
                text = source.text(self._unsent, position)
            if self._prose_start and not self.has_prose:
                text = text.lstrip()
            self._tentative.clear()
            self.content.append(text)
            self.events.append(Text(text))
            self.has_prose, self._unsent = True, position
        self._blank = position

    def _report(self, attempts: list[CallAttempt], format: str) -> None:
        position = self.source.position
        attempts[0].start, attempts[-1].end = self.start, position
        self._tentative += judge(attempts, self.tools, format, self.source)
        if all(attempt.is_tentative for attempt in attempts):
            self._blank = position
        else:
            self.drop()

    def _drop_leftovers(self) -> Reading[None]:
        """Separators, closers that had no opener, and the token that ends the turn."""
        source, leftovers, self.in_call = self.source, self.repertoire.leftovers, False
        while (yield from source.run(SPACE)):
            if (yield from self._is_at_longer_opener()) or not (yield from source.take_or_end(leftovers)):
                return
            if self._tentative:
                self._blank = source.position
            else:
                self.drop()

    def _is_at_longer_opener(self) -> Reading[bool]:
        """An opener may begin with the token that ends a message."""
        closer = yield from self.source.peek(self.repertoire.leftovers)
        return bool(closer) and len((yield from self.source.peek(self.repertoire.openers))) > len(closer)

    def _finish(self) -> None:
        self.in_call = False
        if self._tentative:
            self.drop()
        elif not self.has_prose and not self._prose_start and (text := self.source.text(0, self.source.position)):
            self.content.append(text)
            self.events.append(Text(text))
        if self.reasoning_open is None:
            self.events += self.outcomes
