"""Which turns may be at a backend at the same time."""

import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from typing import cast
from weakref import WeakValueDictionary

from rawcall.backends.line import Line
from rawcall.backends.protocol import Backend, Finish, Job, Piece, Scoring, ScoringBackend

_LONG_TEXT = 32  # pieces; most calls are shorter


class Admission:
    def __init__(self, most: int | None) -> None:
        self._turns = Line(most) if most else None
        self._scoring = Line()

    @contextmanager
    def turn(self, cancel: threading.Event) -> Iterator[None]:
        with self._turns.admitted(cancel) if self._turns else nullcontext():
            yield

    @contextmanager
    def backend_for_turn(self, backend: Backend) -> Iterator[Backend]:
        if not backend.abilities.most_turns:
            yield backend
            return
        with ExitStack() as held:
            yield _OneScorerAtATime(backend, self._scoring, held)


# By the backend's id: emulators that were given the same backend must share its limits too.
_ADMISSIONS: WeakValueDictionary[int, Admission] = WeakValueDictionary()


def admission_to(backend: Backend) -> Admission:
    return _ADMISSIONS.setdefault(id(backend), Admission(backend.abilities.turns_at_once))


class _OneScorerAtATime:
    """A backend as one turn sees it. From its first score on, no other turn scores until it ends or writes at length.

    A led turn hops between several prompts. Two that were interleaved would push each other's states out of memory.
    """

    def __init__(self, backend: Backend, line: Line, held: ExitStack) -> None:
        self.abilities, self.traits, self.context_size = backend.abilities, backend.traits, backend.context_size
        self._backend = backend
        self._line = line
        self._held = held
        self._is_scorer = False

    def score(self, scoring: Scoring) -> list[float]:
        if not self._is_scorer:
            self._held.enter_context(self._line.admitted(scoring.cancel))
            self._is_scorer = True
        return cast(ScoringBackend, self._backend).score(scoring)

    def generate(self, job: Job) -> Generator[Piece | Finish, None, None]:
        with closing(self._backend.generate(job)) as items:
            for count, item in enumerate(items):
                if count == _LONG_TEXT:
                    self._held.close()
                    self._is_scorer = False
                yield item

    def count_tokens(self, text: str) -> int | None:
        return self._backend.count_tokens(text)

    def close(self) -> None:
        self._backend.close()
