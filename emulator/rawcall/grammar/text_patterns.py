"""A string's `x-grammar` as one regex.

In a call, the string is escaped as JSON. llguidance can hold an escaped string to a regex, but not to a grammar. A
grammar with no recursion is a regex written in parts, so it is joined into one. Any other is only checked afterwards.
"""

import json
import re
from typing import Any

_LONGEST_PATTERN = 20_000
_MOST_NESTING = 60
_TOKEN = re.compile(
    r"""[ \t]+|(?://|\#)[^\n]*|->[ \t]*[\w\-]+|(?P<token>
        "(?:\\.|[^"\\\n])*+"i? | /(?:\\.|[^/\\\n])++/[is]* | \w+(?:-\w+)*
        | \.\. | \{[\d, ]+\} | ~[ ]*\d+(?:\.\.\d+)? | \S | \n
    )""",
    re.VERBOSE,
)
_COMMON = {
    "LF": r"\n",
    "CR": r"\r",
    "NEWLINE": r"(?:\r?\n)+",
    "WS": r"[ \t\f\r\n]+",
    "WS_INLINE": r"[ \t]+",
    "DIGIT": "[0-9]",
    "INT": "[0-9]+",
    "LETTER": "[A-Za-z]",
    "WORD": "[A-Za-z]+",
    "CNAME": "[A-Za-z_][A-Za-z0-9_]*",
}
# These classes cover all of Unicode in a grammar, and only ASCII in a schema's pattern.
_CLASSES = {r"\w": r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}]", r"\d": r"\p{Nd}", r"\s": r"\p{White_Space}"}


class _NotRegular(Exception):
    """The grammar is recursive, too large, or uses syntax that has no place in a regex."""


def pattern_of(keyword: Any) -> str | None:
    """A pattern that allows at least what the grammar does, if there is one."""
    if not isinstance(keyword, dict) or keyword.get("enforced") is False:
        return None
    if not isinstance(definition := keyword.get("definition"), str):
        return None
    if keyword.get("syntax") == "regex":
        return f"^(?:{_with_wide_classes(definition)})$"
    try:
        return f"^{_Joiner(definition).rule('start', 0)}$"
    except (_NotRegular, ValueError, IndexError):
        return None


class _Joiner:
    def __init__(self, definition: str) -> None:
        self._bodies: dict[str, list[str]] = {}
        self._patterns: dict[str, str] = {}
        lines: list[list[str]] = [[]]
        for token in filter(None, (found["token"] for found in _TOKEN.finditer(definition))):
            if token == "\n":
                lines.append([])
            else:
                lines[-1].append(token)
        body: list[str] = []
        for line in filter(None, lines):
            head = line[line[0] in "?!" :]
            if line[0] == "|":
                body += line
            elif line[:3] == ["%", "import", "common"]:
                self._patterns |= {name: _COMMON[name] for name in line[3:] if name in _COMMON}
            elif head[1] == ":":
                body = self._bodies[head[0]] = head[2:]
            else:
                raise _NotRegular

    def rule(self, name: str, depth: int) -> str:
        if name not in self._patterns:
            if name not in self._bodies:  # A rule that is being joined is not there either.
                raise _NotRegular
            self._patterns[name] = self._group([")", *reversed(self._bodies.pop(name))], ")", depth + 1)
        return self._patterns[name]

    def _group(self, tokens: list[str], closer: str, depth: int) -> str:
        """Takes tokens off the end of the list, up to the closer."""
        pattern = ""
        while (token := tokens.pop()) != closer:
            if depth > _MOST_NESTING or len(pattern) > _LONGEST_PATTERN:
                raise _NotRegular
            if token == "|":
                pattern += token
                continue
            item = self._item(token, tokens, depth)
            while tokens[-1][0] in "?*+{~":
                item = f"(?:{item}){_repetition(tokens.pop())}"
            pattern += item
        return f"(?:{pattern})"

    def _item(self, token: str, tokens: list[str], depth: int) -> str:
        if token in ("(", "["):
            return self._group(tokens, ")" if token == "(" else "]", depth + 1) + "?" * (token == "[")
        if token[0] == "/":
            body, _, flags = token[1:].rpartition("/")
            return f"(?{flags}:{_with_wide_classes(body)})"
        if token[0] != '"':
            return self.rule(token, depth)
        text = _literal(token.removesuffix("i"))
        if tokens[-1] == "..":
            tokens.pop()
            return f"[{text}-{_literal(tokens.pop())}]"
        return f"(?i:{text})" if token.endswith("i") else text


def _literal(token: str) -> str:
    text = json.loads(token, strict=False)
    return "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in text)


def _repetition(token: str) -> str:
    if token in ("?", "*", "+"):
        return token
    least, *most = re.split(r",|\.\.", token.strip("{}~ ").replace(" ", ""))
    if not (least or most):
        raise _NotRegular
    return "{" + ",".join([least or "0", *most]) + "}"


def _with_wide_classes(regex: str) -> str:
    return re.sub(r"\\.", lambda found: _CLASSES.get(found[0], found[0]), regex)
