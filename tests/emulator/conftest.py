"""A grammar checker that needs no model, for the tests of the grammar and of the turn."""

import pytest
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from rawcall.grammar.guidance import to_guidance


class ByteVocabulary:
    tokens = [*(bytes([byte]) for byte in range(256)), b"\xff<end>"]
    eos_token_id = 256
    bos_token_id = None
    special_token_ids = [256]

    def __call__(self, text):
        return list(text)


@pytest.fixture(scope="session")
def allows():
    """Whether a grammar allows a whole text."""
    tokenizer = LLTokenizer(TokenizerWrapper(ByteVocabulary()))

    def check(grammar, text):
        matcher = LLMatcher(tokenizer, to_guidance(grammar, {}), log_level=0)
        assert not matcher.is_error(), matcher.get_error()
        return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()

    return check
