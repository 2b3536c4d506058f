"""The two ways in: a whole text, or a text in pieces."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

from rawcall_parsers.errors import RequestError
from rawcall_parsers.events import Call, Event, ParseResult, Problem
from rawcall_parsers.formats import repertoire
from rawcall_parsers.limits import MAX_TEXT_CHARACTERS
from rawcall_parsers.scan import Scan
from rawcall_parsers.shortcut import sole_call
from rawcall_parsers.toolset import Toolset

Tools: TypeAlias = Toolset | Iterable[Mapping[str, Any]] | None


class StreamParser:
    """Parses a text as it arrives. `result` is the same however the text was cut.

    `reasoning_open` says whether the prompt ended inside a reasoning block. Left as None, a later `</think>` may still
    show that it did, so calls and problems are held until `close()`. `formats` names the formats that count as calls.
    """

    def __init__(
        self, tools: Tools = None, *, reasoning_open: bool | None = None, formats: Collection[str] | None = None
    ) -> None:
        toolset = _prepared(tools)
        names = None if formats is None else frozenset(formats)
        self._scan = Scan(toolset, repertoire(names, toolset is not None and bool(toolset.odd_names)), reasoning_open)
        self._reading = self._scan.run()
        self._length = 0

    def feed(self, chunk: str) -> list[Event]:
        """The events that this piece of text settles."""
        return self._advance(chunk, is_last=False)

    def close(self) -> list[Event]:
        """Ends the text, and gives the remaining events. Closing again does nothing."""
        return [] if self._scan.source.closed else self._advance("", is_last=True)

    @property
    def in_call(self) -> bool:
        """Whether the text so far ends inside reasoning, or inside what may turn out to be a call."""
        return self._scan.in_call

    @property
    def result(self) -> ParseResult:
        """All that is settled so far; final after `close()`."""
        if self._length > MAX_TEXT_CHARACTERS:
            return ParseResult("", "", [], [_TOO_LONG])
        scan, calls, problems = self._scan, [], []
        for outcome in scan.outcomes:
            if isinstance(outcome, Call):
                calls.append(outcome)
            else:
                problems.append(outcome)
        return ParseResult("".join(scan.content), "".join(scan.reasoning), calls, problems)

    def _advance(self, chunk: str, is_last: bool) -> list[Event]:
        scan = self._scan
        if not isinstance(chunk, str):
            raise RequestError(f"the text must be a str, not {type(chunk).__name__}")
        if scan.source.closed:
            raise RequestError("the parser is closed: make a new one for each text")
        scan.source.closed = is_last
        before, self._length = self._length, self._length + len(chunk)
        if self._length > MAX_TEXT_CHARACTERS:
            return [_TOO_LONG] if before <= MAX_TEXT_CHARACTERS else []
        scan.source.append(chunk)
        next(self._reading, None)
        events, scan.events = scan.events, []
        return events


def parse(
    text: str, tools: Tools = None, *, reasoning_open: bool | None = None, formats: Collection[str] | None = None
) -> ParseResult:
    """Sorts a model's text into prose, reasoning, valid calls and problems. No text makes it raise."""
    tools = _prepared(tools)
    is_ordinary = formats is None and not reasoning_open and isinstance(text, str) and len(text) <= MAX_TEXT_CHARACTERS
    if is_ordinary and (outcome := sole_call(text, tools)):
        return ParseResult("", "", [outcome], []) if isinstance(outcome, Call) else ParseResult("", "", [], [outcome])
    parser = StreamParser(tools, reasoning_open=reasoning_open, formats=formats)
    parser._advance(text, is_last=True)
    return parser.result


def _prepared(tools: Tools) -> Toolset | None:
    return tools if tools is None or isinstance(tools, Toolset) else Toolset(tools)


_TOO_LONG = Problem(
    "too_large", f"The text is longer than {MAX_TEXT_CHARACTERS} characters. Write less.", end=MAX_TEXT_CHARACTERS
)
