"""States between a context with one stream of cells and a context with several.

llama.cpp loads a state only where the number of streams is the same, although the cells are written alike. After a
preamble comes that number, and then each stream's count of cells, followed by the cells if it has any.
"""

import numpy as np

from rawcall.backends.local.prefixes import State, empty_state

_PREAMBLE, _NUMBER = 8, 4  # bytes
_CELLS = _PREAMBLE + _NUMBER


def has_known_layout(empty: State, streams: int) -> bool:
    """Judged by the state of an empty sequence. Another version or kind of memory may be written in another way."""
    return empty[_PREAMBLE:].tobytes() == _number(streams).tobytes() + bytes(_NUMBER * streams)


def for_streams(state: State, streams: int) -> State:
    """A copy with empty streams added. The cells go to the stream of whichever sequence it is loaded as."""
    wider = empty_state(len(state) + _NUMBER * (streams - 1))
    wider[: len(state)] = state
    wider[_PREAMBLE:_CELLS] = _number(streams)
    return wider


def for_one_stream(state: State, stream: int, streams: int) -> State:
    """The same memory, which is changed, without the empty streams before and after this one."""
    narrower = state[_NUMBER * stream : len(state) - _NUMBER * (streams - 1 - stream)]
    narrower[:_PREAMBLE] = state[:_PREAMBLE].copy()
    narrower[_PREAMBLE:_CELLS] = _number(1)
    return narrower


def _number(value: int) -> State:
    return np.array([value], dtype=np.uint32).view(np.uint8)
