"""Parses a reply whose frames or calls the general parser does not know, from what was learned of the template.

A reply is a series of parts: reasoning, prose and calls. Between them the parser stands at a *break*, where it drops
the template's own framing. Prose goes through the general parser, which also judges each call against its tool.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from rawcall_parsers import Call, Event, Problem, Reasoning, StreamParser, Text, Toolset, parse
from rawcall_parsers.caching import bounded_cache
from rawcall_templates.dialects import DIALECTS
from rawcall_templates.native.call_reading import read_calls
from rawcall_templates.native.frames import Frames
from rawcall_templates.native.spelling import Spelling
from rawcall_templates.native.syntax import NAME
from rawcall_templates.pieces import through_first_tag
from rawcall_templates.thinking import Thinking

OWN_FORMAT = "native"

Part = Literal["break", "reasoning", "prose", "calls", "stop"]
_SHORTEST_OPENER = 3  # in prose, a shorter one and a tool's name are more likely words


class _Marks:
    """Texts to watch for. Each begins a part, of which the last so many characters are already the start."""

    def __init__(self, marks: Mapping[str, tuple[Part, int]]) -> None:
        self.marks = {mark: meaning for mark, meaning in marks.items() if mark}
        self._any = re.compile("|".join(map(re.escape, sorted(self.marks, key=len, reverse=True))) or "(?!)")
        self._starts = {mark[:end] for mark in self.marks for end in range(1, len(mark))}
        self._longest = max(map(len, self.marks), default=0)

    def find(self, text: str, is_whole: bool) -> tuple[int, str]:
        """Where the first mark is. It is empty if there is none yet, and the text is settled up to that place."""
        starts = range(max(len(text) - self._longest, 0), len(text))
        unsure = next((start for start in starts if not is_whole and text[start:] in self._starts), len(text))
        found = self._any.search(text)
        return (found.start(), found[0]) if found and found.start() < unsure else (unsure, "")


@bounded_cache(megabytes=8, unseen=lambda marks: sum(200 * len(mark) for part in marks.values() for mark in part.marks))
def _marks(spelling: Spelling, frames: Frames, opener: str, closer: str, names: tuple[str, ...]) -> dict[Part, _Marks]:
    triggers = spelling.triggers(names) if names else []
    space = spelling.opener.removesuffix(spelling.opener.lstrip())
    links = [link.lstrip() for link in (frames.before_later_call or "", closer + space) if link.strip()]
    starts: dict[str, tuple[Part, int]] = {frames.before_prose.lstrip(): ("prose", 0)}
    starts |= {trigger: ("calls", len(trigger)) for trigger in triggers}
    linked = {link + start: meaning for link in links for start, meaning in starts.items() if start}
    endings: dict[str, tuple[Part, int]] = {frames.after_prose.strip(): ("break", 0)}
    endings |= {stop.strip(): ("stop", len(stop.strip())) for stop in frames.stops}
    closers: dict[str, tuple[Part, int]] = dict.fromkeys(
        (closer.strip(), through_first_tag(closer).strip()), ("break", 0)
    )
    is_clear = len((spelling.opener + spelling.syntax.arguments.start).strip().partition(NAME)[0]) > _SHORTEST_OPENER
    return {
        "break": _Marks({**closers, **endings, **linked, **starts, opener.strip(): ("reasoning", 0)}),
        "reasoning": _Marks(closers),
        "prose": _Marks({**endings, **linked, **{mark: starts[mark] for mark in triggers if is_clear}}),
    }


class NativeParser:
    def __init__(
        self, spelling: Spelling, frames: Frames, thinking: Thinking, tools: Toolset, reasoning_open: bool
    ) -> None:
        self._spelling = spelling
        self._stops = [stop.strip() for stop in frames.stops]
        self._tools = tools
        self._marks = _marks(spelling, frames, thinking.opener, thinking.closer, tuple(tool.name for tool in tools))
        self._part: Part = "reasoning" if reasoning_open else "break"
        self._text = ""  # what is not settled yet
        self._position = 0  # where that begins in the reply
        self._prose: StreamParser | None = None
        self._prose_start = 0
        self._reasoned = False

    @property
    def in_call(self) -> bool:
        return self._part in ("reasoning", "calls") or (self._prose is not None and self._prose.in_call)

    def feed(self, chunk: str) -> list[Event]:
        self._text += chunk
        if self._part == "calls" and not any(stop in self._text[-len(chunk) - len(stop) :] for stop in self._stops):
            return []
        return list(self._advance(is_whole=False))

    def close(self) -> list[Event]:
        return [*self._advance(is_whole=True), *self._end_prose()]

    def _advance(self, is_whole: bool) -> Iterator[Event]:
        while self._text:
            before = (self._part, self._position)
            if self._part == "stop":  # it is passed on as it is, so that the turn sees it and ends
                yield Text(self._take(len(self._text)))
            elif self._part == "calls":
                yield from self._calls(is_whole)
            else:
                yield from self._up_to_mark(is_whole)
            if before == (self._part, self._position):
                return

    def _up_to_mark(self, is_whole: bool) -> Iterator[Event]:
        if self._part == "break" or (self._part == "reasoning" and not self._reasoned):
            self._take(len(self._text) - len(self._text.lstrip()))
        marks = self._marks[self._part]
        end, mark = marks.find(self._text, is_whole)
        if self._part == "break" and end:
            self._part = "prose"
            return
        if self._part == "prose":
            yield from self._say(end)
        elif words := self._text[:end].rstrip():
            self._reasoned = True
            yield Reasoning(self._take(len(words)))
        if mark:
            yield from self._end_prose()
            self._part, kept = marks.marks[mark]
            self._take(self._text.index(mark) + len(mark) - kept)

    def _say(self, length: int) -> Iterator[Event]:
        if self._prose is None:
            self._prose, self._prose_start = self._general_parser(), self._position
        yield from _moved(self._prose.feed(self._take(length)), self._prose_start)

    def _end_prose(self) -> Iterator[Event]:
        prose, self._prose = self._prose, None
        yield from _moved(prose.close() if prose else [], self._prose_start)

    def _general_parser(self) -> StreamParser:
        return StreamParser(self._tools, reasoning_open=False, formats=None if self._tools else ())

    def _calls(self, is_whole: bool) -> Iterator[Event]:
        """Read when the reply ends or a stop appears. A stop inside an argument ends nothing."""
        written = list(read_calls(self._spelling, self._text, self._tools))
        end = written[-1].end if written else 0
        rest, separator = self._text[end:].lstrip(), self._spelling.separator.strip()
        is_read = bool(written) and not (separator and rest.startswith(separator))
        if not is_read and not is_whole:
            return
        outcomes = [
            replace(outcome, start=call.start, end=call.end)
            for call in written
            for outcome in self._judged(DIALECTS["json"].spell_calls([call]))
        ]
        if not is_read or any(isinstance(outcome, Problem) for outcome in outcomes):
            # The general parser may forgive the slip.
            whole = self._text[: end if is_read else None]
            guessed = self._judged(whole)
            if len(guessed) >= len(written) + (not is_read) and all(isinstance(item, Call) for item in guessed):
                outcomes = guessed
            elif not is_read:
                message = "The call is unfinished, or not in the form that the instructions give."
                outcomes.append(Problem("malformed", message, start=end, end=len(whole)))
            end = len(whole)
        yield from _moved([replace(outcome, format=OWN_FORMAT) for outcome in outcomes], self._position)
        self._take(end)
        self._part = "break"

    def _judged(self, text: str) -> list[Call | Problem]:
        result = parse(text, self._tools, reasoning_open=False)
        return sorted([*result.calls, *result.problems], key=lambda outcome: outcome.start)

    def _take(self, length: int) -> str:
        taken, self._text = self._text[:length], self._text[length:]
        self._position += len(taken)
        return taken


def _moved(events: Iterable[Event], offset: int) -> Iterator[Event]:
    for event in events:
        yield (
            replace(event, start=event.start + offset, end=event.end + offset)
            if isinstance(event, Call | Problem)
            else event
        )
