"""Continuations of one prefix as a tree, so that the tokens which they share are read once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

Tokens = tuple[int, ...]


@dataclass
class Tree:
    """A node is a start of some branch, and stands for reading its last token. Parents come before their children."""

    branches: list[Tokens] = field(default_factory=list)
    nodes: dict[Tokens, list[int]] = field(default_factory=dict)  # to the branches that pass through it

    def add(self, branch: Tokens) -> None:
        for length in range(1, len(branch) + 1):
            self.nodes.setdefault(branch[:length], []).append(len(self.branches))
        self.branches.append(branch)

    def size_with(self, branch: Tokens) -> int:
        return len(self.nodes) + sum(branch[:length] not in self.nodes for length in range(1, len(branch) + 1))


def trees_of(branches: Sequence[Tokens], most_nodes: int, most_branches: int) -> Iterator[Tree]:
    """Trees that hold every branch between them. No branch may be longer than `most_nodes`."""
    ordered = sorted(set(filter(None, branches)))
    tree = Tree()
    for branch, following in zip(ordered, [*ordered[1:], ()], strict=False):
        if following[: len(branch)] == branch:
            continue  # it is read on the way to a longer one
        if len(tree.branches) == most_branches or tree.size_with(branch) > most_nodes:
            yield tree
            tree = Tree()
        tree.add(branch)
    if tree.branches:
        yield tree
