"""A job that is under way, as the scheduler sees it."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from rawcall.backends.local.native import Logits
from rawcall.backends.local.prefixes import Snapshot

_PAUSE = 1.0  # seconds without a request, after which a job's consumer counts as stalled


@dataclass(frozen=True)
class Wanted:
    """A sequence to be read, with logits from the length `end` on. What lies beyond `end` is guessed."""

    tokens: list[int]
    end: int


@dataclass(frozen=True)
class Foreseen:
    """A sequence that was read, and the logits at some of its lengths."""

    tokens: list[int] = field(default_factory=list)
    logits: Mapping[int, Logits] = field(default_factory=dict)

    def after(self, sequence: list[int]) -> Logits | None:
        logits = self.logits.get(len(sequence))
        return logits if logits is not None and self.tokens[: len(sequence)] == sequence else None


@dataclass(eq=False)
class JobWriter:
    """Its state is in the context, in a lane or parked. If it is nowhere, it is read again from `tokens`."""

    prompt: list[int]
    cancel: threading.Event
    may_share: bool  # whether its tokens may be in a batch with those of others
    tokens: list[int] = field(default_factory=list)  # the prompt and the reply, as far as they have been read
    known: int | None = None  # how much of the prompt did not have to be read
    parked: Snapshot | None = None
    # Whichever thread runs the lanes' next step takes the first of these and leaves the second.
    wanted: Wanted | None = None
    foreseen: Foreseen = Foreseen()
    idle_since: float | None = None
    is_done: bool = False

    def is_paused(self) -> bool:
        since = self.idle_since
        return since is not None and time.monotonic() - since >= _PAUSE
