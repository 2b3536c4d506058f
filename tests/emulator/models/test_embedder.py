"""The sentence embedder, on a tiny BERT with random weights."""

import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import pytest

from rawcall.errors import ModelError
from rawcall.models.embedder import load_embedder

from .safetensors_files import write_safetensors

WIDTH, HEADS, LAYERS = 64, 2, 2
PIECES = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁lamp", "▁on", "▁свет", "灯", *"<>/s"]


def random_weights():
    random = np.random.default_rng(0)
    tables = {"word": len(PIECES) + 3, "position": 128, "token_type": 2}
    weights = {f"embeddings.{name}_embeddings.weight": random.normal(0, 1, (n, WIDTH)) for name, n in tables.items()}
    matrices, norms = ["pooler.dense"], ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        matrices += [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        matrices += [f"{layer}.{part}.dense" for part in ("attention.output", "intermediate", "output")]
        norms += [f"{layer}.{part}.LayerNorm" for part in ("attention.output", "output")]
    weights |= {f"{name}.weight": random.normal(0, 0.15, (WIDTH, WIDTH)) for name in matrices}
    weights |= {f"{name}.weight": random.normal(1, 0.1, WIDTH) for name in norms}
    return weights | {f"{name}.bias": random.normal(0, 0.1, WIDTH) for name in matrices + norms}


def bert(weights, tokens, layers=LAYERS, heads=HEADS):
    """The model as its paper has it, with the mean of the tokens' vectors at the end."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word, position, kind = (weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type"))
    x = norm("embeddings", word[tokens] + position[: len(tokens)] + kind[0])
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        parts = (dense(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value"))
        query, key, value = (part.reshape(len(x), heads, -1).swapaxes(0, 1) for part in parts)
        shares = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(key.shape[-1]))
        mixed = (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", mixed))
        wide = dense(f"{layer}.intermediate.dense", x)
        wide = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", wide))
    return x.mean(0) / np.linalg.norm(x.mean(0))


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """Stands in for the real model on the hub."""
    config = {
        "model_type": "bert",
        "vocab_size": len(PIECES) + 3,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "max_position_embeddings": 128,
        "type_vocab_size": 2,
        "layer_norm_eps": 1e-12,
    }
    tokenizer = {
        "added_tokens": [{"id": number} for number in range(4)],
        "normalizer": None,
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [[piece, -1.0] for piece in PIECES]},
        "post_processor": {
            "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {}}, {"SpecialToken": {"id": "</s>"}}],
            "special_tokens": {"<s>": {"ids": [0]}, "</s>": {"ids": [2]}},
        },
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    tensors = random_weights() | {"embeddings.position_ids": np.arange(128)}
    write_safetensors(tmp_path / "model.safetensors", tensors, "F32")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda repository, file: str(tmp_path / file))
    return tmp_path


@pytest.fixture
def embedder(checkpoint):
    return load_embedder(threads=1)


def go_offline(monkeypatch):
    def offline(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("lamp on", ["▁lamp", "▁on"]),
        (" свет\n\t灯 ", ["▁свет", "▁", "灯"]),
        ("", []),
        ("</s>", ["▁", *"</s>"]),
        ("\ud800", ["▁", "<unk>"]),
        ("lamp " * 100_000 + "on", ["▁lamp"] * 126),
        ("灯" * 100_000, ["▁", *"灯" * 125]),
    ],
    ids=["words", "spaces", "empty", "control token", "surrogate", "many words", "one long word"],
)
def test_a_vector_is_the_models_and_of_unit_length(embedder, text, pieces):
    [vector] = embedder.embed([text])
    expected = bert(random_weights(), [PIECES.index(piece) for piece in ("<s>", *pieces, "</s>")])
    assert math.hypot(*vector) == pytest.approx(1)
    assert np.dot(vector, expected) > 0.999


def test_threads_get_the_vectors_that_they_get_alone(embedder):
    texts = ["lamp " * count + "on" for count in range(20)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(embedder.embed, [texts] * 4)) == [[embedder.embed([text])[0] for text in texts]] * 4


def test_a_second_load_is_silent_and_needs_no_network(embedder, monkeypatch, capfd):
    go_offline(monkeypatch)
    capfd.readouterr()
    assert load_embedder(threads=1).embed(["lamp"]) == embedder.embed(["lamp"])
    assert capfd.readouterr() == ("", "")


def test_a_failed_download_is_a_model_error(monkeypatch):
    go_offline(monkeypatch)
    with pytest.raises(ModelError, match="offline.*no route"):
        load_embedder()


def test_a_damaged_file_is_named(checkpoint, cache):
    load_embedder(threads=1)
    [path] = cache.rglob("*.gguf")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ModelError, match=f"cannot load .*{path.name}"):
        load_embedder()


def test_a_missing_extra_is_named_before_any_download(monkeypatch):
    go_offline(monkeypatch)
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    with pytest.raises(ModelError, match="`local` extra"):
        load_embedder()
