"""What a format is: the markers that open it, and a reader for what follows them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.markers import Markers
from rawcall_parsers.source import Reading, Source

if TYPE_CHECKING:
    from rawcall_parsers.scan import Scan

FENCE = "```"
END_OF_TURN = ("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|endoftext|>", "<end_of_turn>", "<turn|>", "</s>")
_NEXT_CALL = r"\s{0,200}+(?:[{\[<]|[\w.\-]{1,256}+(?:\(|\Z)|\Z)"


@dataclass(frozen=True)
class Format:
    """`read` starts just after an opener. If it finds no attempts, the text that it has moved past is prose."""

    name: str
    openers: Iterable[str] | Mapping[str, str]
    read: Callable[["Scan", str], Reading[list[CallAttempt]]]
    closers: Collection[str] = ()  # Each visibly ends a call, and is dropped when it strays after one.
    is_marked: bool = True  # Its opener announces a call, and so may stand inside another format's markers.
    is_structural: bool = False  # It sets apart reasoning or code, and so is read even when its calls do not count.


class Repertoire:
    """Several formats, looked for together."""

    def __init__(self, formats: Collection[Format], enabled: Collection[str]) -> None:
        self.enabled = enabled
        self._claims: dict[str, list[tuple[re.Pattern[str], Format]]] = {}
        for format in formats:
            for opener, follower in Markers(format.openers).followers.items():
                self._claims.setdefault(opener, []).append((re.compile(follower), format))
        self.openers = _openers(format for format in formats if format.is_structural or format.name in enabled)
        self.marked_openers = _openers(format for format in formats if format.is_marked)
        closers = Markers([*END_OF_TURN, *(closer for format in formats for closer in format.closers)])
        self.closers = closers | Markers({FENCE: r"(?!\w)"})
        self.boundaries = self.marked_openers | closers | Markers(["</think>", "[/THINK]"])
        self.leftovers = closers | Markers(dict.fromkeys(",;", _NEXT_CALL))

    def format_at(self, opener: str, source: Source) -> Format:
        """The format of an opener that has just been passed. Two that share one differ in what follows it."""
        claims = self._claims[opener]
        if len(claims) > 1:
            claims = [claim for claim in claims if claim[0].match(source.window, source.at)]
        return claims[0][1]


def _openers(formats: Iterable[Format]) -> Markers:
    followers: dict[str, list[str]] = {}
    for format in formats:
        for opener, follower in Markers(format.openers).followers.items():
            followers.setdefault(opener, []).append(follower)
    return Markers({opener: "|".join(choices) for opener, choices in followers.items() if opener})
