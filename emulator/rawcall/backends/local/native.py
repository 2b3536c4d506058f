"""One llama.cpp context: its batches, its logits, and the states that can be copied out of it and into it."""

import ctypes
import math
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from rawcall.backends.local.branches import Tokens, Tree
from rawcall.backends.local.model import Model
from rawcall.backends.local.prefixes import State, empty_state
from rawcall.models.library import dismiss_threads, native_error

Logits = NDArray[np.float32]

BATCH = 256  # also how long a cancelled turn may go on
MOST_BRANCHES = 16
_SPARE_SEQUENCE = 1  # a branch's, which is empty between batches
STREAMS_BATCH = 32  # what a context with several streams computes at once; it only writes, so its buffers can be small


class BatchEntry(NamedTuple):
    """One token of a batch for several streams."""

    token: int
    position: int
    stream: int
    has_logits: bool


class NativeContext:
    """Holds a sequence of up to `size` tokens in each stream. The caller knows which, and keeps the model alive."""

    def __init__(self, model: Model, threads: int, streams: int = 1) -> None:
        self._streams = streams
        self._model = model
        self._threads = threads
        # On a CPU, a prompt is read about a fifth faster with keys of eight bits.
        self._rounds_keys = model.may_round_keys and not may_use_flash_attention()
        self._batch = llama_cpp.llama_batch_init(BATCH, 0, 1 + MOST_BRANCHES)
        self._handle: Any = None
        self._memory: Any = None  # llama.cpp's calls on a memory do nothing for a null one
        self.size = 0
        self.seconds = 0.0
        self.tokens_read = 0

    def resize(self, size: int) -> None:
        """Start again, empty. After a failure the size is 0, and another can be tried."""
        self.release()
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = _cells_for(self._model, size)
        settings.n_batch = settings.n_ubatch = BATCH
        if self._streams > 1:
            settings.n_ctx, settings.n_ubatch = self._streams * BATCH * math.ceil(size / BATCH), STREAMS_BATCH
            settings.n_seq_max, settings.kv_unified = self._streams, False
        elif self._model.can_roll_back:
            settings.n_seq_max, settings.kv_unified = 1 + MOST_BRANCHES, True
        settings.n_threads = settings.n_threads_batch = self._threads
        if self._model.kernels:
            settings.cb_eval = self._model.kernels
        if self._model.has_own_attention:  # it takes the place of flash attention
            settings.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
            settings.type_v = llama_cpp.GGML_TYPE_Q8_0
        elif not may_use_flash_attention():
            settings.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if self._rounds_keys:
            settings.type_k = llama_cpp.GGML_TYPE_Q8_0
        settings.no_perf = True
        with self._timed():
            self._handle = llama_cpp.llama_init_from_model(self._model.handle, settings)
        if not self._handle:
            raise native_error(f"cannot make a context of {size} tokens")
        self._memory, self.size = llama_cpp.llama_get_memory(self._handle), size

    def describe(self) -> str:
        """All that a state depends on, apart from its tokens."""
        model, build = self._model, llama_cpp.llama_print_system_info()
        stretched = 0 < model.short_context < llama_cpp.llama_n_ctx(self._handle)
        attention = (may_use_flash_attention(), model.has_own_attention, self._rounds_keys)
        settings = (model.weight_bytes, model.gpu_layers, attention, bool(model.kernels), stretched)
        return repr((model.identity, settings, llama_cpp.__version__, build))

    def release(self) -> None:
        """Give back the memory, until the next `resize`."""
        if self._handle:
            llama_cpp.llama_free(self._handle)
        self._handle, self._memory, self.size = None, None, 0

    def free(self) -> None:
        self.release()
        llama_cpp.llama_batch_free(self._batch)

    def decode(self, tokens: Sequence[int], start: int, first_row: int) -> None:
        """Read one batch at a position. The rows from `first_row` on get logits."""
        batch = self._batch
        batch.n_tokens = len(tokens)
        for row, token in enumerate(tokens):
            batch.token[row], batch.pos[row], batch.logits[row] = token, start + row, row >= first_row
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, 0
        self._run()

    def decode_streams(self, entries: Sequence[BatchEntry]) -> None:
        batch = self._batch
        batch.n_tokens = len(entries)
        for row, entry in enumerate(entries):
            batch.token[row], batch.pos[row], batch.logits[row] = entry.token, entry.position, entry.has_logits
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, entry.stream
        self._run()

    def decode_tree(self, trunk: Sequence[int], tree: Tree, start: int, wanted: Container[Tokens]) -> None:
        """The trunk extends the main sequence. Its last token and each wanted node get a row of logits.

        Branches are passing sequences that share the cells of the main one.
        """
        batch, sequences = self._batch, range(1, 1 + len(tree.branches))
        rows = [(token, start + at, [0, *sequences], at == len(trunk) - 1) for at, token in enumerate(trunk)]
        for node, branches in tree.nodes.items():
            position = start + len(trunk) + len(node) - 1
            rows.append((node[-1], position, [sequences[it] for it in branches], node in wanted))
        batch.n_tokens = len(rows)
        for row, (token, position, owners, has_logits) in enumerate(rows):
            batch.token[row], batch.pos[row] = token, position
            batch.n_seq_id[row], batch.logits[row] = len(owners), has_logits
            for place, sequence in enumerate(owners):
                batch.seq_id[row][place] = sequence
        for sequence in sequences:
            llama_cpp.llama_memory_seq_cp(self._memory, 0, sequence, -1, -1)
        try:
            self._run()
        finally:
            for sequence in sequences:
                llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def logits(self, row: int) -> Logits:
        values = llama_cpp.llama_get_logits_ith(self._handle, row)
        return np.frombuffer(ctypes.string_at(values, 4 * self._model.vocabulary_size), dtype=np.float32)

    def forget_from(self, length: int, sequence: int = 0) -> bool:
        """False, and nothing has changed, where the model cannot drop only its last tokens."""
        return bool(llama_cpp.llama_memory_seq_rm(self._memory, sequence, length, -1))

    def clear(self) -> None:
        if not self.forget_from(0):
            llama_cpp.llama_memory_clear(self._memory, True)

    def earliest(self, length: int) -> int:
        """The shortest start of the sequence that is still whole once the rest is dropped."""
        if not self._model.can_roll_back:
            return length
        # A sliding window's older cells are not in a copied state. Dropping the end succeeds, but leaves a hole.
        first: int = llama_cpp.llama_memory_seq_pos_min(self._memory, 0) if self._model.window else 0
        return min(length, first + self._model.window - 1) if first > 0 else 0

    def state_bytes(self, partial: bool = False, sequence: int = 0) -> int:
        return int(llama_cpp.llama_state_seq_get_size_ext(self._handle, sequence, _flags(partial)))

    def copy_state(self, partial: bool = False, sequence: int = 0) -> State:
        """A partial state is only what cannot be taken back: that of the recurrent and the windowed layers."""
        with self._timed():
            state = empty_state(self.state_bytes(partial, sequence))
            if not llama_cpp.llama_state_seq_get_data_ext(
                self._handle, _pointer(state), len(state), sequence, _flags(partial)
            ):
                raise native_error("llama.cpp could not copy the model's state")
        return state

    def set_state(self, state: State, partial: bool = False, sequence: int = 0) -> bool:
        with self._timed():
            read = llama_cpp.llama_state_seq_set_data_ext(
                self._handle, _pointer(state), len(state), sequence, _flags(partial)
            )
        return bool(read)

    def copy_end(self, start: int) -> State:
        """The state of the tokens from `start` on. Only a model with plain attention has one."""
        llama_cpp.llama_memory_seq_cp(self._memory, 0, _SPARE_SEQUENCE, start, -1)
        try:
            return self.copy_state(sequence=_SPARE_SEQUENCE)
        finally:
            self.forget_from(0, _SPARE_SEQUENCE)

    def set_end(self, state: State, start: int) -> bool:
        """Setting a state empties its sequence first, so this one goes by way of another."""
        try:
            is_set = self.forget_from(start) and self.set_state(state, sequence=_SPARE_SEQUENCE)
            llama_cpp.llama_memory_seq_cp(self._memory, _SPARE_SEQUENCE, 0, -1, -1)
            return is_set
        finally:
            self.forget_from(0, _SPARE_SEQUENCE)

    def bytes_per_token(self) -> int:
        """Measured on an empty context, since every architecture lays out its keys and values in its own way."""
        sizes = []
        for position in range(2):
            self.decode([0], position, first_row=0)
            sizes.append(self.state_bytes())
        self.clear()
        return sizes[1] - sizes[0]

    def _run(self) -> None:
        self.tokens_read += self._batch.n_tokens
        with self._timed():
            failed = llama_cpp.llama_decode(self._handle, self._batch)
            dismiss_threads()
        if failed:
            raise native_error("llama.cpp could not run the model")

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - began


def _cells_for(model: Model, size: int) -> int:
    """Branches need a batch of spare cells."""
    return size + BATCH if model.can_roll_back else size


def may_use_flash_attention() -> bool:
    """On a CPU, plain attention is faster."""
    return bool(llama_cpp.llama_supports_gpu_offload())


def _flags(partial: bool) -> int:
    return llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY if partial else llama_cpp.LLAMA_STATE_SEQ_FLAGS_NONE


def _pointer(state: State) -> Any:
    return ctypes.cast(state.ctypes.data, ctypes.POINTER(ctypes.c_uint8))
