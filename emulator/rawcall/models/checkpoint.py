"""Reads a Hugging Face checkpoint folder: its JSON files and its safetensors weights, without torch."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rawcall.errors import ModelError

# numpy has no bfloat16, so those values are read as integers and widened.
_STORAGE = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_COMPUTED = (".inv_freq", ".position_ids")  # older checkpoints store these, and llama.cpp makes its own


@dataclass(frozen=True)
class StoredTensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    path: Path
    offset: int

    def load(self) -> NDArray[np.float32]:
        values = np.fromfile(self.path, _STORAGE[self.dtype], prod(self.shape), offset=self.offset).reshape(self.shape)
        if self.dtype == "BF16":  # the upper half of a float32
            return (values.astype(np.uint32) << np.uint32(16)).view(np.float32)
        return values.astype(np.float32)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """A setting that is missing or of the wrong type becomes a `ModelError`."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error) as error:
        raise ModelError(f"the checkpoint {folder} is malformed: {type(error).__name__}: {error}") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ModelError(f"the checkpoint {path.parent} has no {path.name}") from None
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ModelError(f"{path} does not hold a JSON object")
    return content


def list_tensors(folder: Path) -> list[StoredTensor]:
    index = folder / "model.safetensors.index.json"
    shards = sorted(set(read_json(index)["weight_map"].values())) if index.exists() else ["model.safetensors"]
    return [tensor for shard in shards for tensor in _list_shard(folder / shard)]


def _list_shard(path: Path) -> list[StoredTensor]:
    if not path.is_file():
        raise ModelError(f"the checkpoint {path.parent} has no {path.name}")
    size = path.stat().st_size
    with path.open("rb") as file:
        data_start = 8 + int.from_bytes(file.read(8), "little")
        if data_start > size:
            raise ModelError(f"{path} is cut off or is not a safetensors file")
        header = json.loads(file.read(data_start - 8))
    header.pop("__metadata__", None)
    tensors = []
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        if data_start + end > size:
            raise ModelError(f"{path} is cut off: download it again")
        if name.endswith(_COMPUTED):
            continue
        if entry["dtype"] not in _STORAGE:
            raise ModelError(f"{path} stores {name} as {entry['dtype']}; only {', '.join(_STORAGE)} can be converted")
        tensors.append(StoredTensor(name, tuple(entry["shape"]), entry["dtype"], path, data_start + start))
    return tensors
