"""The text fed so far, and a position in it.

Code that reads is written as generators which yield when they need more text. Each step here gives the answer that
it would give on the whole text, or waits; that is why the way a text is cut cannot change its parse. The window may
slide during a wait, so `at` must be read after it, never before.
"""

import re
from collections.abc import Generator
from io import StringIO
from typing import TypeAlias, TypeVar

from rawcall_parsers.markers import LOOKBEHIND, Markers, is_open_tag

T = TypeVar("T")
Reading: TypeAlias = Generator[None, None, T]

SPACE = re.compile(r"\s*")
BLANKS = re.compile(r"[ \t]*")

_WINDOW = 256
_FREE_REREADING = 10_000


class Source:
    """Only a short window is joined with each new chunk, so that tiny chunks stay linear."""

    window = ""
    base = 0  # Where the window starts in the whole text.
    at = 0  # The position, within the window.
    closed = False
    _history: StringIO | None = None
    _reread = 0

    def append(self, chunk: str) -> None:
        if self.at > _WINDOW:
            done = self.at - LOOKBEHIND
            self._history = self._history or StringIO(newline="")
            self._history.seek(self.base)
            self._history.write(self.window[:done])
            self.window, self.base, self.at = self.window[done:], self.base + done, LOOKBEHIND
        self.window += chunk

    @property
    def position(self) -> int:
        return self.base + self.at

    @property
    def exhausted(self) -> bool:
        return self.closed and self.at == len(self.window)

    def text(self, start: int, end: int) -> str:
        if start >= self.base or self._history is None:
            return self.window[start - self.base : end - self.base]
        self._history.seek(start)
        return self._history.read(min(end, self.base) - start) + self.window[: max(end - self.base, 0)]

    def seek(self, position: int) -> None:
        """Steps back over text that will be read at most once more."""
        if (start := max(position - LOOKBEHIND, 0)) < self.base:
            self.window, self.base = self.text(start, self.base) + self.window, start
        self.at = position - self.base

    def retry(self, position: int) -> None:
        """Steps back after a wrong guess, unless the text has caused so many that reading would not stay linear."""
        reread = self._reread + self.position - position
        if reread <= 2 * self.position + _FREE_REREADING:
            self._reread = reread
            self.seek(position)

    def search(self, markers: Markers) -> str | None:
        """Moves up to the next marker and names it. Gives "" at the end, and None if more text is needed."""
        pattern, groups = markers.compiled
        while match := pattern.search(self.window, self.at):
            self.at = match.start()
            literal, open_ended = groups[match.lastindex]
            if open_ended and not self.closed and match.end() == len(self.window):
                return None
            if literal:
                return literal
            self.at += 1
        self.at = len(self.window)
        return "" if self.closed else None

    def find(self, markers: Markers) -> Reading[str]:
        """Moves up to the next marker, or to the end."""
        while (literal := self.search(markers)) is None:
            yield
        return literal

    def peek(self, markers: Markers) -> Reading[str]:
        """The marker that starts here, or ""."""
        pattern, groups = markers.compiled
        while self.at == len(self.window) and not self.closed:
            yield
        while match := pattern.match(self.window, self.at):
            literal, open_ended = groups[match.lastindex]
            if self.closed or not open_ended or match.end() < len(self.window):
                return literal
            yield
        return ""

    def take(self, markers: Markers) -> Reading[str]:
        """Moves past the marker that starts here, if one does."""
        literal = yield from self.peek(markers)
        if literal:
            self.skip(literal)
        return literal

    def skip(self, literal: str) -> None:
        """Moves past a marker that has been found here."""
        self.at = self.window.index(">", self.at) + 1 if is_open_tag(literal) else self.at + len(literal)

    def ends_in(self, markers: Markers) -> Reading[bool]:
        """Whether the text ends here, or partway through a marker, which is then passed."""
        if not (yield from self.peek(markers)) and markers.compiled[0].match(self.window, self.at):
            self.at = len(self.window)
        return self.exhausted

    def take_or_end(self, markers: Markers) -> Reading[bool]:
        """Moves past a marker, whole or cut off. False if the text goes on with something else."""
        return bool((yield from self.take(markers))) or (yield from self.ends_in(markers))

    def run(self, characters: re.Pattern[str]) -> Reading[str]:
        """Moves past a run such as `[a-z]*`, and gives the character that follows, or "" at the end."""
        while True:
            match = characters.match(self.window, self.at)
            self.at = match.end() if match else self.at
            if self.closed or self.at < len(self.window):
                return self.window[self.at : self.at + 1]
            yield

    def word(self, characters: re.Pattern[str]) -> Reading[str]:
        """Moves past a run, and gives it."""
        start = self.position
        yield from self.run(characters)
        return self.text(start, self.position)

    def look(self, runs: re.Pattern[str]) -> Reading[tuple[str, str]]:
        """Without moving: what a short series of optional runs matches here, and the character after that."""
        while True:
            match = runs.match(self.window, self.at)
            end = match.end() if match else self.at
            if self.closed or end < len(self.window):
                return self.window[self.at : end], self.window[end : end + 1]
            yield

    def advance(self, runs: re.Pattern[str]) -> Reading[str]:
        """Moves past what `look` sees, and gives it."""
        text, _ = yield from self.look(runs)
        self.at += len(text)
        return text

    def next_character(self) -> Reading[str]:
        while self.at == len(self.window) and not self.closed:
            yield
        return self.window[self.at : self.at + 1]
