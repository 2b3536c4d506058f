"""The clause that a value stands in, as far as marks and the commonest joining words of a few languages tell."""

import re

_JOINERS = "and|but|then|so|also|und|aber|dann|et|mais|puis|y|pero|luego|e|ma|poi|en|&"
_BREAK = re.compile(rf"(?i)(?:[,;:.?!](?:\s+|$)|\n|[。，；]| (?=(?:{_JOINERS}) ))(?:(?:{_JOINERS}),? )*")


def clause_around(text: str, start: int, end: int) -> slice:
    """Without the words that join it to the one before."""
    opening = max((it.end() for it in _BREAK.finditer(text, 0, start)), default=0)
    closing = _BREAK.search(text, end)
    return slice(opening, closing.start() if closing else len(text))
