"""Converts a sentence embedder to GGUF: a BERT with a unigram tokenizer, whose token vectors are averaged."""

import base64
from contextlib import closing
from pathlib import Path

import gguf
from gguf import TokenType

from rawcall.errors import ModelError
from rawcall.models.cache import announce
from rawcall.models.checkpoint import list_tensors, read_json, reading
from rawcall.models.tensors import named_tensors, write_tensors

EMBEDDER_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def convert_embedder(folder: Path, target: Path, name: str) -> None:
    with reading(folder), closing(gguf.GGUFWriter(target, "bert")) as writer:
        config = read_json(folder / "config.json")
        if config.get("model_type") != "bert":
            raise ModelError(f"cannot convert the architecture {config.get('model_type')!r} of {folder} to an embedder")
        announce(f"Converting {name} to GGUF (once), into {target.parent}")
        writer.add_name(name)
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_token_type_count(config["type_vocab_size"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType.MEAN)
        _write_unigrams(writer, folder, config["vocab_size"])
        # The pooler serves BERT's own training task, and plays no part in a sentence's vector.
        stored = [tensor for tensor in list_tensors(folder) if not tensor.name.startswith("pooler.")]
        write_tensors(writer, named_tensors(stored, gguf.MODEL_ARCH.BERT, config["num_hidden_layers"]))


def _write_unigrams(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    model = tokenizer["model"]
    if model["type"] != "Unigram":
        raise ModelError(f"cannot convert the {model['type']} tokenizer of {folder} to an embedder's")
    known = model["vocab"]
    pieces: list[tuple[str, float]] = [*known, *((f"[PAD{number}]", -1e4) for number in range(len(known), size))]
    types = [TokenType.NORMAL] * len(known) + [TokenType.UNUSED] * (size - len(known))
    for added in tokenizer["added_tokens"]:
        types[added["id"]] = TokenType.CONTROL
    types[model["unk_id"]] = TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")  # llama.cpp's name for every unigram tokenizer
    writer.add_token_list([text for text, _ in pieces])
    writer.add_token_scores([float(score) for _, score in pieces])
    writer.add_token_types(types)
    writer.add_unk_token_id(model["unk_id"])
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    if rules := (tokenizer["normalizer"] or {}).get("precompiled_charsmap"):
        writer.add_precompiled_charsmap(base64.b64decode(rules))

    frame = tokenizer["post_processor"]
    first, _, last = frame["single"]
    writer.add_bos_token_id(frame["special_tokens"][first["SpecialToken"]["id"]]["ids"][0])
    writer.add_eos_token_id(frame["special_tokens"][last["SpecialToken"]["id"]]["ids"][0])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
