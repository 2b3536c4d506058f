"""Finds out whether a file is a whole GGUF file. gguf's own reader takes seconds on a large vocabulary."""

import mmap
import struct
from math import prod
from pathlib import Path

from gguf import GGML_QUANT_SIZES, GGUF_DEFAULT_ALIGNMENT, GGMLQuantizationType, GGUFReader, GGUFValueType
from numpy import dtype

from rawcall.errors import ModelError

_U32, _U64 = struct.Struct("<I"), struct.Struct("<Q")
_MAX_DIMENSIONS = 4


def check_gguf(path: Path) -> None:
    if not path.is_file():
        raise ModelError(f"there is no model file at {path}; name a .gguf file, a checkpoint folder or hf:owner/repo")
    with path.open("rb") as file:
        start = file.read(64)
        if start.startswith(b"version ") and b"git-lfs" in start:
            raise ModelError(f"{path} is not a GGUF file but a Git LFS pointer to one: run git lfs pull")
        if not start.startswith(b"GGUF"):
            raise ModelError(f"{path} is not a GGUF file")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                needed = _GgufHeader(data).declared_size()
            except (struct.error, OverflowError):
                raise ModelError(f"{path} is cut off or damaged in its GGUF header: download it again") from None
            except ValueError as error:
                raise ModelError(f"{path} is not a readable GGUF file: {error}") from None
            if len(data) < needed:
                raise ModelError(f"{path} is cut off, at {len(data):,} of {needed:,} bytes: download it again")


class _GgufHeader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._position = len(b"GGUF")

    def declared_size(self) -> int:
        if (version := self._read(_U32)) < 2:
            raise ValueError(f"llama.cpp no longer reads version {version}")
        tensor_count, field_count = self._read(_U64), self._read(_U64)
        alignment = GGUF_DEFAULT_ALIGNMENT
        for _ in range(field_count):
            key, kind = self._string(), GGUFValueType(self._read(_U32))
            if key == b"general.alignment":
                alignment = self._read(_U32) or alignment
            else:
                self._skip_value(kind)
        data_size = max((self._tensor_end() for _ in range(tensor_count)), default=0)
        padding = -self._position % alignment if tensor_count else 0
        return self._position + padding + data_size

    def _skip_value(self, kind: GGUFValueType) -> None:
        count = 1
        if kind == GGUFValueType.ARRAY:
            kind, count = GGUFValueType(self._read(_U32)), self._read(_U64)
        if kind == GGUFValueType.STRING:
            for _ in range(count):
                self._position += _U64.size + _U64.unpack_from(self._data, self._position)[0]
        elif kind == GGUFValueType.ARRAY:
            raise ValueError("llama.cpp does not read nested arrays")
        else:
            self._position += count * dtype(GGUFReader.gguf_scalar_to_np[kind]).itemsize

    def _tensor_end(self) -> int:
        self._string()
        if (dimensions := self._read(_U32)) > _MAX_DIMENSIONS:
            raise ValueError(f"a tensor has {dimensions} dimensions")
        values = prod(self._read(_U64) for _ in range(dimensions))
        encoding, offset = self._read(_U32), self._read(_U64)
        if encoding not in GGML_QUANT_SIZES:  # newer than the gguf package, so llama.cpp has to judge
            return offset
        block_values, block_bytes = GGML_QUANT_SIZES[GGMLQuantizationType(encoding)]
        return offset + values // block_values * block_bytes

    def _string(self) -> bytes:
        length = self._read(_U64)
        self._position += length
        return self._data[self._position - length : self._position]

    def _read(self, number: struct.Struct) -> int:
        value: int = number.unpack_from(self._data, self._position)[0]
        self._position += number.size
        return value
