"""vLLM's description of its tokenizer, and its special tokens under a grammar."""

import pytest

from rawcall.backends.protocol import Job
from rawcall.grammar.nodes import Marker, series

TEMPLATE = "{% for message in messages %}<|own|>{{ message.content }}<|done|>{% endfor %}"
CALL = Job("Hi", 20, grammar=series(Marker("[TOOL_CALLS]"), " now"))


@pytest.mark.parametrize(
    "info",
    [
        {"added_tokens_decoder": {"7": "<|own|>", "8": "<|done|>", "9": "\n\n"}},
        {"added_tokens_decoder": {"7": {"content": "<|own|>"}}, "eos_token": {"content": "<|done|>"}},
        {"added_tokens_decoder": None, "extra_special_tokens": ["<|own|>"], "add_bos_token": True},
        {"boi_token": "<|own|>", "chat_template": [{"name": "rag"}, {"name": "default", "template": TEMPLATE}]},
        {"additional_special_tokens": ["<|own|>"], "chat_template": {"default": TEMPLATE}},
    ],
)
def test_the_template_and_tokens_are_read_in_every_shape(start_mock, connect, info):
    mock = start_mock("vllm")
    mock.tokenizer_info = {"tokenizer_class": "Fast", "chat_template": TEMPLATE, "eos_token": "<|done|>"} | info
    traits = connect(mock).traits
    assert (traits.chat_template, traits.eos) == (TEMPLATE, "<|done|>")
    assert {"<|own|>", "<|done|>"} <= set(traits.special_tokens) and all(map(str.strip, traits.special_tokens))


def test_a_marker_comes_as_its_one_token_under_a_grammar(start_mock, connect):
    first, *_, finish = connect(start_mock("vllm")).generate(CALL)
    assert first.text == "[TOOL_CALLS]" and not finish.grammar_dropped


def test_a_server_that_takes_no_tags_gets_a_plain_grammar_at_once(start_mock, connect):
    mock = start_mock("vllm")
    mock.takes_tags = False
    *pieces, finish = connect(mock).generate(CALL)
    assert "".join(piece.text for piece in pieces) == "[TOOL_CALLS] now" and not finish.grammar_dropped
    assert [list(body["structured_outputs"]) for body in mock.bodies] == [["grammar"]]
