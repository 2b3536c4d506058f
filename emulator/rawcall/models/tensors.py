"""Writes a checkpoint's tensors into a GGUF file, with one of them in memory at a time."""

from collections.abc import Callable, Mapping
from math import prod

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from rawcall.errors import ModelError
from rawcall.models.checkpoint import StoredTensor

_ADDED_AS_THEY_ARE = ("position_embd.weight", "token_types.weight")  # llama.cpp needs these as floats


def named_tensors(stored: list[StoredTensor], architecture: gguf.MODEL_ARCH, layers: int) -> dict[str, StoredTensor]:
    """By their names in llama.cpp."""
    names = gguf.get_tensor_name_map(architecture, layers)
    tensors = {}
    for tensor in stored:
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None:
            kind = gguf.MODEL_ARCH_NAMES[architecture]
            raise ModelError(f"cannot convert {tensor.path}: {tensor.name} is no part of the architecture {kind!r}")
        tensors[name] = tensor
    return tensors


def write_tensors(
    writer: gguf.GGUFWriter,
    tensors: Mapping[str, StoredTensor],
    load: Callable[[StoredTensor], NDArray[np.float32]] = StoredTensor.load,
    lossless: bool = False,
) -> None:
    """Ends the file's header and writes the rest. Matrices become Q8_0, or with `lossless` keep their own type."""
    if not lossless:
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    encodings = {name: _encoding(name, tensor, lossless) for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        size = prod(gguf.quant_shape_to_byte_shape(tensor.shape, encodings[name]))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, encodings[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in track(tensors.items(), "Converting", console=Console(stderr=True)):
        writer.write_tensor_data(gguf.quantize(load(tensor), encodings[name]))


def _encoding(name: str, tensor: StoredTensor, lossless: bool) -> Encoding:
    block_size, _ = gguf.GGML_QUANT_SIZES[Encoding.Q8_0]
    if len(tensor.shape) != 2 or tensor.shape[1] % block_size or name in _ADDED_AS_THEY_ARE:
        return Encoding.F32
    return Encoding[tensor.dtype] if lossless else Encoding.Q8_0
