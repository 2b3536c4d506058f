"""How long the context may become, in which steps it grows, and what is left for saved states.

llama.cpp writes to all of a context's memory when it makes it. So a context of the default size starts small, and is
made again, twice as large, whenever a sequence outgrows it.
"""

from dataclasses import dataclass
from typing import Self

from rawcall.backends.local.free_memory import free_on_devices, free_ram
from rawcall.backends.local.model import Model
from rawcall.backends.local.native import BATCH, STREAMS_BATCH, NativeContext, may_use_flash_attention

_FIRST_SIZE = 2048
_LEAST_DEFAULT = 4096  # where memory seems short: the system may yet page something else out
_MEMORY_SHARE = 0.9
_WHILE_GROWING = 1.5  # the larger context, and a copy of what the smaller one held
_OTHER_CLIENTS_SHARE = 0.5  # of the memory that is free when lanes are made or a job is parked
_USUAL_HEADS = 32  # assumed where the first layer has no attention
# Saved states may take a share of the weights' size. A small model, which is led through several prompts, needs more.
_SNAPSHOT_SHARE, _SMALL_MODELS_SHARE, _SMALL_MODELS_MOST = 0.2, 1.0, 1.5 * 2**30


@dataclass(frozen=True)
class Sizing:
    limit: int  # tokens
    snapshot_bytes: int
    spare_bytes: int = 0
    state_per_token: int = 0
    peak_per_token: int = 0

    @classmethod
    def begin(cls, model: Model, native: NativeContext, asked: int | None) -> Self:
        """Give the context its first size. One that was asked for is made whole, so that it fails now or never."""
        weights = model.weight_bytes
        snapshot_bytes = int(max(weights * _SNAPSHOT_SHARE, min(weights * _SMALL_MODELS_SHARE, _SMALL_MODELS_MOST)))
        if asked:
            native.resize(asked)
            return cls(asked, snapshot_bytes)
        spare = _spare_bytes(model)
        native.resize(min(model.trained_context, max(_FIRST_SIZE, model.short_context + 1)))
        if native.size == model.trained_context:
            return cls(native.size, snapshot_bytes)
        state = native.bytes_per_token()
        peak = int(state * _WHILE_GROWING) + (_working_bytes_per_token(model) if state else 0)
        fitting = spare // peak // BATCH * BATCH if peak else model.trained_context
        limit = min(model.trained_context, max(fitting, _LEAST_DEFAULT, native.size))
        return cls(limit, snapshot_bytes, spare, state, peak)

    def size_for(self, length: int) -> int:
        """Halves of the limit, so that no step copies more than half of what it makes room for."""
        size = self.limit
        while size // 2 >= length:
            size //= 2
        return size

    def snapshot_bytes_at(self, size: int) -> int:
        """Room for a conversation that fills the context, so that a short one in between does not cost it its state."""
        wanted = max(self.snapshot_bytes, self.state_per_token * size)
        return max(0, min(wanted, self.spare_bytes - self.peak_per_token * size))


def has_room_for_lanes(model: Model, cells: int, state_per_token: int) -> bool:
    """For so many more cells. Their states pass through RAM even where the cells are on a GPU."""
    working = cells * _working_bytes_per_token(model) * STREAMS_BATCH // BATCH
    needed = int(cells * state_per_token * _WHILE_GROWING) + working + 2 * 4 * STREAMS_BATCH * model.vocabulary_size
    on_devices = free_on_devices() if model.gpu_layers else None
    return has_room_for_state(model, needed) and (on_devices is None or needed <= on_devices * _OTHER_CLIENTS_SHARE)


def has_room_for_state(model: Model, size: int) -> bool:
    """Weights that are mapped from their file count as free, and must not be paged out."""
    are_in_ram = not model.is_offloaded or free_on_devices() is None
    return size <= (free_ram() - (model.weight_bytes if are_in_ram else 0)) * _OTHER_CLIENTS_SHARE


def _spare_bytes(model: Model) -> int:
    """What is left beside the weights and a batch's logits, which exist twice."""
    free = model.ram_before_loading - model.weight_bytes
    if model.gpu_layers and (on_devices := free_on_devices()) is not None:
        free = on_devices if model.is_offloaded else min(on_devices, model.ram_before_loading)
    return int(free * _MEMORY_SHARE) - 2 * 4 * BATCH * model.vocabulary_size


def _working_bytes_per_token(model: Model) -> int:
    """A float for each token of a batch: in two masks, and without flash attention in every head's scores too."""
    is_flash = model.has_own_attention or (may_use_flash_attention() and model.gpu_layers)
    heads = 0 if is_flash else model.heads or _USUAL_HEADS
    return 4 * BATCH * (heads + 2)
