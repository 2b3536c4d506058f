import json

import numpy as np
import pytest

from .safetensors_files import write_safetensors

WIDTH, HEADS = 32, 2
TOKENS = ["<|end|>", "a", "b", "ab"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache. Session fixtures are set up before it, so real models stay in the real one."""
    monkeypatch.setenv("RAWCALL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def numbered_rows(rows):
    return np.arange(rows, dtype=np.float32)[:, None] * np.ones(WIDTH, np.float32)


@pytest.fixture
def make_checkpoint(tmp_path):
    """Writes a one-layer LLaMA checkpoint in which every row of a matrix holds its own number."""

    def make(name="tiny", *, dtype="BF16", sharded=False, pre_tokenizer="ByteLevel", **changes):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        layer = "model.layers.0"
        tensors = {
            "model.embed_tokens.weight": numbered_rows(6),
            **{f"{layer}.self_attn.{part}_proj.weight": numbered_rows(WIDTH) for part in "qo"},
            **{f"{layer}.self_attn.{part}_proj.weight": numbered_rows(WIDTH // HEADS) for part in "kv"},
            **{f"{layer}.mlp.{part}_proj.weight": numbered_rows(WIDTH) for part in ("gate", "up", "down")},
            **{f"{layer}.{part}_layernorm.weight": np.ones(WIDTH) for part in ("input", "post_attention")},
            "model.norm.weight": np.full(WIDTH, -1.5),
        }
        config = {
            "model_type": "llama",
            "vocab_size": 6,
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": HEADS,
            "num_key_value_heads": 1,
            "max_position_embeddings": 256,
            "rms_norm_eps": 1e-5,
        }
        files = {
            "config.json": config | changes,
            "tokenizer.json": {
                "added_tokens": [{"id": 0, "content": TOKENS[0], "special": True}],
                "pre_tokenizer": {"type": pre_tokenizer},
                "model": {"type": "BPE", "vocab": {text: n for n, text in enumerate(TOKENS)}, "merges": [["a", "b"]]},
            },
            "tokenizer_config.json": {"eos_token": {"content": TOKENS[0]}, "chat_template": "{{ messages }}"},
        }
        shards = dict.fromkeys(tensors, "model.safetensors")
        if sharded:
            shards = {name: f"model-0000{1 + n // 6}-of-00002.safetensors" for n, name in enumerate(tensors)}
            files["model.safetensors.index.json"] = {"weight_map": shards}
        for shard in set(shards.values()):
            write_safetensors(folder / shard, {n: tensors[n] for n in tensors if shards[n] == shard}, dtype)
        for file, content in files.items():
            (folder / file).write_text(json.dumps(content))
        return folder

    return make
