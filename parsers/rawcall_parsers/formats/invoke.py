"""<invoke name="f"><parameter name="a">1</parameter></invoke>, often within <function_calls>."""

from rawcall_parsers.bodies.elements import elements_format
from rawcall_parsers.bodies.marked import envelopes

_PREFIXES = ("", "atem:", "steptml:")

FORMATS = [
    envelopes("invoke", {f"<{prefix}function_calls>": [f"</{prefix}function_calls>"] for prefix in _PREFIXES}),
    elements_format("invoke", [f"{p}invoke" for p in _PREFIXES], [f"{p}parameter" for p in _PREFIXES]),
]
