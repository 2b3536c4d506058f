"""<|python_tag|>{"name": "f", "parameters": {}} or f.call(a=1), and LLaMA 4's <|python_start|>[f(a=1)]."""

from rawcall_parsers.bodies.marked import envelopes

FORMATS = [
    envelopes("llama3", {"<|python_tag|>": ["<|eom_id|>", "<|eot_id|>"], "<|python_start|>": ["<|python_end|>"]})
]
