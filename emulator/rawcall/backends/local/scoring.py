"""How likely each of several texts is after a prefix that they share."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rawcall.backends.local.branches import Tokens, Tree, trees_of
from rawcall.backends.local.context import Context
from rawcall.backends.local.native import BATCH, MOST_BRANCHES, Logits
from rawcall.backends.local.prefixes import shared_length
from rawcall.backends.local.sampling import log_total
from rawcall.errors import RequestError

_MOST_NODES = 96  # of a batch. Each has a row of logits, and llama.cpp keeps the room that the most rows took


class Question(NamedTuple):
    """Each text is the tokens of the prefix and a continuation together, which may have merged at the seam."""

    prefix: list[int]
    texts: Sequence[list[int]]

    @property
    def unscored(self) -> int:
        return min((shared_length(self.prefix, text) for text in self.texts), default=len(self.prefix))


def log_likelihoods(
    context: Context, questions: Sequence[Question], cancel: threading.Event
) -> tuple[list[list[float]], int]:
    """Each question's scores, and how many tokens of the start that they share were in a cache."""
    unscored, prefix = [it.unscored for it in questions], questions[0].prefix
    if not all(unscored):
        raise RequestError("a prefix to score after must hold at least one whole token")
    shared = min([*unscored, *(shared_length(prefix, it.prefix) for it in questions[1:])])
    if len(questions) > 1 and (not shared or max(unscored) - shared > _MOST_NODES):
        alone = [log_likelihoods(context, [it], cancel) for it in questions]
        return [scores for (scores,), _ in alone], alone[0][1]
    # For each text, the nodes whose last tokens are scored.
    scored = [
        [[tuple(text[shared : end + 1]) for end in range(start, len(text))] for text in it.texts]
        for it, start in zip(questions, unscored, strict=True)
    ]
    paths = [tuple(text[shared:]) for it in questions for text in it.texts]
    followers: defaultdict[Tokens, set[int]] = defaultdict(set)
    for node in chain.from_iterable(chain.from_iterable(scored)):
        followers[node[:-1]].add(node[-1])
    logprobs: dict[Tokens, float] = {}  # of a node's last token

    def note(node: Tokens, logits: Logits) -> None:
        total = log_total(logits)
        logprobs.update({(*node, token): float(logits[token]) - total for token in followers.get(node, ())})

    start = prefix[:shared]
    known = context.rewind_for(start)
    if not (unread := start[known:]):
        note((), context.read([], tuple, cancel))
    # Nothing follows a path's last token, so it need not be read.
    branches = [path[:-1] for path in paths if len(path) <= BATCH]
    for tree in [*trees_of(branches, max([_MOST_NODES, *map(len, branches)]), MOST_BRANCHES)] or [Tree()]:
        for node, logits in context.read_tree(unread, tree, followers, cancel):
            note(node, logits)
        unread = []
    for path in (path for path in paths if len(path) > BATCH):
        context.read(start[context.rewind_for(start) :], tuple, cancel)
        for length in range(1, len(path)):
            ahead = path[length : length + BATCH - 1]
            note(path[:length], context.read([path[length - 1]], ahead.__iter__, cancel))
    return [[sum(map(logprobs.__getitem__, nodes)) for nodes in texts] for texts in scored], known
