"""The model's working memory: which tokens it has read, and what it expects after them."""

import ctypes
import mmap
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from rawcall.backends.local.branches import Tokens, Tree
from rawcall.backends.local.lifetime import Lifetime
from rawcall.backends.local.model import Model
from rawcall.backends.local.prefixes import Snapshot, SnapshotStore, shared_length
from rawcall.errors import Cancelled
from rawcall.models.library import native_error

Logits = NDArray[np.float32]

BATCH = 256  # also how long a cancelled turn may go on
MOST_BRANCHES = 16
_WORTH_SAVING = 32  # tokens; fewer are read again faster than a state is copied
# Saved states may take a share of the weights' size. A small model, which is led through several prompts, needs more.
_SNAPSHOT_SHARE, _SMALL_MODELS_SHARE, _SMALL_MODELS_MOST = 0.2, 1.0, 1.5 * 2**30


class Context:
    def __init__(self, model: Model, size: int, threads: int, reuse: bool) -> None:
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = size
        if model.can_roll_back:
            # Branches are sequences of their own that share the cells of the main one, and need a batch of spare cells.
            settings.n_ctx, settings.n_seq_max, settings.kv_unified = size + BATCH, 1 + MOST_BRANCHES, True
        settings.n_batch = settings.n_ubatch = BATCH
        settings.n_threads = settings.n_threads_batch = threads
        if not llama_cpp.llama_supports_gpu_offload():
            # On a CPU, plain attention is faster than flash attention.
            settings.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        settings.no_perf = True
        handle = llama_cpp.llama_init_from_model(model.handle, settings)
        if not handle:
            llama_cpp.llama_model_free(model.handle)
            raise native_error(f"cannot make a context of {size} tokens")
        self._handle = handle
        self._memory: Any = llama_cpp.llama_get_memory(handle)
        self._batch = llama_cpp.llama_batch_init(BATCH, 0, MOST_BRANCHES)
        self._vocabulary_size = model.vocabulary_size
        self._reuse = reuse
        more = min(model.weight_bytes * _SMALL_MODELS_SHARE, _SMALL_MODELS_MOST)
        self._snapshots = SnapshotStore(int(max(model.weight_bytes * _SNAPSHOT_SHARE, more)))
        self.lifetime = Lifetime()
        self.close = weakref.finalize(self, _free, self.lifetime, self._batch, handle, model.handle)
        self.native_seconds = 0.0
        self._tokens: list[int] = []  # all that is in memory, guesses included
        self._length = 0  # how much of it is the sequence so far
        self._rows: dict[int, int] = {}  # a sequence's length, to the row of the last batch that holds its logits

    def rewind_for(self, prompt: list[int]) -> int:
        """Go back to the longest start of the prompt that is already known, and return its length."""
        with self.lifetime:
            began = time.perf_counter()
            shared = shared_length(self._tokens, prompt) if self._reuse else 0
            if self._reuse:
                better = self._snapshots.take(prompt, at_least=shared + _WORTH_SAVING // 2)
                if len(self._tokens) - shared >= _WORTH_SAVING:
                    self._save()
                if better is not None:
                    self._restore(better)
                    shared = shared_length(self._tokens, prompt)
            if shared == len(prompt) and shared not in self._rows:
                shared -= 1  # logits come only from reading a token
            if shared < len(prompt):
                shared = self._forget_from(shared)
            self._length = shared
            self.native_seconds += time.perf_counter() - began
            return shared

    def read(self, tokens: Sequence[int], guess: Callable[[], Iterable[int]], cancel: threading.Event) -> Logits:
        """Extend the sequence and return the logits that follow it.

        What `guess` returns is read in the same batch. While the guesses prove right, later calls cost nothing.
        """
        end = self._length + len(tokens)
        if end not in self._rows or self._tokens[self._length : end] != list(tokens):
            held = self._tokens
            with self.lifetime:
                kept = self._forget_from(self._length)
            unread = [*held[kept : self._length], *tokens, *guess()]
            # The last batch is the full one, so that it holds every row that is wanted.
            for stop in reversed(range(len(unread), 0, -BATCH)):
                if cancel.is_set():
                    raise Cancelled("the turn was cancelled")
                self._decode(unread[max(0, stop - BATCH) : stop], logits_from=end)
        self._length = end
        return self._logits(self._rows[end])

    def read_tree(self, tree: Tree) -> Iterator[tuple[Tokens, Logits]]:
        """The logits after each node of a tree that grows from the sequence's end. The sequence stays as it is."""
        with self.lifetime:
            began, batch = time.perf_counter(), self._batch
            self._forget_from(self._length)
            sequences = range(1, 1 + len(tree.branches))
            for sequence in sequences:
                llama_cpp.llama_memory_seq_cp(self._memory, 0, sequence, -1, -1)
            batch.n_tokens = len(tree.nodes)
            for row, (node, branches) in enumerate(tree.nodes.items()):
                batch.token[row], batch.pos[row] = node[-1], self._length + len(node) - 1
                batch.n_seq_id[row], batch.logits[row] = len(branches), True
                for place, branch in enumerate(branches):
                    batch.seq_id[row][place] = sequences[branch]
            failed = llama_cpp.llama_decode(self._handle, batch)
            for sequence in sequences:
                llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)
            self.native_seconds += time.perf_counter() - began
            if failed:
                raise native_error("llama.cpp could not run the model")
        return ((node, self._logits(row)) for row, node in enumerate(tree.nodes))

    def _logits(self, row: int) -> Logits:
        with self.lifetime:
            values = llama_cpp.llama_get_logits_ith(self._handle, row)
            return np.frombuffer(ctypes.string_at(values, 4 * self._vocabulary_size), dtype=np.float32)

    def _decode(self, tokens: list[int], logits_from: int) -> None:
        with self.lifetime:
            batch, start = self._batch, len(self._tokens)
            batch.n_tokens = len(tokens)
            rows = {}
            for row, token in enumerate(tokens):
                batch.token[row], batch.pos[row] = token, start + row
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, 0
                batch.logits[row] = wanted = start + row + 1 >= logits_from
                if wanted:
                    rows[start + row + 1] = row
            began = time.perf_counter()
            self._rows = {}
            if llama_cpp.llama_decode(self._handle, batch):
                self._forget_from(0)
                raise native_error("llama.cpp could not run the model")
            self._tokens += tokens
            self._rows = rows
            self.native_seconds += time.perf_counter() - began

    def _forget_from(self, length: int) -> int:
        """Return how many tokens are left: none, where the model cannot drop only the last ones."""
        if not llama_cpp.llama_memory_seq_rm(self._memory, 0, length, -1):
            llama_cpp.llama_memory_clear(self._memory, True)
            self._tokens = []
        del self._tokens[length:]
        self._rows = {}
        return len(self._tokens)

    def _save(self) -> None:
        size = llama_cpp.llama_state_seq_get_size(self._handle, 0)
        if self._snapshots.make_room(size):
            # Not from the heap, which keeps freed blocks of this size and grows as they fragment it.
            state = np.frombuffer(mmap.mmap(-1, size), dtype=np.uint8)
            if llama_cpp.llama_state_seq_get_data(self._handle, _pointer(state), size, 0):
                self._snapshots.add(Snapshot(self._tokens.copy(), state))

    def _restore(self, snapshot: Snapshot) -> None:
        self._forget_from(0)
        if llama_cpp.llama_state_seq_set_data(self._handle, _pointer(snapshot.state), snapshot.state.nbytes, 0):
            self._tokens = snapshot.tokens


def _pointer(state: NDArray[np.uint8]) -> Any:
    return ctypes.cast(state.ctypes.data, ctypes.POINTER(ctypes.c_uint8))


def _free(lifetime: Lifetime, batch: Any, context: Any, model: Any) -> None:
    lifetime.end()
    llama_cpp.llama_batch_free(batch)
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
