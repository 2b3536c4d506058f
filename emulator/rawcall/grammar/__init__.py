"""Decoding grammars: what a model may write, and the translations that backends need."""
