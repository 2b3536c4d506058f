"""Loads the Lark grammars, and builds values from their rules. Imported only once a text needs a grammar."""

import re
from functools import lru_cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from rawcall_parsers.syntax.trees import Invocation, Unfinished

_CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}


class _Values(Transformer[Token, Any]):
    def string(self, children: list[Token]) -> Any:
        return children[0].value

    def literal(self, children: list[Token]) -> Any:
        text = children[0].value
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        return int(text) if text.lstrip("+-").isdigit() else float(text)

    def member(self, children: list[Any]) -> tuple[str, Any]:
        return children[0].value, children[1]

    def argument(self, children: list[Any]) -> tuple[str | None, Any]:
        return children[0].value if len(children) == 2 else None, children[-1]

    def open_member(self, children: list[Token]) -> tuple[str, Any]:
        return children[0].value, Unfinished()

    def object(self, children: list[tuple[str, Any]]) -> dict[str, Any]:
        return dict(children)

    def cut_object(self, children: list[Any]) -> Unfinished:
        return Unfinished(children[:-1])

    def array(self, children: list[Any]) -> list[Any]:
        return children[:-1] if children and children[-1] is _CUT else children

    def call(self, children: list[Any]) -> Invocation:
        name, *arguments = children
        keywords = {key: value for key, value in arguments if key is not None}
        return Invocation(name.value, [value for key, value in arguments if key is None], keywords)

    def cut_call(self, children: list[Any]) -> Invocation:
        call = self.call([children[0], *(child for child in children[1:] if not isinstance(child, Token))])
        return Invocation(call.name, call.positional, Unfinished(call.keywords))


def _load(name: str, **options: Any) -> Lark:
    return Lark((files(__package__) / name).read_text("utf-8"), parser="lalr", **options)


_VALUES = _load("values.lark", transformer=_Values(), lexer="basic")
_TAGS = _load("tags.lark")
_PUNCTUATION = {t.pattern.value: Token(t.name, t.pattern.value) for t in _VALUES.terminals if t.pattern.type == "str"}
_CUT = Token("CUT", "")
_END = Token("$END", "")

LITERAL = re.compile(_VALUES.get_terminal("LITERAL").pattern.to_regexp())
WORD = re.compile(_VALUES.get_terminal("NAME").pattern.to_regexp())


class ValueBuilder:
    """The LALR parser of values.lark, fed one token at a time."""

    def __init__(self) -> None:
        self._feed = _VALUES.parse_interactive("").parser_state.feed_token

    def accepts(self, kind: str, text: str = "") -> bool:
        """Feeds a punctuation mark, or a terminal and its text. False if the grammar does not allow it here."""
        try:
            self._feed(_PUNCTUATION.get(kind) or Token(kind, text))
        except UnexpectedInput:
            return False
        return True

    def finish(self, open_brackets: int = 0) -> Any:
        """The value so far, or None if nothing had begun."""
        try:
            for _ in range(open_brackets):
                self._feed(_CUT)
            return self._feed(_END, True)
        except UnexpectedInput:
            return None


@lru_cache(maxsize=1024)
def tag_attributes(head: str) -> dict[str, str]:
    """An opening tag's attributes, with `<function=x>` read as `name="x"`. Empty if it is not a tag."""
    try:
        parts: list[Any] = _TAGS.parse(head).children
    except UnexpectedInput:
        return {}
    attributes = {}
    for part in parts:
        *key, text = part.children
        attributes[key[0].lower() if key else "name"] = text[1:-1] if text.type == "QUOTED" else str(text)
    return attributes
