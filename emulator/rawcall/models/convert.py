"""Converts a safetensors checkpoint with the LLaMA architecture to a Q8_0 GGUF file, one tensor at a time."""

import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from rawcall.errors import ModelError
from rawcall.models.cache import announce, build_once, cache_folder
from rawcall.models.checkpoint import StoredTensor, list_tensors, read_json
from rawcall.models.vocabulary import write_vocabulary

CONVERTED_QUANT = "Q8_0"


def converted_name(name: str) -> str:
    return f"{name}-{CONVERTED_QUANT}.gguf"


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
    return build_once(target, lambda partial: convert_checkpoint(folder, partial, folder.name))


def check_convertible(folder: Path) -> None:
    """Refuse an unsupported checkpoint, which needs none of its weights."""
    with _reading(folder):
        _describe(gguf.GGUFWriter(None, "llama"), folder)


def convert_checkpoint(folder: Path, target: Path, name: str) -> None:
    with _reading(folder), closing(gguf.GGUFWriter(target, "llama")) as writer:
        writer.add_name(name)
        config = _describe(writer, folder)
        tensors = list_tensors(folder)
        announce(f"Converting {name} to GGUF (once), into {target.parent}")
        _write_tensors(writer, tensors, config)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error) as error:
        raise ModelError(f"the checkpoint {folder} is malformed: {type(error).__name__}: {error}") from error


def _describe(writer: gguf.GGUFWriter, folder: Path) -> dict[str, Any]:
    config = _read_config(folder)
    _write_architecture(writer, config)
    write_vocabulary(writer, folder, config)
    return config


def _read_config(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json")
    if config.get("model_type") != "llama":
        raise ModelError(
            f"cannot convert the architecture {config.get('model_type')!r} of {folder}: "
            "only 'llama' is supported; use a GGUF build of this model"
        )
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise ModelError(f"cannot convert the RoPE scaling of {folder}: use a GGUF build of this model")
    defaults = {"num_key_value_heads": config.get("num_attention_heads"), "rope_theta": rope.get("rope_theta", 10_000)}
    return defaults | {key: value for key, value in config.items() if value is not None}


def _write_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim", config["hidden_size"] // config["num_attention_heads"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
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


def _write_tensors(writer: gguf.GGUFWriter, stored: list[StoredTensor], config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # Older checkpoints store the rotary frequencies, which llama.cpp computes itself.
    tensors = [tensor for tensor in stored if not tensor.name.endswith(".inv_freq")]
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise ModelError(f"cannot convert {tensor.path}: {tensor.name} is no part of the LLaMA architecture")
        encoding = _encoding(tensor)
        size = prod(gguf.quant_shape_to_byte_shape(tensor.shape, encoding))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, encoding)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in track(tensors, "Converting", console=Console(stderr=True)):
        values = tensor.load()
        if ".q_proj." in tensor.name:
            values = _interleave_halves(values, config["num_attention_heads"])
        elif ".k_proj." in tensor.name:
            values = _interleave_halves(values, config["num_key_value_heads"])
        writer.write_tensor_data(gguf.quantize(values, _encoding(tensor)))


def _encoding(tensor: StoredTensor) -> Encoding:
    block_size, _ = gguf.GGML_QUANT_SIZES[Encoding.Q8_0]
    return Encoding.Q8_0 if len(tensor.shape) == 2 and tensor.shape[1] % block_size == 0 else Encoding.F32


def _interleave_halves(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return rows.reshape(heads, 2, -1, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)
