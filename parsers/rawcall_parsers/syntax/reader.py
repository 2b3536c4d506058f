"""Reads one value or Python-style call: by the standard library if it is plain JSON, else by the grammar."""

import json
import re
from dataclasses import dataclass
from typing import Any

from rawcall_parsers.events import ProblemKind
from rawcall_parsers.limits import MAX_INTEGER_DIGITS, MAX_NESTING
from rawcall_parsers.markers import Markers
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.syntax.escapes import unescape
from rawcall_parsers.syntax.strings import QUOTES, VERBATIM_QUOTES, read_string, swallows_syntax
from rawcall_parsers.values import flaw, one_line

_CLOSING = {"{": "}", "[": "]", "(": ")"}
_COMMENTS = Markers(["//", "#", "/*"])
_QUOTES_AND_COMMENTS = QUOTES | _COMMENTS
_LINE_END = Markers(["\n"])
_COMMENT_END = Markers(["*/"])
_CONTROL = re.compile(r"[\x00-\x1f]")
_MAY_START_A_CALL = re.compile(r"[\n<]")
_NO_CLOSERS = Markers([])
_DECODE = json.JSONDecoder().raw_decode
_FIRST_SLICE = 2048
_LONGEST_JSON_TOKEN = len(r"\ud83c\udf89")
_PLAIN_PYTHON = frozenset({"single quotes", "triple quotes", "Python literal", "trailing comma"})


@dataclass(slots=True)
class Value:
    """What was read. After a failure, `data` is the part before it, with open objects as `Unfinished`."""

    data: Any
    repairs: list[str]
    start: int
    end: int
    failure: ProblemKind | None = None
    reason: str = ""
    resume: int | None = None  # Where to look for calls again, if a doubtful string may have swallowed one.


def read_value(source: Source, closers: Markers) -> Reading[Value]:
    """Reads from here. Brackets left open are forgiven only before one of `closers`, which is not consumed."""
    return read_plain_json(source) or (yield from GrammarReader(source, closers).read())


def read_text(text: str) -> Value | None:
    """The one value that makes up the whole of `text`."""
    source = Source()
    source.append(text.strip())
    source.closed = True
    try:
        next(read_value(source, _NO_CLOSERS))
    except StopIteration as finished:
        value: Value = finished.value
    return value if source.exhausted and not value.failure else None


def read_plain_json(source: Source) -> Value | None:
    window, at, size = source.window, source.at, _FIRST_SLICE
    while window.startswith(("{", "["), at):
        # In slices, since an error costs the decoder time in proportion to all the text before it.
        text = window[at : at + size]
        try:
            data, length = _DECODE(text)
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or error.pos >= size - _LONGEST_JSON_TOKEN
            if not is_cut or len(text) < size:
                return None
            size *= 8
        except (ValueError, RecursionError):
            return None
        else:
            if length > 2 * MAX_NESTING and flaw(data):
                return None
            source.at += length
            return Value(data, [], source.base + at, source.base + source.at)
    return None


class _Unreadable(Exception):
    def __init__(self, kind: ProblemKind, reason: str = "") -> None:
        self.kind, self.reason = kind, reason


class GrammarReader:
    """Cuts the text into the tokens of values.lark, and notes each departure from JSON as a repair."""

    def __init__(self, source: Source, closers: Markers) -> None:
        from rawcall_parsers.syntax import grammars  # Lark takes longer to import than the rest of the package.

        self._grammars = grammars
        self._builder = grammars.ValueBuilder()
        self._source, self._closers = source, closers
        self._open: list[str] = []  # The brackets that are due, innermost last.
        self._last = ""  # The last token's kind.
        self._repairs: list[str] = []
        self._is_python = False
        self._doubtful_string: int | None = None
        self._last_string = 0

    def read(self) -> Reading[Value]:
        source, start = self._source, self._source.position
        failure: ProblemKind | None = None
        reason = ""
        try:
            yield from self._read_tokens()
        except _Unreadable as error:
            failure, reason = error.kind, error.reason
            if self._last == "STRING" and self._doubtful_string is None:
                self._doubtful_string = self._last_string
        repairs = [one for one in dict.fromkeys(self._repairs) if not (self._is_python and one in _PLAIN_PYTHON)]
        value = Value(self._builder.finish(len(self._open)), repairs, start, source.position, failure, reason)
        doubt = self._doubtful_string
        if doubt is not None and (found := _MAY_START_A_CALL.search(source.text(doubt, value.end))):
            value.resume = doubt + found.start()
        return value

    def _read_tokens(self) -> Reading[None]:
        source = self._source
        while self._open or self._last in ("", "NAME"):
            character = yield from source.run(SPACE)
            if not character:
                raise _Unreadable("truncated")
            if character in "{}[](),:=":
                if character == "]" and self._open and "]" not in self._open and self._close_braces():
                    return
                self._punctuation(character)
                source.at += 1
            elif self._grammars.WORD.match(character):
                yield from self._word()
            elif quote := (yield from source.take(QUOTES)):
                yield from self._string(quote)
            elif comment := (yield from source.take(_COMMENTS)):
                self._repairs.append("comment")
                ending = yield from source.find(_COMMENT_END if comment == "/*" else _LINE_END)
                source.at += len(ending)
            elif (yield from source.peek(self._closers)):
                if not self._close_braces():
                    raise _Unreadable("malformed", "it is closed before its arguments are complete")
            elif (yield from source.ends_in(_QUOTES_AND_COMMENTS)) or (yield from source.ends_in(self._closers)):
                raise _Unreadable("truncated")
            else:
                raise _unexpected(character)

    def _feed(self, kind: str, text: str = "") -> None:
        if not self._builder.accepts(kind, text):
            raise _unexpected(text or kind)
        self._last = kind

    def _punctuation(self, mark: str) -> None:
        previous = self._last
        if mark in _CLOSING and len(self._open) == MAX_NESTING:
            raise _Unreadable("too_large", f"it is nested more than {MAX_NESTING} levels deep")
        self._feed(mark)
        if mark in _CLOSING:
            self._open.append(_CLOSING[mark])
            if mark == "(":
                self._is_python |= previous == "NAME"
                self._repairs.append("Python literal")
        elif mark in "}])":
            self._open.pop()
            if previous == ",":
                self._repairs.append("trailing comma")
        elif mark == ":" and previous != "STRING":
            self._repairs.append("unquoted key")

    def _close_braces(self) -> bool:
        """Supplies the braces that a visibly closed call lacks, provided that its last value is whole."""
        if set(self._open) != {"}"} or self._last not in ("STRING", "LITERAL", "}", "]"):
            return False
        while self._open:
            self._punctuation("}")
        self._repairs.append("missing brace")
        return True

    def _word(self) -> Reading[None]:
        source, start = self._source, self._source.position
        word = yield from source.word(self._grammars.WORD)
        if source.exhausted:
            raise _Unreadable("truncated")
        if word == "r" and source.window[source.at] in "\"'":
            yield from self._string((yield from source.take(QUOTES)), is_raw=True)
            return
        is_literal = self._open and self._grammars.LITERAL.fullmatch(word)
        if (
            is_literal
            and len(word) > MAX_INTEGER_DIGITS
            and word[1:].isdigit()
            and len(word.lstrip("+-")) > MAX_INTEGER_DIGITS
        ):
            raise _Unreadable("too_large", f"it has a number of more than {MAX_INTEGER_DIGITS} digits")
        if word in ("True", "False", "None"):
            self._repairs.append("Python literal")
        elif "\\_" in word:
            self._repairs.append("bad escape")
        try:
            self._feed("LITERAL" if is_literal else "NAME", word.replace("\\_", "_"))
        except _Unreadable:
            source.seek(start)
            raise

    def _string(self, quote: str, is_raw: bool = False) -> Reading[None]:
        source, start = self._source, self._source.position
        bracket = self._open[-1] if self._open else ""
        is_key = bracket == "}" and self._last != ":"
        if self._last in ("STRING", "LITERAL", "NAME", "}", "]", ")"):
            source.seek(start - len(quote))
            raise _unexpected(quote)
        self._last_string = start
        found = yield from read_string(source, quote, bracket, is_key, self._closers)
        if found is None:
            self._feed("STRING", source.text(start, source.position))
            raise _Unreadable("truncated")
        body, inner_quotes = found
        if inner_quotes:
            self._repairs.append("inner quotes")
            self._doubtful_string = self._doubtful_string or start
            if swallows_syntax(body):
                raise _Unreadable("malformed", "a quote or a comma is missing, or a value is an expression")
        if quote not in VERBATIM_QUOTES:
            if quote != '"':
                self._repairs.append(
                    {"'": "single quotes"}.get(quote, "triple quotes" if quote[1:] else "curly quotes")
                )
            if len(quote) == 1 and _CONTROL.search(body):
                self._repairs.append("raw newline or tab")
            if not is_raw:
                body = unescape(body, self._repairs, python=self._is_python or quote != '"')
        self._feed("STRING", body)


def _unexpected(text: str) -> _Unreadable:
    return _Unreadable("malformed", f"{one_line(text, 40)!r} is out of place")
