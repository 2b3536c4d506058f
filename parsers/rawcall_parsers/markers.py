"""Sets of literal markers that can be looked for in a text whose end has not arrived."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

# A marker that begins with a word would turn up in any sentence, so it counts only at the start of a line,
# unless it ends in a bracket.
_AT_LINE_START = r"(?<![^\n> ].)(?<![^\n ] .)"
_AT_WORD_START = r"(?<!\w.)"
LOOKBEHIND = 2

VENDOR_WRAPPER = r"[\w.\-]{1,32}[:_|\-](?:tool|function)[_\-]?(?:calls?|use)"
ANY_CLOSING_TAG = "</"  # Stands for the closing tag of any vendor's wrapper.
_SUFFIX = r"\w{1,32}+｜?>"
_UNFINISHED_TAG = r"[\w.\-:|｜]{0,48}+\Z"


def is_open_tag(literal: str) -> bool:
    """Whether a literal is only the start of its marker, which goes on to the next `>`. Hunyuan's tags have a suffix
    that differs between models, so `<think:` stands for `<think:anything>`."""
    return literal == ANY_CLOSING_TAG or (literal[-1:] == ":" and literal[0] == "<")


class Markers:
    """Literals, of which the longest wins. Letter case is free after the first character, except in `[BRACKETS]`.

    A literal may map to a regex for what must follow it. That regex has no groups, is of bounded length, and also
    matches (with `\\Z`) wherever the text ends too early to tell.
    """

    def __init__(self, literals: Iterable[str] | Mapping[str, str], *, anywhere: bool = False) -> None:
        self._anywhere = anywhere
        self.followers = dict(literals) if isinstance(literals, Mapping) else dict.fromkeys(literals, "")

    def __or__(self, other: "Markers") -> "Markers":
        return Markers(self.followers | other.followers)

    def __contains__(self, literal: str) -> bool:
        return literal in self.followers

    @cached_property
    def compiled(self) -> tuple[re.Pattern[str], dict[int | None, tuple[str, bool]]]:
        """A regex that also matches a marker cut off by the end of the text, and what its last group stands for:
        the literal, and whether more text could still change the answer."""
        groups: dict[int | None, tuple[str, bool]] = {None: ("", True)}
        return re.compile(self._branches(list(self.followers), 0, groups) or "(?!)"), groups

    def _branches(self, literals: list[str], depth: int, groups: dict[int | None, tuple[str, bool]]) -> str:
        by_head: dict[str, list[str]] = {}
        for literal in literals:
            if character := literal[depth : depth + 1]:
                is_exact = not depth or literal[0] == "[" or not character.isalpha()
                head = re.escape(character) if is_exact else f"[{character.lower()}{character.upper()}]"
                if not depth and character.isalpha() and not self._anywhere:
                    head += _AT_WORD_START if literal[-1] == "[" else _AT_LINE_START
                by_head.setdefault(head, []).append(literal)
        branches = [f"{head}(?:{self._branches(rest, depth + 1, groups)})" for head, rest in by_head.items()]
        if whole := next((literal for literal in literals if len(literal) == depth), None):
            if is_open_tag(whole):
                groups[len(groups)] = (whole, False)
                rest = VENDOR_WRAPPER + ">" if whole == ANY_CLOSING_TAG else _SUFFIX
                return "|".join([*branches, f"(){rest}", _UNFINISHED_TAG])
            follower = self.followers[whole]
            groups[len(groups)] = (whole, bool(branches or follower))
            branches.append(f"()(?:{follower})")
        return "|".join([*branches, r"\Z"] if depth else branches)
