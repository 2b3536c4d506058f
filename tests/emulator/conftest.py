"""Stand-ins that need no model: a grammar checker, and confidences for a scripted model's calls."""

from dataclasses import replace

import pytest
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from rawcall import Emulator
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


@pytest.fixture
def confident(monkeypatch):
    """Gives every call of every emulator the confidence that `rate(call)` says."""

    def install(rate):
        def rated(reply):
            calls = tuple(replace(call, confidence=rate(call)) for call in reply.tool_calls)
            return replace(reply, message=replace(reply.message, tool_calls=calls))

        async def astream(*arguments, **options):
            async for event in real_astream(*arguments, **options):
                yield rated(event) if hasattr(event, "message") else event

        real_complete, real_astream = Emulator.complete, Emulator.astream
        monkeypatch.setattr(Emulator, "complete", lambda *given, **named: rated(real_complete(*given, **named)))
        monkeypatch.setattr(Emulator, "astream", astream)

    return install
