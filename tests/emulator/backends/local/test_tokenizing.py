from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall.backends.local import LocalBackend
from rawcall.backends.local.tokenizing import tokenized_after

# Runs and control tokens are where a tokenizer's choice depends on what stands far away.
PIECES = [
    " the",
    "is",
    "land",
    " " * 33,
    "\n",
    "\n" * 9,
    "0" * 40,
    "7",
    "=" * 31,
    "天气",
    "é",
    "'s",
    "<|im_",
    "end|>",
    "</",
    "s>",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)


@pytest.fixture(scope="module", params=["instruct_model_path", "noise_model_path"])
def tokenize(request):
    with closing(LocalBackend(request.getfixturevalue(request.param), context_size=256, threads=1)) as backend:
        yield backend._tokenize


@given(prefix=TEXTS, continuations=st.lists(TEXTS, max_size=3))
def test_the_tokens_are_those_of_each_whole_text(tokenize, prefix, continuations):
    whole = tokenize(prefix), [tokenize(prefix + it) for it in continuations]
    assert tokenized_after(prefix, continuations, tokenize) == whole


def test_a_long_prefix_is_gone_over_once(tokenize):
    prefix, seen = "The ferry to Bastia leaves at noon. " * 100 + "That is", []
    tokenized_after(prefix, [" true", " false", "land"], lambda text: seen.append(text) or tokenize(text))
    assert sum(map(len, seen)) < 1.1 * len(prefix)
