"""<think>...</think> and its kin. Nothing inside is a call, and a block that never closes runs to the end."""

from rawcall_parsers.attempts import CallAttempt
from rawcall_parsers.format import Format
from rawcall_parsers.markers import Markers
from rawcall_parsers.scan import Scan
from rawcall_parsers.source import SPACE, Reading

_BLOCKS = {f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "seed:think", "mm:think", "ifm|think")} | {
    "◁think▷": "◁/think▷",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}
_OPENERS = Markers(list(_BLOCKS))
_CLOSERS = {opener: Markers([closer]) for opener, closer in _BLOCKS.items()}
_ANY_CLOSER = Markers(list(_BLOCKS.values()))


def _read_block(scan: Scan, opener: str) -> Reading[list[CallAttempt]]:
    source = scan.source
    if not opener:
        # The prompt opened the block; some models open it again all the same.
        scan.in_call = True
        yield from source.run(SPACE)
        yield from source.take(_OPENERS)
    elif (yield from _is_mention(scan)):
        return []
    closer = yield from scan.pass_reasoning(_CLOSERS.get(opener, _ANY_CLOSER))
    source.at += len(closer)
    scan.end_reasoning()
    return []


def _read_lone_closer(scan: Scan, closer: str) -> Reading[list[CallAttempt]]:
    if scan.mentions_reasoning and (yield from _is_mention(scan)):
        return []
    if scan.reasoning_open is None:
        scan.reread_as_reasoning(scan.start)
    scan.end_reasoning()
    return []


def _is_mention(scan: Scan) -> Reading[bool]:
    """Whether the marker is a word of a sentence: "it reasons inside <think> tags"."""
    if not scan.line_before()[-1:].isalpha() or scan.source.text(scan.start - 1, scan.start) != " ":
        return False
    following = yield from scan.source.next_character()
    scan.mentions_reasoning = following != "" and following in " .,;)"
    return scan.mentions_reasoning


FORMATS = [
    Format("", list(_BLOCKS), _read_block, is_marked=False, is_structural=True),
    Format("", list(_BLOCKS.values()), _read_lone_closer, is_marked=False, is_structural=True),
]
