"""Places to which a model can go back although it cannot simply drop its last tokens.

A recurrent layer keeps one state for the whole sequence, and a copied sliding window holds only its last tokens. A
checkpoint is a copy of those layers alone. Restored, it leaves the other layers to drop their end as usual.
"""

from collections.abc import Mapping
from itertools import pairwise

from rawcall.backends.local.prefixes import State

# Tokens before a prompt's end. The next prompt tends to differ in the opening of the reply, or in the last message.
_BEFORE_THE_END = (8, 48, 256, 1024, 4096)
_CLOSEST = 16  # tokens between two checkpoints
_WHILE_WRITING = 56  # tokens between those in a reply, of which the last two are kept
_FEWEST, _MOST = 4, 16


class Checkpoints:
    """Those of one sequence, by its length at the time. Beyond a few, they fit in `capacity` bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.states: dict[int, State] = {}  # in rising order
        self._in_reply: list[int] = []

    def places_in(self, start: int, end: int, parting: int) -> list[int]:
        """Where to stop for one while reading a prompt. `parting` is where it differs from those before it."""
        places = [max(self.states, default=0)]
        for place in sorted({parting, *(end - distance for distance in _BEFORE_THE_END)}):
            if start <= place < end and place - places[-1] >= _CLOSEST:
                places.append(place)
        return places[1:]

    def is_due_in_reply(self, length: int) -> bool:
        return length - max(self.states, default=0) >= _WHILE_WRITING

    def add(self, length: int, state: State, in_reply: bool = False) -> None:
        self.states[length] = state
        self._in_reply = [*self._in_reply, length] if in_reply else []
        if len(self._in_reply) > 2:
            self.states.pop(self._in_reply.pop(0), None)
        while len(self.states) > max(_FEWEST, min(_MOST, self._capacity // len(state))):
            # Of the older half, the one whose loss would cost the fewest tokens.
            older = [0, *self.states][: len(self.states) // 2 + 1]
            del self.states[min(pairwise(older), key=lambda pair: pair[1] - pair[0])[1]]

    def forget_after(self, length: int) -> None:
        self.states = {place: state for place, state in self.states.items() if place <= length}
        self._in_reply = [place for place in self._in_reply if place <= length]

    def replace(self, states: Mapping[int, State]) -> None:
        self.states, self._in_reply = dict(states), []
