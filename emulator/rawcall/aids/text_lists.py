"""The entries of a list that a tool has written as plain text: lines, a table, paragraphs or Python's dicts."""

import re

from rawcall.aids.records import LONGEST_LIST, LONGEST_RESULT, Record

_BETWEEN_ENTRIES = (r"\}, \{", r"\n\s*\n|\n-{3,}\n", r"\n(?=[-*] )", r"\n")  # the first that gives a list counts
_TOKEN = re.compile(r"\w(?:[\w-]|[.:/](?=\w))*")
_MARKER = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+")
_DECORATION = re.compile(r"""[\s'"{}\[\]()|,;#=]+|:(?!\d)| -+ """)
_LEAST_LENGTH = 2  # of an identifier; a lone digit could be anything


def entries_around(identifier: str, result: str) -> list[Record]:
    """The entry that has this identifier, and the others that have one like it in the same place."""
    if len(result) > LONGEST_RESULT or len(identifier) < _LEAST_LENGTH or not any(map(str.isdigit, identifier)):
        return []
    for separator in _BETWEEN_ENTRIES:
        texts = [_MARKER.sub("", it) for it in re.split(separator, result)]
        own = next((tokens for it in texts if identifier in (tokens := _TOKEN.findall(it))), None)
        entries = [it for text in texts if own and (it := _entry(text, own, own.index(identifier)))]
        if 1 < len(entries) <= LONGEST_LIST:
            return entries
    return []


def _entry(text: str, model: list[str], place: int) -> Record:
    """`model` are the tokens of the known entry, and `place` that of its identifier."""
    tokens, label = _TOKEN.findall(text), model[place - 1 : place]
    alike = [at for at, it in enumerate(tokens) if _is_alike(it, model[place])]
    labelled = [at for at in alike if tokens[at - 1 : at] == label]
    earlier = sum(_is_alike(it, model[place]) for it in model[:place])
    if (at := next(iter(labelled or alike[earlier:]), None)) is None:
        return {}
    rest = re.sub(rf"(?i)(?:\b\w*id\W{{1,4}})?(?<![\w.:/-]){re.escape(tokens[at])}(?![\w-])", " ", text, count=1)
    return {"id": tokens[at], "text": " ".join(_DECORATION.sub(" ", rest).split())}


def _is_alike(token: str, identifier: str) -> bool:
    if identifier.isdigit():
        return token.isdigit()
    is_as_long = abs(len(token) - len(identifier)) <= len(identifier) // 4
    return is_as_long and any(map(str.isdigit, token)) and re.findall(r"\W|_", token) == re.findall(r"\W|_", identifier)
