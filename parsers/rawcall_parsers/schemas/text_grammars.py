"""Checks a string against the Lark grammar or regex of its `x-grammar` keyword, as OpenAI's custom tools have one.

The dialect is llguidance's, so llguidance does the checking. It is imported only once a tool has such a grammar.
"""

import re
import time
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from rawcall_parsers.limits import MAX_GRAMMAR_CHARACTERS, MAX_GRAMMAR_NESTING, MAX_GRAMMAR_RULES
from rawcall_parsers.values import flaw, one_line

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

KEYWORD = "x-grammar"

_BYTES_A_STEP = 64
_MOST_CHOICES_NAMED = 12
_RULE = re.compile(r"^[ \t]*[?!]?[\w\-]+[^:\n]{0,80}:", re.MULTILINE)
_BRACKET = re.compile(r'"(?:\\.|[^"\\\n])*+"|\\.|([(\[])|([)\]])')


class TextGrammar:
    """A compiled grammar. Raises ValueError, with the reason, for one that cannot be checked against."""

    def __init__(self, keyword: Any) -> None:
        fields = keyword if isinstance(keyword, dict) else {}
        syntax, definition = fields.get("syntax"), fields.get("definition")
        if syntax not in ("lark", "regex") or not isinstance(definition, str) or flaw(definition):
            raise ValueError("needs a syntax, 'lark' or 'regex', and a definition")
        _check_size(definition)
        if syntax == "lark" and "%json" in definition:
            raise ValueError("uses %json")
        try:
            from llguidance import LLMatcher
        except ImportError:
            raise ValueError("needs the llguidance package") from None
        self._source = (LLMatcher.grammar_from_lark if syntax == "lark" else LLMatcher.grammar_from_regex)(definition)
        if error := self._matcher().get_error():
            raise ValueError(f"cannot be compiled: {one_line(error.strip().splitlines()[0], 120)}")

    def error(self, text: str, deadline: float) -> str | None:
        """Where the text leaves the grammar, if it does. `deadline` is on the clock of `time.thread_time`."""
        matcher, data = self._matcher(), text.encode()
        done = 0
        while done < len(data):
            step = list(data[done : done + _BYTES_A_STEP])
            taken = 0 if matcher.is_stopped() else matcher.try_consume_tokens(step)
            done += taken
            if matcher.is_error() or time.thread_time() > deadline:
                return "is too long or too intricate to check against its grammar: write less"
            if taken < len(step):
                return _departure(data[:done].decode(errors="ignore"), text, matcher)
        return None if matcher.is_accepting() else f"ends before its grammar is complete. {_expected(matcher)}"

    def _matcher(self) -> "LLMatcher":
        """A new one for each text: a matcher's tables grow with what it reads, and copies share them."""
        from llguidance import LLMatcher

        return LLMatcher(_tokenizer(), self._source, log_level=0)


def _check_size(definition: str) -> None:
    """The compiler recurses into brackets and along rules, and a stack overflow would end the process."""
    if len(definition) > MAX_GRAMMAR_CHARACTERS:
        raise ValueError(f"is longer than {MAX_GRAMMAR_CHARACTERS} characters")
    if len(_RULE.findall(definition)) > MAX_GRAMMAR_RULES:
        raise ValueError(f"has more than {MAX_GRAMMAR_RULES} rules")
    depths = accumulate(len(opening) - len(closing) for opening, closing in _BRACKET.findall(definition))
    if max(depths, default=0) > MAX_GRAMMAR_NESTING:
        raise ValueError(f"is nested more than {MAX_GRAMMAR_NESTING} levels deep")


def _departure(good: str, text: str, matcher: "LLMatcher") -> str:
    start = good.rfind("\n") + 1
    line = one_line(text[start : len(good) + 80].partition("\n")[0], 80)
    place = f"line {good.count(chr(10)) + 1}, column {len(good) - start + 1}"
    return f'does not follow its grammar at {place}, in "{line}". {_expected(matcher)}'


def _expected(matcher: "LLMatcher") -> str:
    allowed = [] if matcher.is_stopped() else [byte for byte in range(128) if matcher.validate_tokens([byte])]
    if len(allowed) > _MOST_CHOICES_NAMED:
        return "Something else must come there."
    choices = []
    for byte in allowed:
        ahead = matcher.deep_copy()
        ahead.consume_token(byte)
        choices.append(repr((bytes([byte]) + ahead.compute_ff_bytes()[:40]).decode(errors="ignore")))
    choices += ["the end of the text"] * matcher.is_accepting()
    return f"Expected {' or '.join(choices)}." if choices else "Something else must come there."


class _Bytes:
    """A vocabulary in which each byte is a token."""

    tokens = [*(bytes([byte]) for byte in range(256)), b"\xff<end>"]
    eos_token_id = 256
    bos_token_id = None
    special_token_ids = [256]

    def __call__(self, text: bytes) -> list[int]:
        return list(text)


@cache
def _tokenizer() -> "LLTokenizer":
    from llguidance import LLTokenizer, TokenizerWrapper

    return LLTokenizer(TokenizerWrapper(_Bytes()), slices=[])
