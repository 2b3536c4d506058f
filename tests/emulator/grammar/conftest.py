import ctypes

import llama_cpp
import pytest

from rawcall.grammar.gbnf import to_gbnf

FIRST_BYTE_TOKEN = 3  # in LLaMA 2's vocabulary


@pytest.fixture(scope="session")
def gbnf_allows(llama_vocab_path):
    """Whether llama.cpp's own matcher allows a whole text, one byte at a time."""
    settings = llama_cpp.llama_model_default_params()
    settings.vocab_only = True
    model = llama_cpp.llama_model_load_from_file(bytes(llama_vocab_path), settings)
    vocabulary = llama_cpp.llama_model_get_vocab(model)

    def permits(sampler, token):
        candidate = llama_cpp.llama_token_data(token, 0.0, 0.0)
        candidates = llama_cpp.llama_token_data_array(ctypes.pointer(candidate), 1, -1, False)
        llama_cpp.llama_sampler_apply(sampler, ctypes.byref(candidates))
        return candidate.logit == 0

    def allows(node, text):
        sampler = llama_cpp.llama_sampler_init_grammar(vocabulary, to_gbnf(node).encode(), b"root")
        assert sampler, to_gbnf(node)
        try:
            for byte in text.encode():
                if not permits(sampler, FIRST_BYTE_TOKEN + byte):
                    return False
                llama_cpp.llama_sampler_accept(sampler, FIRST_BYTE_TOKEN + byte)
            return permits(sampler, llama_cpp.llama_vocab_eos(vocabulary))
        finally:
            llama_cpp.llama_sampler_free(sampler)

    yield allows
    llama_cpp.llama_model_free(model)


@pytest.fixture(params=["allows", "gbnf_allows"], ids=["llguidance", "gbnf"], scope="session")
def either_allows(request):
    return request.getfixturevalue(request.param)
