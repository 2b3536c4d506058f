"""[TOOL_CALLS] [{"name": "f", "arguments": {}}], and the newer [TOOL_CALLS]f[ARGS]{} and [TOOL_CALLS]f{}."""

from rawcall_parsers.bodies.marked import envelopes

FORMATS = [envelopes("mistral", {"[TOOL_CALLS]": []})]
