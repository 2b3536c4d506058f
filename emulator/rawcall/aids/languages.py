"""The user's language, and the fixed lines in it."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from rawcall_templates.phrasing import constant

_LOWER_CASE_WORD = re.compile(r"(?:^\w|(?<=\s)[^\W\dA-Z_])[^\W\d_]*(?![\w@/-])")
_ONLY_ENGLISH = frozenset(
    """
    the and you your my our their this that these those it its please what which who how when where why with without
    from for to at about there here can could would should does did have are be not now one some into off
    """.split()  # noqa: SIM905
)
WHETHER_TO_CALL = "to_confirm", "to_repeat", "to_go_on"  # the kinds of fixed line that ask for a yes
_HARDLY_ENGLISH, _FEWEST_WORDS = 0.02, 3


def is_plain_english(said: str, names: Collection[str] = ()) -> bool:
    """It spares most users the identifier, which takes a second and 80 MB to load. `names` are the tools' words."""
    words = [it.lower() for it in _LOWER_CASE_WORD.findall(said.strip())]
    known = sum(it in _ONLY_ENGLISH or it in names for it in words)
    return all(it.isascii() for it in said if it.isalpha()) and known >= max(1, len(words) / 5)


def may_be_english(said: str) -> bool:
    """So may a text that is too short to tell."""
    is_short = said.isascii() and len(_LOWER_CASE_WORD.findall(said)) < _FEWEST_WORDS
    return is_short or dict(_identifier().rank(said))["en"] >= _HARDLY_ENGLISH


def line_in_language_of(said: str, kind: str, topic: str = "") -> str:
    """English stands in where the language is in doubt or has no such line."""
    lines = constant("fixed_lines", kind)
    if is_plain_english(said):
        return _filled(lines["en"], topic)
    chances = dict(_identifier().rank(said))
    known = {language: chances[language] for language in lines}
    best = max(known, key=known.__getitem__)
    is_another = any(chance > 0.5 for language, chance in chances.items() if language not in known)
    is_in_doubt = known[best] < sum(known.values()) / 2 or (said.isascii() and known["en"] >= _HARDLY_ENGLISH)
    language = "en" if is_another or is_in_doubt else best
    return _filled(lines[language], topic)


def is_line(text: str, kind: str, topic: str) -> bool:
    """Whether the text is this very line, in any language."""
    return any(text == _filled(it, topic) for it in constant("fixed_lines", kind).values())


def opens_with_line(text: str, kind: str) -> bool:
    """In any language, for a kind that has no topic."""
    return any(text.startswith(f"{it}\n") for it in constant("fixed_lines", kind).values())


def line_in(text: str, kind: str) -> tuple[str, str] | None:
    """Where the text has such a line, in any language: what stands before it, and all from its topic on."""
    for line in constant("fixed_lines", kind).values():
        opening, _, closing = line.partition("{}")
        before, found, rest = text.partition(opening)
        if found and closing in rest:
            return before, rest
    return None


def topic_at_the_end(text: str, kind: str) -> str:
    """Of such a line, in any language, where the text ends with one."""
    for line in constant("fixed_lines", kind).values():
        opening, _, closing = line.partition("{}")
        if opening in text and text.endswith(closing):
            return text.rpartition(opening)[2].removesuffix(closing)
    return ""


def _filled(line: str, topic: str) -> str:
    return line.format(" ".join(topic.split()).rstrip(".。"))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
