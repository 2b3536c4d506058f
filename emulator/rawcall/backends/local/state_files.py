"""A snapshot as a file.

In order: a signature that ends in the format's version, the header's length in four bytes, the header in JSON,
the state, the checkpoints, and a CRC-32 of all but the first two. Numbers are little-endian.
"""

import os
import struct
import zlib
from typing import BinaryIO

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from rawcall.backends.local.prefixes import Outline, Snapshot, empty_state

_SIGNATURE = b"rawcall state 1\n"
_NUMBER = struct.Struct("<I")
_LONGEST_HEADER = 2**24


class _Header(BaseModel):
    key: str
    tokens: list[int] = Field(min_length=1)
    earliest: NonNegativeInt
    state_bytes: PositiveInt
    checkpoint_bytes: dict[PositiveInt, PositiveInt]


def write_snapshot(file: BinaryIO, key: str, snapshot: Snapshot) -> None:
    header = _Header(
        key=key,
        tokens=snapshot.outline.tokens.tolist(),
        earliest=snapshot.outline.earliest,
        state_bytes=len(snapshot.state),
        checkpoint_bytes={length: len(state) for length, state in snapshot.checkpoints.items()},
    )
    text, check = header.model_dump_json().encode(), 0
    file.write(_SIGNATURE + _NUMBER.pack(len(text)))
    for part in (memoryview(text), snapshot.state.data, *(state.data for state in snapshot.checkpoints.values())):
        file.write(part)
        check = zlib.crc32(part, check)
    file.write(_NUMBER.pack(check))


def read_outline(file: BinaryIO, key: str) -> Outline:
    """Reads only the header. Raises `ValueError` for a file that is not whole, or is another key's."""
    return _outline(_read_header(file, key)[0])


def read_snapshot(file: BinaryIO, key: str) -> Snapshot:
    """Raises `ValueError` for any damage too: llama.cpp would take wrong numbers without a word."""
    header, check = _read_header(file, key)
    states = [empty_state(size) for size in (header.state_bytes, *header.checkpoint_bytes.values())]
    for state in states:
        file.readinto(state.data)  # type: ignore[attr-defined]
        check = zlib.crc32(state.data, check)
    if file.read() != _NUMBER.pack(check):
        raise ValueError("its checksum is wrong")
    return Snapshot(_outline(header), states[0], dict(zip(header.checkpoint_bytes, states[1:], strict=True)))


def _read_header(file: BinaryIO, key: str) -> tuple[_Header, int]:
    if file.read(len(_SIGNATURE)) != _SIGNATURE:
        raise ValueError("it is not a state of this version")
    text = file.read(min(int.from_bytes(file.read(_NUMBER.size), "little"), _LONGEST_HEADER))
    header = _Header.model_validate_json(text)
    if header.key != key:
        raise ValueError("it was made with another model or other settings")
    rest = header.state_bytes + sum(header.checkpoint_bytes.values()) + _NUMBER.size
    if file.tell() + rest != os.fstat(file.fileno()).st_size:
        raise ValueError("its length is wrong")
    return header, zlib.crc32(text)


def _outline(header: _Header) -> Outline:
    try:
        return Outline(np.array(header.tokens, dtype=np.int32), header.earliest, tuple(header.checkpoint_bytes))
    except OverflowError:
        raise ValueError("a token is out of range") from None
