"""`AnyOrder` in plain rules, for a grammar language that cannot remember what has been written."""

from rawcall.grammar.nodes import NOTHING, AnyOrder, Node, Repeat, choice, optional, series

_MOST_TRACKED = 6  # remembering n items takes 2**n rules
_MOST_TRACKED_OPTIONS = 5


def spelled_out(order: AnyOrder) -> Node:
    """Allows every order. Only a few items are tracked, required ones first: any other may be left out or repeated."""
    items = (*order.required, *order.optional)
    count = len(items) if len(items) <= _MOST_TRACKED_OPTIONS else min(len(order.required), _MOST_TRACKED)
    needed = (1 << min(len(order.required), count)) - 1
    free = [*items[count:], *([order.other] if order.other else [])]
    # A bound on a run keeps a weak model from repeating one key for ever.
    most = None if order.other else len(free)
    any_free = choice(*free)
    run = Repeat(series(order.separator, any_free), 0, most) if free else NOTHING

    # For each set of tracked items that have been written, as bits: the next tracked item, and all that follows it.
    following: dict[int, Node] = {}
    after: dict[int, Node] = {}
    for written in reversed(range(1 << count)):
        left = [index for index in range(count) if not written >> index & 1]
        following[written] = choice(*(series(items[index], after[written | 1 << index]) for index in left))
        more = series(order.separator, following[written]) if left else NOTHING
        after[written] = series(run, optional(more) if left and written & needed == needed else more)
    return choice(*([following[0]] if count else []), *([series(any_free, after[0])] if free else []))
