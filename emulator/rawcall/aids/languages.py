"""The fixed lines to a user, in the user's language."""

from functools import cache
from typing import Any

from rawcall_templates.phrasing import constant


def line_in_language_of(said: str, kind: str, topic: str = "") -> str:
    """English stands in where the language is in doubt or has no such line."""
    lines, chances = constant("fixed_lines", kind), dict(_identifier().rank(said))
    known = {language: chances[language] for language in lines}
    best = max(known, key=known.__getitem__)
    is_another = any(chance > 0.5 for language, chance in chances.items() if language not in known)
    language = "en" if is_another or known[best] < sum(known.values()) / 2 else best
    return _filled(lines[language], topic)


def is_line(text: str, kind: str, topic: str) -> bool:
    """Whether the text is this very line, in any language."""
    return any(text == _filled(it, topic) for it in constant("fixed_lines", kind).values())


def line_in(text: str, kind: str) -> tuple[str, str] | None:
    """Where the text has such a line, in any language: what stands before it, and all from its topic on."""
    for line in constant("fixed_lines", kind).values():
        opening, _, closing = line.partition("{}")
        before, found, rest = text.partition(opening)
        if found and closing in rest:
            return before, rest
    return None


def _filled(line: str, topic: str) -> str:
    return line.format(" ".join(topic.split()).rstrip(".。"))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
