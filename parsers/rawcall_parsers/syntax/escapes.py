"""Backslashes in a string, whether or not the model meant them as escapes."""

import re

_ESCAPE = re.compile(
    r"\\(u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"
    r"|x[0-9a-fA-F]{2}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)",
    re.DOTALL,
)
_SIMPLE = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "\\": "\\", "/": "/"}
# The start of a network path, and the LaTeX commands that begin like an escape.
_LITERAL_ANYWAY = re.compile(
    r"\A\\\\[\w.\-]++\\[^\\]|\\(?:times|text|textbf|theta|tau|tan|right|rightarrow|rho|neq|nabla)\b"
)
_WINDOWS_PATH = re.compile(r"(?<!\w)[A-Za-z]:\\[\w$.][^\\]")


def unescape(body: str, repairs: list[str], *, python: bool) -> str:
    """The text that a string's body stands for.

    One escape that does not exist shows that the model was not escaping at all, and so casts doubt on the others:
    the `\\n` of `C:\\Data\\notes` is no newline, and the `\\b` of `\\bv\\d` no backspace.
    """
    if "\\" not in body:
        return body
    unknown = {escape for escape in _ESCAPE.findall(body) if not _exists(escape, python)}
    literal = ""
    if unknown:
        repairs.append("bad escape")
    if unknown - {"'", "_"} or (unknown == {"_"} and ":\\_" in body):
        is_path_or_pattern = " " not in body or _WINDOWS_PATH.search(body)
        literal = "ntrbf_" if is_path_or_pattern else "bf_"

    def replace(match: re.Match[str]) -> str:
        escape = match[1]
        if literal and _LITERAL_ANYWAY.match(body, match.start()):
            return match[0]
        if escape in literal or (escape in unknown and escape not in "'_"):
            return match[0]
        if len(escape) == 1:
            return _SIMPLE.get(escape, escape)
        if "\\" in escape:
            return bytes.fromhex(escape[1:5] + escape[7:]).decode("utf-16-be")
        return chr(int(escape[1:], 16))

    return _ESCAPE.sub(replace, body)


def _exists(escape: str, python: bool) -> bool:
    if len(escape) > 1:
        return python or escape[0] == "u"
    return escape in _SIMPLE or (python and escape == "'")
