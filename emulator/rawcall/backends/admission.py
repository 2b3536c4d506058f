"""Which turns may be at a backend at the same time."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from weakref import WeakValueDictionary

from rawcall.backends.line import Line
from rawcall.backends.protocol import Backend, Finish, Job, Piece, Scoring, score_together
from rawcall.grammar.nodes import Prose

# A text counts as long after a piece for so many characters of its prompt, since a longer state is slower to move.
_CHARACTERS_A_PIECE = 256
_LONGER_THAN_A_CALL = 32  # pieces; the least for a call, and for a led turn's draft, which more scores follow


class Admission:
    """Lets `most` turns begin, or any number, in their order of arrival."""

    def __init__(self, most: int | None) -> None:
        self._turns = Line(most) if most else None
        self._alone = Line()

    @contextmanager
    def turn(self, backend: Backend, cancel: threading.Event) -> Iterator[Backend]:
        """Wait for a turn, and give the backend as that turn should use it."""
        with self._turns.admitted(cancel) if self._turns else nullcontext(), ExitStack() as held:
            # A backend that limits its turns holds their states itself, in little room.
            yield _OneAtATimeUntilLong(backend, self._alone, held) if backend.abilities.most_turns else backend


# By the backend's id: emulators that were given the same backend must share its limits too.
_ADMISSIONS: WeakValueDictionary[int, Admission] = WeakValueDictionary()


def admission_to(backend: Backend) -> Admission:
    return _ADMISSIONS.setdefault(id(backend), Admission(backend.abilities.turns_at_once))


class _OneAtATimeUntilLong:
    """A backend as one turn sees it. The turn has it to itself, except while it writes a long text.

    A turn is several jobs and scores, with gaps between them. If others came in there, they could push its states out
    of memory. And for a short text, moving a state to where it shares batches costs more than it gains.
    """

    def __init__(self, backend: Backend, line: Line, held: ExitStack) -> None:
        self.abilities, self.traits, self.context_size = backend.abilities, backend.traits, backend.context_size
        self._backend = backend
        self._line = line
        self._held = held
        self._is_holding = self._has_scored = False

    def score(self, scoring: Scoring) -> list[float]:
        return self.score_together([scoring])[0]

    def score_together(self, scorings: Sequence[Scoring]) -> list[list[float]]:
        self._hold(scorings[0].cancel)
        self._has_scored = True
        return score_together(self._backend, scorings)

    def generate(self, job: Job) -> Generator[Piece | Finish, None, None]:
        self._hold(job.cancel)
        looks_short = self._has_scored or not (job.grammar is None or isinstance(job.grammar, Prose))
        long = max(len(job.prompt) // _CHARACTERS_A_PIECE, _LONGER_THAN_A_CALL if looks_short else 1)
        with closing(self._backend.generate(job)) as items:
            for count, item in enumerate(items):
                if count == long and isinstance(item, Piece):
                    self._is_holding = False
                    self._held.close()
                yield item

    def count_tokens(self, text: str) -> int | None:
        return self._backend.count_tokens(text)

    def close(self) -> None:
        self._backend.close()

    def _hold(self, cancel: threading.Event) -> None:
        if not self._is_holding:
            self._held.enter_context(self._line.admitted(cancel))
            self._is_holding = True
