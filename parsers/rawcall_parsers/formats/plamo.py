"""PLaMo's tool requests, in which each part stands between <|plamo:begin_x:plamo|> and <|plamo:end_x:plamo|>."""

from rawcall_parsers.bodies.headed import headed_format
from rawcall_parsers.bodies.marked import envelopes


def _begin(part: str) -> str:
    return f"<|plamo:begin_tool_{part}:plamo|>"


def _end(part: str) -> str:
    return f"<|plamo:end_tool_{part}:plamo|>"


_BEFORE_ARGUMENTS = [_end("name"), _begin("arguments"), "<|plamo:constrain|>json", "<|plamo:msg|>"]

FORMATS = [
    envelopes("plamo", {_begin(part): [_end(part)] for part in ("requests", "request")}),
    headed_format("plamo", _begin("name"), _BEFORE_ARGUMENTS, _end("arguments")),
]
