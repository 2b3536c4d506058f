"""A loaded GGUF: its weights, vocabulary and metadata."""

import ctypes
import os
import warnings
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import llama_cpp
from llguidance import LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from rawcall.backends.local.free_memory import free_ram
from rawcall.backends.local.kernels import ATTENTION_HEAD_SIZES, kernel_callback
from rawcall.models.library import native_error, start_library
from rawcall_templates.traits import ModelTraits

_SPECIAL = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
)

_CHECKED_WITH_ROUNDED_KEYS = ("llama", "smollm3")  # some other architectures have outliers there
_BLOCK = 32  # values that share a scale


class Model:
    def __init__(self, path: Path, gpu_layers: int | None, kernels: bool) -> None:
        start_library()
        settings = llama_cpp.llama_model_default_params()
        settings.n_gpu_layers = self.gpu_layers = -1 if gpu_layers is None else gpu_layers
        self.ram_before_loading = free_ram()  # afterwards, mapped weights count as free and repacked ones do not
        self.identity = _identity_of(path)  # before loading, in case the file is replaced meanwhile
        handle = llama_cpp.llama_model_load_from_file(os.fsencode(path), settings)
        if not handle:
            raise native_error(f"cannot load {path}")
        self.handle = handle
        vocabulary = llama_cpp.llama_model_get_vocab(handle)
        assert vocabulary is not None
        self._vocabulary = vocabulary
        self.vocabulary_size: int = llama_cpp.llama_vocab_n_tokens(vocabulary)
        self.trained_context: int = llama_cpp.llama_model_n_ctx_train(handle)
        self.weight_bytes: int = llama_cpp.llama_model_size(handle)
        self.is_offloaded = not 0 <= self.gpu_layers < llama_cpp.llama_model_n_layer(handle)
        self.heads: int = llama_cpp.llama_model_n_head(handle)
        head_size = int(
            self._setting("attention.key_length") or llama_cpp.llama_model_n_embd(handle) // (self.heads or 1)
        )
        is_quantized = self.weight_bytes < 1.5 * llama_cpp.llama_model_n_params(handle)
        is_checked = self._metadata("general.architecture") in _CHECKED_WITH_ROUNDED_KEYS
        self.may_round_keys = is_quantized and is_checked and head_size % _BLOCK == 0
        self.kernels = kernel_callback() if kernels and is_quantized else None
        self.has_own_attention = bool(self.kernels) and self.may_round_keys and head_size in ATTENTION_HEAD_SIZES
        self.window: int = llama_cpp.llama_model_n_swa(handle)  # of sliding-window layers, or 0
        # LongRoPE encodes positions differently in a context longer than this, so no state may cross that line.
        original = int(self._setting("rope.scaling.original_context_length") or 0)
        stretched = original < self.trained_context and self._setting("rope.scaling.type") != "yarn"
        self.short_context = original if stretched else 0
        # Recurrent layers keep one state for the whole sequence, so tokens cannot be taken back.
        self.can_roll_back = not (llama_cpp.llama_model_is_recurrent(handle) or llama_cpp.llama_model_is_hybrid(handle))

        tokens = range(self.vocabulary_size)
        self.end_tokens = frozenset(token for token in tokens if llama_cpp.llama_vocab_is_eog(vocabulary, token))
        special = (token for token in tokens if llama_cpp.llama_vocab_get_attr(vocabulary, token) & _SPECIAL)
        self._special_ids = {self._text_of(token): token for token in special}
        template = llama_cpp.llama_model_chat_template(handle, None)
        self.traits = ModelTraits(
            name=path.stem,
            parameters=llama_cpp.llama_model_n_params(handle),
            chat_template=template.decode(errors="replace") if template else None,
            bos=self._text_of(llama_cpp.llama_vocab_bos(vocabulary)),
            eos=self._text_of(llama_cpp.llama_vocab_eos(vocabulary)),
            wants_bos=llama_cpp.llama_vocab_get_add_bos(vocabulary),
            special_tokens=tuple(text for text in self._special_ids if text.strip()),
        )

    def tokenize(self, text: str) -> list[int]:
        """Control tokens in the text become real ones, and no BOS is added: the prompt spells out its own."""
        data = text.encode()
        room = 2 * len(data) + 8  # SentencePiece adds a space after each control token
        tokens = (llama_cpp.llama_token * room)()
        count = llama_cpp.llama_tokenize(self._vocabulary, data, len(data), tokens, room, False, True)
        return list(tokens[:count])

    def piece(self, token: int) -> bytes:
        room = 64
        while True:
            buffer = ctypes.create_string_buffer(room)
            size = llama_cpp.llama_token_to_piece(self._vocabulary, token, buffer, room, 0, True)
            if size >= 0:
                return buffer.raw[:size]
            room = -size

    @cached_property
    def trie(self) -> LLTokenizer:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # llguidance's, once a token
            return lltokenizer_from_vocab(self._vocabulary, eos_token=sorted(self.end_tokens) or None)

    @cached_property
    def grammar_ids(self) -> dict[str, int]:
        """The tokens that a grammar must name by id."""
        return {text: token for text, token in self._special_ids.items() if self.trie.is_special_token(token)}

    def _setting(self, name: str) -> str:
        return self._metadata(f"{self._metadata('general.architecture')}.{name}")

    def _metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(128)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), value, len(value))
        return value.value.decode(errors="replace")

    def _text_of(self, token: int) -> str:
        return self.piece(token).decode(errors="replace") if token >= 0 else ""


def _identity_of(path: Path) -> str:
    """Changes whenever the file does. Hashing the weights would take as long as reading a prompt."""
    with suppress(OSError):  # llama.cpp is about to say what is wrong
        status = path.stat()
        return f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return str(path)
