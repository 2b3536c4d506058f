"""How likely each of several texts is after a prefix that they share."""

import threading
from collections import defaultdict
from collections.abc import Sequence

from rawcall.backends.local.branches import Tokens, Tree, trees_of
from rawcall.backends.local.context import Context
from rawcall.backends.local.native import BATCH, MOST_BRANCHES, Logits
from rawcall.backends.local.prefixes import shared_length
from rawcall.backends.local.sampling import log_total
from rawcall.errors import RequestError

_MOST_NODES = 96  # of a batch. Each has a row of logits, and llama.cpp keeps the room that the most rows took


def log_likelihoods(
    context: Context, prefix: list[int], texts: Sequence[list[int]], cancel: threading.Event
) -> tuple[list[float], int]:
    """The scores, and how many tokens of the prefix were in a cache.

    Each text is the tokens of the prefix and a continuation together, which may have merged at the seam.
    """
    shared = min((shared_length(prefix, text) for text in texts), default=len(prefix))
    if not shared:
        raise RequestError("a prefix to score after must hold at least one whole token")
    paths = [tuple(text[shared:]) for text in texts]
    followers: defaultdict[Tokens, set[int]] = defaultdict(set)
    for path in paths:
        for length, token in enumerate(path):
            followers[path[:length]].add(token)
    logprobs: dict[Tokens, float] = {}  # of a node's last token

    def note(node: Tokens, logits: Logits) -> None:
        total = log_total(logits)
        logprobs.update({(*node, token): float(logits[token]) - total for token in followers[node]})

    start = prefix[:shared]
    known = context.rewind_for(start)
    if not (unread := start[known:]):
        note((), context.read([], tuple, cancel))
    # Nothing follows a path's last token, so it need not be read.
    branches = [path[:-1] for path in paths if len(path) <= BATCH]
    for tree in [*trees_of(branches, max([_MOST_NODES, *map(len, branches)]), MOST_BRANCHES)] or [Tree()]:
        for node, logits in context.read_tree(unread, tree, cancel):
            note(node, logits)
        unread = []
    for path in (path for path in paths if len(path) > BATCH):
        context.read(start[context.rewind_for(start) :], tuple, cancel)
        for length in range(1, len(path)):
            ahead = path[length : length + BATCH - 1]
            note(path[:length], context.read([path[length - 1]], ahead.__iter__, cancel))
    return [sum(logprobs[path[:length]] for length in range(1, len(path) + 1)) for path in paths], known
