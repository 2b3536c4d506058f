"""Converts a language model's safetensors checkpoint to a GGUF file."""

from contextlib import closing
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from rawcall.errors import ModelError
from rawcall.models.cache import announce, build_once, cache_folder
from rawcall.models.checkpoint import StoredTensor, list_tensors, read_json, reading
from rawcall.models.tensors import named_tensors, write_tensors
from rawcall.models.vocabulary import write_vocabulary

DEFAULT_QUANT = "Q8_0"
# The smaller ones are left out: they need an importance matrix, or ruin a model without one.
QUANTS = (
    *("Q2_K", "Q3_K_S", "Q3_K_M", "Q3_K_L", "Q4_0", "Q4_1", "Q4_K_S", "Q4_K_M", "IQ4_NL", "IQ4_XS"),
    *("Q5_0", "Q5_1", "Q5_K_S", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16"),
)

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}  # named alike in GGUF
_SMOLLM3_UNROTATED = 4  # llama.cpp leaves RoPE out of every fourth layer, whatever the file says


def converted_name(name: str, quant: str = DEFAULT_QUANT) -> str:
    return f"{name}-{quant}.gguf"


def converted_folder(folder: Path) -> Path:
    """The cached conversion of a checkpoint on disk. A change to its files leads to a new conversion."""
    folder = folder.resolve()
    if not (folder / "config.json").exists():
        raise ModelError(f"{folder} is a folder with no config.json; name a checkpoint folder or a .gguf file")
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".jinja", ".safetensors"))
    state = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    target = (
        cache_folder() / "checkpoints" / sha256(repr(state).encode()).hexdigest()[:16] / converted_name(folder.name)
    )
    return build_once(target, lambda file: convert_checkpoint(folder, file, folder.name))


def check_convertible(folder: Path) -> None:
    """Refuse an unsupported checkpoint, which needs none of its weights."""
    with reading(folder):
        _described(folder, None)


def convert_checkpoint(folder: Path, target: Path, name: str, quant: str = DEFAULT_QUANT) -> None:
    if quant == DEFAULT_QUANT:
        _write(folder, target, name, lossless=False)
        return
    from rawcall.models.quantize import quantize  # the default must convert while llama.cpp is still being compiled

    # One fixed name, so that what a killed process left behind is overwritten.
    source = target.with_suffix(".source")
    try:
        _write(folder, source, name, lossless=True)
        announce(f"Quantizing {name} to {quant} (once)")
        quantize(source, target, quant)
    finally:
        source.unlink(missing_ok=True)


def _write(folder: Path, target: Path, name: str, lossless: bool) -> None:
    with reading(folder):
        writer, config = _described(folder, target)
        with closing(writer):
            writer.add_name(name)
            architecture = _ARCHITECTURES[config["model_type"]]
            tensors = named_tensors(list_tensors(folder), architecture, config["num_hidden_layers"])
            announce(f"Converting {name} to GGUF (once), into {target.parent}")
            write_tensors(writer, tensors, partial(_load, config), lossless)


def _described(folder: Path, target: Path | None) -> tuple[gguf.GGUFWriter, dict[str, Any]]:
    """A writer that holds all but the tensors. It has not opened its file yet."""
    config = _read_config(folder)
    writer = gguf.GGUFWriter(target, config["model_type"])
    _write_architecture(writer, config)
    write_vocabulary(writer, folder, config)
    return writer, config


def _read_config(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json")
    if config.get("model_type") not in _ARCHITECTURES:
        raise ModelError(
            f"cannot convert the architecture {config.get('model_type')!r} of {folder}: "
            f"only {' and '.join(map(repr, _ARCHITECTURES))} are supported; use a GGUF build of this model"
        )
    if config["model_type"] == "smollm3" and not _has_usual_layers(config):
        raise ModelError(f"cannot convert {folder}: llama.cpp cannot run a SmolLM3 with its pattern of layers")
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise ModelError(f"cannot convert the RoPE scaling of {folder}: use a GGUF build of this model")
    defaults = {"num_key_value_heads": config.get("num_attention_heads"), "rope_theta": rope.get("rope_theta", 10_000)}
    return defaults | {key: value for key, value in config.items() if value is not None}


def _has_usual_layers(config: dict[str, Any]) -> bool:
    layers, interval = (
        range(1, config["num_hidden_layers"] + 1),
        config.get("no_rope_layer_interval", _SMOLLM3_UNROTATED),
    )
    rotated = config.get("no_rope_layers") or [layer % interval != 0 for layer in layers]
    return rotated == [layer % _SMOLLM3_UNROTATED != 0 for layer in layers] and not config.get("use_sliding_window")


def _write_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim", config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _load(config: dict[str, Any], tensor: StoredTensor) -> NDArray[np.float32]:
    if ".q_proj." in tensor.name:
        return _interleave_halves(tensor.load(), config["num_attention_heads"])
    if ".k_proj." in tensor.name:
        return _interleave_halves(tensor.load(), config["num_key_value_heads"])
    return tensor.load()


def _interleave_halves(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return rows.reshape(heads, 2, -1, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)
