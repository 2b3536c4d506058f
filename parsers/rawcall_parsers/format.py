"""What a format is: the markers that open it, and a reader for what follows them."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Claim, Reader, Repertoire

FENCE = "```"
END_OF_TURN = (
    *("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|endoftext|>", "<|end_of_text|>", "<end_of_turn>", "<turn|>", "</s>"),
    *("<seed:eos>", "<|END_OF_TURN_TOKEN|>", "<|message_sep|>", "<end_of_sentence>", "[e~[", "<SPECIAL_12>", "<sep>"),
    *("<|role_end|>", "</assistant>", "<｜hy_eos:", "<|ifm|im_end|>", "<|plamo:tag|>", "<end_action>"),
)
_NEXT_CALL = r"\s{0,200}+(?:[{\[<]|[\w.\-]{1,256}+(?:\(|\Z)|\Z)"


@dataclass(frozen=True)
class Format:
    """`read` starts just after an opener. If it finds no attempts, the text that it has moved past is prose.

    The opener "" stands for a word before any prose.
    """

    name: str
    openers: Iterable[str] | Mapping[str, str]
    read: Reader
    closers: Collection[str] = ()  # Each visibly ends a call, and is dropped when it strays after one.
    is_marked: bool = True  # Its opener announces a call, and so may stand inside another format's markers.
    is_structural: bool = False  # It sets apart reasoning or code, and so is read even when its calls do not count.
    is_for_odd_names: bool = False  # It is looked for only if a tool's name has a slash, a space or the like.


def repertoire_of(formats: Collection[Format], enabled: Collection[str]) -> Repertoire:
    claims: dict[str, list[Claim]] = {}
    for format in formats:
        for opener, follower in Markers(format.openers).followers.items():
            if opener or format.is_structural or format.name in enabled:
                claims.setdefault(opener, []).append(Claim(re.compile(follower), format.name, format.read))
    marked_openers = _openers(format for format in formats if format.is_marked)
    closers = Markers([*END_OF_TURN, *(closer for format in formats for closer in format.closers)])
    return Repertoire(
        claims,
        enabled,
        openers=_openers(format for format in formats if format.is_structural or format.name in enabled),
        marked_openers=marked_openers,
        closers=closers | Markers({FENCE: r"(?!\w)"}),
        call_ends=closers,
        boundaries=marked_openers | closers | Markers(["</think>", "[/THINK]"]),
        leftovers=closers | Markers(dict.fromkeys(",;", _NEXT_CALL)),
    )


def _openers(formats: Iterable[Format]) -> Markers:
    followers: dict[str, list[str]] = {}
    for format in formats:
        for opener, follower in Markers(format.openers).followers.items():
            followers.setdefault(opener, []).append(follower)
    return Markers({opener: "|".join(choices) for opener, choices in followers.items() if opener})
