"""A value that a weak model has run on into other text, as 11906642 is from "1190 and 6642"."""

import re
from collections.abc import Sequence
from typing import Any

from rawcall.aids.words import PLAIN_WORD

_LONGEST = 80  # characters of a value
_LISTED = re.compile(r"(?<![\d.,])(\d{1,20})(?=(?:, |,? [^\W\d]{1,3} | & )(\d{1,20})(?!\d))")
_IN_A_FOLDER = re.compile(r"([^:]*[/\\])([^/\\]+)")


def own_part_of(drafted: Any, request: str, unbroken: Sequence[str], known: str) -> list[Any]:
    """The request's value that the draft has more than, if any. `known` is all that a folder could be taken from."""
    if type(drafted) not in (str, int) or len(text := str(drafted)) > _LONGEST or text in request:
        return []
    if text.isdigit():
        return [type(drafted)(first) for first, second in _LISTED.findall(request) if first + second == text][:1]
    if found := _IN_A_FOLDER.fullmatch(text):
        folders, said = _words(found[1]), _words(known)
        return [found[2]] if found[2] in unbroken and folders and set(folders).isdisjoint(said) else []
    has_a_neighbour = f" {' '.join(_words(text))} " in f" {' '.join(_words(request))} " and " " not in text
    return [it for it in unbroken if it in text][:1] if has_a_neighbour else []


def _words(text: str) -> list[str]:
    return [*PLAIN_WORD.findall(text.casefold().replace("_", " "))]
