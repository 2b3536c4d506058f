"""Hypothesis strategies for fuzzing a tool-call parser, this one or your own. Needs `hypothesis`."""

from rawcall_parsers.testing.spellings import SPELLINGS, write_calls
from rawcall_parsers.testing.strategies import Sample, cuttings, json_values, noise, prose, samples

__all__ = ["SPELLINGS", "Sample", "cuttings", "json_values", "noise", "prose", "samples", "write_calls"]
