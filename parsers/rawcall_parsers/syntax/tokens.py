"""Cuts a text into the tokens of values.lark as it arrives, and notes each departure from JSON as a repair."""

import re

from rawcall_parsers.events import ProblemKind
from rawcall_parsers.limits import MAX_INTEGER_DIGITS, MAX_NESTING
from rawcall_parsers.markers import Markers
from rawcall_parsers.source import SPACE, Reading, Source
from rawcall_parsers.syntax.escapes import unescape
from rawcall_parsers.syntax.grammars import LITERAL, WORD, ValueBuilder
from rawcall_parsers.syntax.strings import QUOTES, VERBATIM_QUOTES, read_string, swallows_syntax
from rawcall_parsers.syntax.trees import Value
from rawcall_parsers.values import one_line

_CLOSING = {"{": "}", "[": "]", "(": ")"}
_VALUE_ENDS = frozenset({"STRING", "LITERAL", "}", "]", ")"})
_BEFORE_STRING = frozenset({"", "{", "[", "(", ",", ":", "="})
_COMMENT_ENDS = {"//": Markers(["\n"]), "#": Markers(["\n"]), "/*": Markers(["*/"])}
_COMMENTS = Markers(list(_COMMENT_ENDS))
_QUOTES_AND_COMMENTS = QUOTES | _COMMENTS
_CONTROL = re.compile(r"[\x00-\x1f]")
_MAY_START_A_CALL = re.compile(r"[\n<]")
_NOT_BARE = "{}[](),<\"'“”‘"
_BARE_STRING = {bracket: re.compile(rf'[^,{{}}\[\]<"\n\{bracket}]*') for bracket in "}])"}
_LOST_COMMA = re.compile(r"\s[^\W\d]\w*+[:=](?![/\s])")
_QUOTE_REPAIRS = {"'": "single quotes", '"' * 3: "triple quotes", "'" * 3: "triple quotes"}
_PLAIN_PYTHON = frozenset({"single quotes", "triple quotes", "Python literal", "trailing comma"})

# Most tokens have arrived whole and leave no doubt, and so need neither waiting nor looking ahead.
_PLAIN_TOKEN = re.compile(
    r"""\s*+(?:(?P<mark>[{}\[\](),:=])|(?P<word>[\w.\-]++)(?=[\s,:=(})\]])"""
    r"""|(?P<string>"[^"\\\x00-\x1f]++"|'[^'\\\x00-\x1f]++')(?=(?P<next>[:})\]]|,(?= ?(?:["']|\w{1,64}=)))))"""
)


class _Unreadable(Exception):
    def __init__(self, kind: ProblemKind, reason: str = "") -> None:
        self.kind, self.reason = kind, reason


class GrammarReader:
    """Reads one value. Braces left open are forgiven only before one of `closers`."""

    def __init__(self, source: Source, closers: Markers, bare_words: bool = False) -> None:
        self._bare_words = bare_words
        self._builder = ValueBuilder()
        self._source, self._closers = source, closers
        self._open: list[str] = []  # The brackets that are due, innermost last.
        self._last = ""  # The last token's kind.
        self._repairs: list[str] = []
        self._is_python = False
        self._has_single_quotes = False
        self._last_string = 0
        self._doubtful_string: int | None = None

    def read(self, name: str = "") -> Reading[Value]:
        source, start = self._source, self._source.position - len(name)
        if name:
            self._feed("NAME", name)
        failure: ProblemKind | None = None
        reason = ""
        try:
            while self._open or self._last in ("", "NAME"):
                if self._bare_words and self._at_value() and (yield from self._read_bare_string()):
                    continue
                if not self._take_plain_token():
                    yield from self._read_token()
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

    def _take_plain_token(self) -> bool:
        source = self._source
        match = _PLAIN_TOKEN.match(source.window, source.at)
        if match is None:
            return False
        mark, word, string, following = match.groups()
        source.at = match.end() - len(mark or word or string)
        if mark:
            self._mark(mark)
            return True
        if word:
            self._word(word)
        elif self._open and self._last in _BEFORE_STRING and (following in (",", self._open[-1]) or self._at_key()):
            self._last_string = source.position + 1
            self._feed("STRING", string[1:-1])
            if string[0] == "'":
                self._note_quote("'")
        else:
            return False
        source.at = match.end()
        return True

    def _read_token(self) -> Reading[None]:
        source = self._source
        character = yield from source.run(SPACE)
        if not character:
            raise _Unreadable("truncated")
        if character in "{}[](),:=":
            self._mark(character)
        elif WORD.match(character):
            yield from self._read_word()
        elif quote := (yield from source.take(QUOTES)):
            yield from self._read_string(quote)
        elif comment := (yield from source.take(_COMMENTS)):
            self._repairs.append("comment")
            ending = yield from source.find(_COMMENT_ENDS[comment])
            source.at += len(ending)
        elif (yield from source.peek(self._closers)):
            if not self._supply_braces():
                raise _Unreadable("malformed", "it is closed before its arguments are complete")
        elif (yield from source.ends_in(_QUOTES_AND_COMMENTS)) or (yield from source.ends_in(self._closers)):
            raise _Unreadable("truncated")
        else:
            raise _out_of_place(character)

    def _at_key(self) -> bool:
        return self._open[-1:] == ["}"] and self._last != ":"

    def _at_value(self) -> bool:
        return self._last in (":", "=") or (self._open[-1:] == ["]"] and self._last in "[,")

    def _read_bare_string(self) -> Reading[bool]:
        """Gemma's string without its quote tokens. It runs up to the comma or bracket that ends the value."""
        source = self._source
        if (yield from source.run(SPACE)) in _NOT_BARE:
            return False
        start = source.position
        text = (yield from source.word(_BARE_STRING[self._open[-1]])).rstrip()
        following = yield from source.next_character()
        if not following:
            raise _Unreadable("truncated")
        if not text or following not in (",", self._open[-1]) or LITERAL.fullmatch(text) or _LOST_COMMA.search(text):
            source.seek(start)
            return False
        self._repairs.append("unquoted string")
        self._feed("STRING", text)
        return True

    def _feed(self, kind: str, text: str = "") -> None:
        if not self._builder.accepts(kind, text):
            raise _out_of_place(text or kind)
        self._last = kind

    def _mark(self, mark: str) -> None:
        previous = self._last
        if mark == ":" and self._bare_words and self._open[-1:] == [")"]:
            mark = "="  # Gemma's members, in round brackets.
        if mark == "]" and "]" not in self._open and self._supply_braces():
            return  # The bracket closes a list of calls round this value.
        if mark in _CLOSING and len(self._open) == MAX_NESTING:
            raise _Unreadable("too_large", f"it is nested more than {MAX_NESTING} levels deep")
        self._feed(mark)
        self._source.at += 1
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

    def _supply_braces(self) -> bool:
        """Closes a visibly closed call that lacks only braces, provided that its last value is whole."""
        if set(self._open) != {"}"} or self._last not in _VALUE_ENDS:
            return False
        while self._open:
            self._feed("}")
            self._open.pop()
        self._repairs.append("missing brace")
        return True

    def _read_word(self) -> Reading[None]:
        source, start = self._source, self._source.position
        word = yield from source.word(WORD)
        following = yield from source.next_character()
        if not following:
            raise _Unreadable("truncated")
        if word == "r" and following in "\"'":
            yield from self._read_string((yield from source.take(QUOTES)), is_raw=True)
            return
        source.seek(start)
        self._word(word)
        source.at += len(word)

    def _word(self, word: str) -> None:
        is_literal = self._open and LITERAL.fullmatch(word)
        if is_literal and len(digits := word.lstrip("+-")) > MAX_INTEGER_DIGITS and digits.isdigit():
            raise _Unreadable("too_large", f"it has a number of more than {MAX_INTEGER_DIGITS} digits")
        if word in ("True", "False", "None"):
            self._repairs.append("Python literal")
        elif "\\_" in word:
            self._repairs.append("bad escape")
        self._feed("LITERAL" if is_literal else "NAME", word.replace("\\_", "_"))

    def _read_string(self, quote: str, is_raw: bool = False) -> Reading[None]:
        source, start = self._source, self._source.position
        if self._last not in _BEFORE_STRING:
            source.seek(start - len(quote))
            raise _out_of_place(quote)
        self._last_string = start
        bracket = self._open[-1] if self._open else ""
        found = yield from read_string(source, quote, bracket, self._at_key(), self._closers)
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
                self._note_quote(quote)
            if len(quote) == 1 and _CONTROL.search(body):
                self._repairs.append("raw newline or tab")
            if not is_raw:
                body = unescape(body, self._repairs, python=self._is_python or self._has_single_quotes)
        self._feed("STRING", body)

    def _note_quote(self, quote: str) -> None:
        self._has_single_quotes |= quote[0] == "'"
        self._repairs.append(_QUOTE_REPAIRS.get(quote, "curly quotes"))


def _out_of_place(text: str) -> _Unreadable:
    return _Unreadable("malformed", f"{one_line(text, 40)!r} is out of place")
