"""Help for a weak model with its decisions: whether to call, which tool, how many times, and with what."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Aids:
    """Which aids are on."""

    whether: bool = True
    which: bool = True
    how_many: bool = True
    arguments: bool = True
