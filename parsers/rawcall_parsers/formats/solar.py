"""<|tool_call:begin|>id<|tool_call:name|>f<|tool_call:args|>{"a": 1}<|tool_call:end|>, after <|tool_calls|>."""

from rawcall_parsers.bodies.framing import frames
from rawcall_parsers.bodies.headed import headed_format
from rawcall_parsers.bodies.marked import envelopes

FORMATS = [
    envelopes("solar", {"<|tool_calls|>": ["<|calls|>"]}),
    headed_format(
        "solar", "<|tool_call:begin|>", ["<|tool_call:args|>"], "<|tool_call:end|>", after_id="<|tool_call:name|>"
    ),
    frames(["<|begin|>assistant", "<|end|><|begin|>assistant", "<|content|>"], ends=["<|flush|>"]),
]
