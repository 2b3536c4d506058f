"""Qwen's <function=f><parameter=a>1</parameter></function>, and LLaMA 3's <function=f>{"a": 1}</function>."""

from rawcall_parsers.bodies.elements import elements_format

FORMATS = [elements_format("function_tag", ["function"], ["parameter", "param"], is_padded=True)]
