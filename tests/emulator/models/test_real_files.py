import llama_cpp
import pytest


def load(path):
    return llama_cpp.Llama(str(path), n_ctx=256, n_threads=1, n_threads_batch=1, verbose=False)


def test_converted_weights_still_know_things(base_model_path):
    completion = load(base_model_path)("Monday, Tuesday, Wednesday, Thursday,", max_tokens=3, temperature=0)
    assert completion["choices"][0]["text"].startswith(" Friday")


def test_an_instruct_model_keeps_its_template_and_control_tokens(instruct_model_path):
    model = load(instruct_model_path)
    assert "<|im_start|>" in model.metadata["tokenizer.chat_template"]
    assert model.tokenize(b"<|im_end|>", special=True) == [model.token_eos()]


def test_a_base_model_gets_no_template(base_model_path):
    assert "tokenizer.chat_template" not in load(base_model_path).metadata


@pytest.mark.parametrize(("text", "tokens"), [(b"Hello world", [1, 15043, 3186]), (b"\n", [1, 29871, 13])])
def test_the_noise_model_tokenizes_like_llama_2(noise_model_path, text, tokens):
    assert load(noise_model_path).tokenize(text) == tokens
