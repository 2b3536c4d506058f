import gguf
import numpy as np
import pytest

from rawcall.errors import ModelError
from rawcall.models import resolve_model


def tensors(path):
    return {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors}


def row_numbers(matrix):
    return np.rint(matrix[:, 0]).astype(int).tolist()


@pytest.mark.parametrize("dtype", ["BF16", "F16", "F32"])
def test_values_survive_from_every_float_type(make_checkpoint, dtype):
    converted = tensors(resolve_model(make_checkpoint(dtype=dtype)))
    assert row_numbers(converted["blk.0.ffn_up.weight"]) == list(range(32))
    assert set(converted["output_norm.weight"]) == {-1.5}


def test_rotary_halves_are_interleaved_within_each_head(make_checkpoint):
    converted = tensors(resolve_model(make_checkpoint()))
    head = [0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15]
    assert row_numbers(converted["blk.0.attn_q.weight"]) == head + [row + 16 for row in head]
    assert row_numbers(converted["blk.0.attn_k.weight"]) == head
    assert row_numbers(converted["blk.0.attn_v.weight"]) == list(range(16))


def test_shards_give_the_same_tensors_as_one_file(make_checkpoint):
    whole = tensors(resolve_model(make_checkpoint("whole")))
    sharded = tensors(resolve_model(make_checkpoint("sharded", sharded=True)))
    np.testing.assert_equal(sharded, whole)


def test_the_vocabulary_is_padded_to_the_embedding_and_keeps_its_template(make_checkpoint):
    fields = gguf.GGUFReader(resolve_model(make_checkpoint())).fields
    assert fields["tokenizer.ggml.tokens"].contents() == ["<|end|>", "a", "b", "ab", "[PAD4]", "[PAD5]"]
    assert fields["tokenizer.ggml.token_type"].contents()[:2] == [gguf.TokenType.CONTROL, gguf.TokenType.NORMAL]
    assert fields["tokenizer.ggml.merges"].contents() == ["a b"]
    assert fields["tokenizer.chat_template"].contents() == "{{ messages }}"


def test_smollm3_keeps_its_own_architecture_and_its_configs_bos(make_checkpoint):
    path = resolve_model(make_checkpoint(model_type="smollm3", no_rope_layers=[1], bos_token_id=0))
    fields = gguf.GGUFReader(path).fields
    assert (fields["general.architecture"].contents(), fields["smollm3.block_count"].contents()) == ("smollm3", 1)
    assert fields["tokenizer.ggml.bos_token_id"].contents() == 0
    np.testing.assert_equal(tensors(path), tensors(resolve_model(make_checkpoint("llama"))))


def test_a_template_file_wins_over_the_tokenizer_settings(make_checkpoint):
    folder = make_checkpoint()
    (folder / "chat_template.jinja").write_text("{{ newer }}")
    assert gguf.GGUFReader(resolve_model(folder)).fields["tokenizer.chat_template"].contents() == "{{ newer }}"


def test_conversion_reports_on_stderr_and_a_second_run_is_silent(make_checkpoint, capsys):
    folder = make_checkpoint()
    first = resolve_model(str(folder))
    printed = capsys.readouterr()
    assert printed.out == "" and "Converting tiny" in printed.err
    assert resolve_model(folder) == first
    assert capsys.readouterr() == ("", "")


def test_a_changed_checkpoint_is_converted_again(make_checkpoint):
    resolve_model(make_checkpoint())
    changed = resolve_model(make_checkpoint(max_position_embeddings=1024))
    assert gguf.GGUFReader(changed).fields["llama.context_length"].contents() == 1024


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gpt2"}, "architecture 'gpt2'.*only 'llama' and 'smollm3'"),
        ({"pre_tokenizer": "Metaspace"}, "tokenizer"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "RoPE scaling"),
        ({"hidden_size": None}, "malformed.*hidden_size"),
        ({"num_attention_heads": 0}, "malformed"),
        ({"rms_norm_eps": "small"}, "malformed"),
        ({"num_hidden_layers": 0}, "no part of the architecture 'llama'"),
        ({"model_type": "smollm3", "no_rope_layers": [0]}, "pattern of layers"),
        ({"model_type": "smollm3", "use_sliding_window": True}, "pattern of layers"),
    ],
)
def test_what_cannot_be_converted_is_named(make_checkpoint, cache, changes, cause):
    with pytest.raises(ModelError, match=cause):
        resolve_model(make_checkpoint(**changes))
    assert [path for path in cache.rglob("*.gguf*") if path.suffix != ".lock"] == []


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model-00002-of-00002.safetensors"])
def test_a_missing_file_is_named(make_checkpoint, file):
    folder = make_checkpoint(sharded=True)
    (folder / file).unlink()
    with pytest.raises(ModelError, match=f"no {file}"):
        resolve_model(folder)


@pytest.mark.parametrize("length", [0, 5, 100, -1])
def test_cut_off_weights_are_refused(make_checkpoint, length):
    weights = make_checkpoint() / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:length])
    with pytest.raises(ModelError, match="cut off"):
        resolve_model(weights.parent)
