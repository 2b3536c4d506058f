"""The question for a missing value, where the user writes in another language than English."""

from functools import cache
from typing import Any

from rawcall_templates.phrasing import constant

_LONGEST_TOPIC = 300  # characters


def question_in_language_of(said: str, topic: str) -> str:
    """It is empty for English, for a language that has no question here, and where the language is in doubt."""
    questions, chances = constant("asking", "by_language"), dict(_identifier().rank(said))
    known = {language: chances[language] for language in ("en", *questions)}
    best = max(known, key=known.__getitem__)
    is_another = any(chance > 0.5 for language, chance in chances.items() if language not in known)
    if best == "en" or is_another or known[best] < sum(known.values()) / 2:
        return ""
    return str(questions[best].format(" ".join(topic.split())[:_LONGEST_TOPIC].rstrip(".。")))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
